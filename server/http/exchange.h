/* One request and its reply, as a route's handler sees them. A handler either calls one of the
   reply functions or returns a failure, which becomes the problem reply. */
#ifndef PENCILD_EXCHANGE_H
#define PENCILD_EXCHANGE_H

#include "http/site.h"
#include "request/reader.h"

#include <sys/types.h>
#include <sys/uio.h>

/* An argument that is cut off is still too long for any name or path. */
enum { MAX_PATH_ARGUMENTS = 2, PATH_ARGUMENT_BYTES = 1100, MAX_LOGGED_PATH = 200 };

#define JSON_TYPE "application/json"
#define PROBLEM_TYPE "application/problem+json"
#define UNKNOWN_BODY_LENGTH (-1)

/* Takes a request's body as it arrives. */
typedef struct {
    void *state;
    pencil_status (*write)(void *state, const char *bytes, int64_t length);
    void (*close)(void *state);
} BodySink;

/* Gives a reply's body as it is needed. `read` may block, and gives at least a byte or a failure;
   at the end of a body of unknown length it gives none. */
typedef struct {
    void *state;
    pencil_status (*read)(void *state, char *bytes, int64_t room, int64_t *length);
    void (*close)(void *state);
} BodySource;

typedef struct {
    Service *service;
    int socket;
    char arguments[MAX_PATH_ARGUMENTS][PATH_ARGUMENT_BYTES]; /* the route's {parts} */
    json_t *query;                                           /* of strings */
    json_t *body;                                            /* for routes that take JSON */
    int64_t announced_length;
    BodySink sink;
    bool has_sent_all; /* of the reply; known when its source is closed */

    /* The rest is the HTTP layer's own. */
    Site *site;
    Connection *place; /* among the site's connections */
    struct MHD_Connection *connection;
    struct MHD_Response *response;
    const Route *route;
    char id[32], method[16], path[MAX_LOGGED_PATH];
    char *text; /* a JSON body so far */
    BodySource source;
    int status;
    pencil_error failure; /* for the log */
    int64_t received, discarded, sent, reply_length;
    int64_t backlog; /* what its reply has added to it */
    bool body_is_unread, replied_mid_body, is_unlogged;
    double started_at;
} Exchange;

/* NULL where absent. */
const char *exchange_header(const Exchange *exchange, const char *name);

/* The seconds of "wait=" in Prefer, or 0. */
double exchange_preferred_wait(const Exchange *exchange);

/* Whether Prefer lists this, in any case. */
bool exchange_prefers(const Exchange *exchange, const char *preference);

/* Whether Accept names this type, and ranks it no lower than JSON. */
bool exchange_accepts(const Exchange *exchange, const char *type);

Reader exchange_query(const Exchange *exchange);

/* Starts the idle time-out anew, after a wait that was the service's and not the client's. */
void exchange_reset_timeout(const Exchange *exchange);

/* The body is what `print` writes. */
pencil_status reply_printed(Exchange *exchange, int status, const char *type, Printer print,
                            const void *subject);

/* Take the text or the reference, which may be NULL for want of memory, and add a newline. */
pencil_status reply_json_text(Exchange *exchange, int status, const char *type, char *text);
pencil_status reply_json(Exchange *exchange, int status, json_t *value);

/* Bytes that last for ever. Without a type, there is no body. */
pencil_status reply_constant(Exchange *exchange, int status, const char *type, const char *bytes,
                             size_t length);

/* Closes the source in the end, whatever happens. */
pencil_status reply_source(Exchange *exchange, int status, const char *type, int64_t length,
                           BodySource source);

/* The body is these parts, which are sent from where they lie. They must last until `keeper` is
   closed, which happens in any case. Its `read` is not used. */
pencil_status reply_parts(Exchange *exchange, int status, const char *type,
                          const struct iovec *parts, int count, BodySource keeper);

/* Replaces any reply so far. */
void reply_problem(Exchange *exchange, const pencil_error *error);

/* After one of those. */
void reply_header(Exchange *exchange, const char *name, const char *value);

/* Sends the problem now, while the body is still arriving. The connection must then be closed
   without another reply. False if it cannot be done. */
bool send_problem_mid_body(Exchange *exchange);

#endif
