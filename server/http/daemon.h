/* libmicrohttpd, with a thread for each connection: handlers may then block, and a large download
   does not delay small requests as it does in the event-loop modes. */
#ifndef PENCILD_DAEMON_H
#define PENCILD_DAEMON_H

#include "http/acceptor.h"
#include "http/site.h"

typedef struct {
    struct MHD_Daemon *daemon;
    Acceptor acceptor;
    char *certificate, *key;
} Daemon;

/* Takes the listening socket. Stop it even after a failure. */
pencil_status daemon_start(Daemon *daemon, Site *site, int listening_socket);

/* Closes every connection, and waits for their threads. Accepts one that is all zero. */
void daemon_stop(Daemon *daemon);

#endif
