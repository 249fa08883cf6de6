/* One non-blocking send and receive for each peer. */
#include "context.h"
#include "transport.h"

#include <limits.h>
#include <stdlib.h>

typedef struct {
    int count;
    MPI_Request requests[];
} Posted;

static pencil_status connect_p2p(pencil_context *context, void **state) {
    pencil_status status;
    int64_t bytes = (int64_t)(sizeof(Posted) + 2 * sizeof(MPI_Request) * context->team.size);
    *state = team_calloc(&context->team, 1, bytes, &status);
    return status;
}

static void disconnect_p2p(pencil_context *context, void *state) {
    (void)context;
    free(state);
}

/* Posts the parcels from `*next` on, up to a distance. */
static pencil_status post(Posted *posted, const Round *round, bool incoming, int *next,
                          int distance) {
    const Traffic *traffic = incoming ? &round->plan->incoming : &round->plan->outgoing;
    MPI_Comm comm = round->context->team.all;
    for (; *next < traffic->count && traffic->messages[*next].distance <= distance; ++*next) {
        const Parcel *parcel = &traffic->parcels[*next];
        int peer = traffic->messages[*next].peer, bytes = (int)parcel->bytes;
        if (bytes == 0)
            continue;
        MPI_Request *request = &posted->requests[posted->count];
        TRY(incoming ? MPI_CALL(MPI_Irecv, parcel->data, bytes, MPI_BYTE, peer, TAG_PARCEL, comm,
                                request)
                     : MPI_CALL(MPI_Isend, parcel->data, bytes, MPI_BYTE, peer, TAG_PARCEL, comm,
                                request));
        posted->count++;
    }
    return PENCIL_OK;
}

static pencil_status finish_p2p(void *state, const Round *round) {
    Posted *posted = state;
    int count = posted->count;
    posted->count = 0;
    return team_wait(&round->context->team, count, posted->requests);
}

/* A look may move only one fragment of a message, or take one step of its handshake. */
static pencil_status poll_p2p(void *state, bool *has_arrived) {
    enum { LOOKS = 32 };
    Posted *posted = state;
    int done = 0;
    for (int look = 0; look < LOOKS && !done; look++)
        TRY(MPI_CALL(MPI_Testall, posted->count, posted->requests, &done, MPI_STATUSES_IGNORE));
    *has_arrived = done;
    return PENCIL_OK;
}

static int distance_at(const Traffic *traffic, int index) {
    return index < traffic->count ? traffic->messages[index].distance : INT_MAX;
}

static pencil_status start_p2p(void *state, const Round *round) {
    const Traffic *incoming = &round->plan->incoming, *outgoing = &round->plan->outgoing;
    bool one_by_one = round->backend->one_by_one;
    int received = 0, sent = 0;
    while (received < incoming->count || sent < outgoing->count) {
        int nearest = (int)min64(distance_at(incoming, received), distance_at(outgoing, sent));
        /* Sends first. Otherwise a peer that is ahead is told to send before it is asked to
           receive, its answer waits behind its own data, and the two directions take turns. */
        TRY(post(state, round, false, &sent, one_by_one ? nearest : INT_MAX));
        TRY(post(state, round, true, &received, one_by_one ? nearest : INT_MAX));
        if (one_by_one)
            TRY(finish_p2p(state, round));
    }
    return PENCIL_OK;
}

const Transport MPI_P2P_TRANSPORT = {.connect = connect_p2p,
                                     .disconnect = disconnect_p2p,
                                     .start = start_p2p,
                                     .finish = finish_p2p,
                                     .poll = poll_p2p,
                                     .is_mpi = true};
