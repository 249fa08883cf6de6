#include "http/connections.h"

#include "base/integers.h"
#include "worker.h"

#include <math.h>
#include <sys/socket.h>

/* No connection gives way sooner. A new one needs time for its handshake and its header, and one of
   the owner's that has only just rested is probably about to be used again. */
#define STRANGER_GRACE_SECONDS 0.25
#define RESTING_GRACE_SECONDS 1.0

/* The owner is using all connections if there has been no room for so long. */
#define PATIENCE_SECONDS 2.0

#define MOMENT_SECONDS 0.1

/* Of the descriptors that fields leave, so many are for files, the history and MPI. */
enum { DESCRIPTORS_FOR_OTHERS = 48 };

static int affordable_connections(void) {
    int64_t reserve = worker_reserved_files();
    int64_t share = max64(reserve - DESCRIPTORS_FOR_OTHERS, reserve / 4);
    return (int)max64(1, min64(share, MAX_CONNECTIONS));
}

void connections_init(Connections *connections, double deadline_seconds) {
    *connections = (Connections){.lock = PTHREAD_MUTEX_INITIALIZER,
                                 .limit = affordable_connections(),
                                 .deadline_seconds = deadline_seconds};
    condition_init(&connections->changed);
}

/* The static functions below are called with the lock held. */

static void enter(Connection *connection, ConnectionState state) {
    connection->state = state;
    connection->since = clock_seconds();
}

static double age(const Connection *connection) {
    return clock_seconds() - connection->since;
}

static void end(Connection *connection) {
    shutdown(connection->socket, SHUT_RDWR);
    enter(connection, CONNECTION_CLOSING);
}

/* The one that has been in that state for longest, or NULL. */
static Connection *oldest(Connections *connections, ConnectionState state) {
    Connection *found = NULL;
    for (int i = 0; i < connections->limit; i++) {
        Connection *each = &connections->places[i];
        if (each->state == state && (!found || each->since < found->since))
            found = each;
    }
    return found;
}

/* Returns for how long to wait before looking again, or 0 if waiting is of no use. */
static double have_one_give_way(Connections *connections) {
    Connection *chosen = oldest(connections, CONNECTION_STRANGER);
    if (chosen) {
        double grace_left = STRANGER_GRACE_SECONDS - age(chosen);
        if (grace_left > 0)
            return fmin(grace_left, MOMENT_SECONDS);
    } else {
        if (oldest(connections, CONNECTION_CLOSING))
            return MOMENT_SECONDS;
        chosen = oldest(connections, CONNECTION_RESTING);
        if (!chosen || age(chosen) < RESTING_GRACE_SECONDS)
            return clock_seconds() - connections->added_at < PATIENCE_SECONDS ? MOMENT_SECONDS : 0;
    }
    end(chosen);
    connections->closures[GAVE_WAY]++;
    return MOMENT_SECONDS;
}

Room connections_make_room(Connections *connections, int most) {
    HOLD(&connections->lock);
    if (connections->open < most)
        return ROOM_NOW;
    double seconds = have_one_give_way(connections);
    if (seconds > 0)
        wait_until(&connections->changed, &connections->lock, clock_seconds() + seconds);
    return connections->open < most ? ROOM_NOW : seconds > 0 ? ROOM_SOON : ROOM_NEVER;
}

void connections_expire(Connections *connections) {
    double too_old = clock_seconds() - connections->deadline_seconds;
    HOLD(&connections->lock);
    for (int i = 0; i < connections->limit; i++) {
        Connection *each = &connections->places[i];
        bool is_stranger = each->state == CONNECTION_STRANGER;
        if ((is_stranger || each->state == CONNECTION_RESTING) && each->since < too_old) {
            connections->closures[TIMED_OUT] += is_stranger;
            end(each);
        }
    }
}

Connection *connections_add(Connections *connections, int socket) {
    HOLD(&connections->lock);
    Connection *connection = oldest(connections, CONNECTION_UNUSED);
    if (connection) {
        connection->socket = socket;
        enter(connection, CONNECTION_STRANGER);
        connections->open++;
        connections->added_at = connection->since;
    } else {
        shutdown(socket, SHUT_RDWR);
        connections->closures[TURNED_AWAY]++;
    }
    connections->added++;
    pthread_cond_broadcast(&connections->changed);
    return connection;
}

void connections_remove(Connections *connections, Connection *connection) {
    if (!connection)
        return;
    HOLD(&connections->lock);
    enter(connection, CONNECTION_UNUSED);
    connections->open--;
    pthread_cond_broadcast(&connections->changed);
}

void connections_await_addition(Connections *connections, int64_t added) {
    double deadline = clock_seconds() + 10 * MOMENT_SECONDS;
    HOLD(&connections->lock);
    while (connections->added == added &&
           wait_until(&connections->changed, &connections->lock, deadline))
        continue;
}

bool connection_begin_work(Connections *connections, Connection *connection) {
    HOLD(&connections->lock);
    bool is_open = connection->state != CONNECTION_CLOSING;
    if (is_open)
        enter(connection, CONNECTION_WORKING);
    return is_open;
}

void connection_end_work(Connections *connections, Connection *connection) {
    HOLD(&connections->lock);
    if (connection->state == CONNECTION_WORKING)
        enter(connection, CONNECTION_RESTING);
}

bool connection_is_near_deadline(Connections *connections, const Connection *connection) {
    HOLD(&connections->lock);
    return connection->state != CONNECTION_WORKING &&
           age(connection) > connections->deadline_seconds / 2;
}
