#include "http/acceptor.h"

#include "base/failure.h"
#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <poll.h>
#include <unistd.h>

enum { TICK_MS = 250 };

/* The least time between two reports in the log. */
#define QUIET_SECONDS 10.0

static void report(Acceptor *acceptor) {
    int64_t fresh[CLOSURE_COUNT], total = 0;
    for (int i = 0; i < CLOSURE_COUNT; i++) {
        fresh[i] = acceptor->connections->closures[i] - acceptor->logged[i];
        acceptor->logged[i] += fresh[i];
        total += fresh[i];
    }
    if (total > 0)
        log_line("connections: %" PRId64 " gave way to new ones, %" PRId64
                 " showed no token in time, %" PRId64 " were turned away; the limit is %d",
                 fresh[GAVE_WAY], fresh[TIMED_OUT], fresh[TURNED_AWAY],
                 acceptor->connections->limit);
    errno = acceptor->unlogged_error;
    if (errno != 0)
        log_line("connections: new ones have to wait: %m");
    if (total > 0 || acceptor->unlogged_error != 0)
        acceptor->may_log_at = clock_seconds() + QUIET_SECONDS;
    acceptor->unlogged_error = 0;
}

/* The newcomer stays in the queue, so trying again at once would spin. */
static void outlast_shortage(Acceptor *acceptor) {
    acceptor->unlogged_error = errno;
    Connections *connections = acceptor->connections;
    if (connections_make_room(connections, connections->open) != ROOM_NOW || connections->open == 0)
        poll(NULL, 0, TICK_MS / 5);
}

static void accept_one(Acceptor *acceptor) {
    Connections *connections = acceptor->connections;
    Room room = connections_make_room(connections, connections->limit);
    if (room == ROOM_SOON)
        return;
    struct sockaddr_storage peer;
    socklen_t length = sizeof peer;
    int socket =
        accept4(acceptor->socket, (struct sockaddr *)&peer, &length, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (socket < 0) {
        if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
            outlast_shortage(acceptor);
        return;
    }
    if (room == ROOM_NEVER) {
        connections->closures[TURNED_AWAY]++;
        close(socket);
        return;
    }
    /* The daemon's thread adds it to the connections, and until then their count is short. */
    int64_t added = connections->added;
    if (MHD_add_connection(acceptor->daemon, socket, (struct sockaddr *)&peer, length) == MHD_YES)
        connections_await_addition(connections, added);
    else
        connections->closures[TURNED_AWAY]++;
}

static void *keep_accepting(void *argument) {
    Acceptor *acceptor = argument;
    while (acceptor->is_running) {
        if (poll(&(struct pollfd){.fd = acceptor->socket, .events = POLLIN}, 1, TICK_MS) > 0 &&
            acceptor->is_running)
            accept_one(acceptor);
        connections_expire(acceptor->connections);
        if (clock_seconds() >= acceptor->may_log_at)
            report(acceptor);
    }
    report(acceptor);
    return NULL;
}

pencil_status acceptor_start(Acceptor *acceptor, struct MHD_Daemon *daemon,
                             Connections *connections, int socket) {
    *acceptor = (Acceptor){
        .daemon = daemon, .connections = connections, .socket = socket, .is_running = true};
    fcntl(socket, F_SETFL, O_NONBLOCK);
    errno = pthread_create(&acceptor->thread, NULL, keep_accepting, acceptor);
    if (errno == 0)
        return PENCIL_OK;
    acceptor->is_running = false;
    return FAIL(PENCIL_SYSTEM_ERROR, "cannot start a thread: %m");
}

void acceptor_stop(Acceptor *acceptor) {
    if (!atomic_exchange(&acceptor->is_running, false))
        return;
    shutdown(acceptor->socket, SHUT_RDWR); /* wakes the thread */
    pthread_join(acceptor->thread, NULL);
    close(acceptor->socket);
}
