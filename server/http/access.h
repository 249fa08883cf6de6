/* Who may use the service. The token keeps strangers out. Host and Origin keep out web pages, which
   could otherwise reach a service on localhost through their visitor's browser. Fixed once open. */
#ifndef PENCILD_ACCESS_H
#define PENCILD_ACCESS_H

#include "base/options.h"
#include "http/listener.h"

#include <jansson.h>

enum { MAX_TOKEN_LENGTH = 1024 };

typedef struct {
    char token[MAX_TOKEN_LENGTH + 1]; /* zeros to the end; empty with --no-auth */
    json_t *own_names, *proxy_names;  /* sets, in lower case */
    const char *port;
} Access;

pencil_status access_open(Access *access, const Options *options, const Listener *listener);
void access_close(Access *access);

/* Headers that are absent are NULL. */
pencil_status access_check_site(const Access *access, const char *host, const char *origin);
pencil_status access_check_token(const Access *access, const char *authorization);

#endif
