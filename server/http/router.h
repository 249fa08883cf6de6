/* Finds a request's row in a table of routes. */
#ifndef PENCILD_ROUTER_H
#define PENCILD_ROUTER_H

#include "http/exchange.h"

typedef pencil_status (*Handler)(Exchange *exchange);

struct Route {
    const char *method, *path; /* a {part} matches one segment, and {path} all the rest */
    Handler handle;            /* called once the whole body is in */
    Handler open_sink;         /* called before the body, where that is not JSON */
    bool takes_json, takes_query, is_public;
    bool is_polled; /* a client may ask that its successes stay out of the log */

    /* Where only certain words may stand for the path's {part}: each in turn, and then NULL. */
    const char *(*choice)(int index);
};

/* Sets the exchange's route and arguments. After METHOD_NOT_ALLOWED, `allowed` lists those that
   are. */
pencil_status router_match(Exchange *exchange, const char *method, const char *path,
                           Phrase *allowed);

#endif
