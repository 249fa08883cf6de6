/* The thread that accepts connections for libmicrohttpd, which at its limit could only close the
   newcomer. Here a newcomer waits in the listening socket's queue until another has given way. The
   thread also enforces the deadlines, and tells the log what was closed. */
#ifndef PENCILD_ACCEPTOR_H
#define PENCILD_ACCEPTOR_H

#include "http/connections.h"
#include "pencil_types.h"

typedef struct {
    struct MHD_Daemon *daemon;
    Connections *connections;
    int socket; /* the listening one */
    pthread_t thread;
    atomic_bool is_running;

    /* The thread's own. */
    int64_t logged[CLOSURE_COUNT];
    int unlogged_error; /* of accept() */
    double may_log_at;
} Acceptor;

/* Takes the listening socket. */
pencil_status acceptor_start(Acceptor *acceptor, struct MHD_Daemon *daemon,
                             Connections *connections, int socket);

/* Accepts one that is all zero. */
void acceptor_stop(Acceptor *acceptor);

#endif
