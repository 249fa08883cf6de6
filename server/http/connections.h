/* The open connections, and which of them must go, so that nobody can keep the owner out.

   A connection is *working* while it carries a request of the owner's, which is one with the token.
   Nothing here disturbs it then. At all other times it has a deadline, which only such a request
   renews: bytes that trickle in do not, nor do requests without the token. And when a new
   connection needs its place it gives way, first of all if it is a *stranger*, which has never
   shown the token.

   Connections are ended by shutting their sockets down. Their own threads notice, whatever they are
   waiting for, and clean up. All of this is for any thread. */
#ifndef PENCILD_CONNECTIONS_H
#define PENCILD_CONNECTIONS_H

#include "base/clock.h"
#include "base/limits.h"

typedef enum {
    CONNECTION_UNUSED,
    CONNECTION_STRANGER,
    CONNECTION_WORKING,
    CONNECTION_RESTING, /* between the owner's requests */
    CONNECTION_CLOSING
} ConnectionState;

typedef struct {
    ConnectionState state;
    int socket;
    double since; /* it came into that state */
} Connection;

/* What the service has done to connections against their clients' will. */
typedef enum { GAVE_WAY, TIMED_OUT, TURNED_AWAY, CLOSURE_COUNT } Closure;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int limit;
    double deadline_seconds;
    double added_at; /* when the latest got its place */
    Connection places[MAX_CONNECTIONS];
    _Atomic int open;
    _Atomic int64_t added, closures[CLOSURE_COUNT];
} Connections;

/* The limit is MAX_CONNECTIONS, or less where the process has few descriptors. */
void connections_init(Connections *connections, double deadline_seconds);

typedef enum { ROOM_NOW, ROOM_SOON, ROOM_NEVER } Room;

/* Has one give way if `most` or more are open, and waits a moment for that. ROOM_NEVER means that
   the owner is using them all. */
Room connections_make_room(Connections *connections, int most);

/* Ends those that are past their deadline. */
void connections_expire(Connections *connections);

/* NULL, with the socket shut down, if there is no room. Remove it before the socket is closed. */
Connection *connections_add(Connections *connections, int socket);
void connections_remove(Connections *connections, Connection *connection);

/* Waits a moment for `added` to pass that count. */
void connections_await_addition(Connections *connections, int64_t added);

/* Around a request of the owner's. False if the connection is being closed already. */
bool connection_begin_work(Connections *connections, Connection *connection);
void connection_end_work(Connections *connections, Connection *connection);

/* Whether over half of its time is gone, so that a further request might be cut off. */
bool connection_is_near_deadline(Connections *connections, const Connection *connection);

#endif
