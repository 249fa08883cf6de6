/* Puts from this rank's symmetric workspace into its peers'. A round ends with a barrier on the
   host, never with a kernel that waits for a peer's flag, which would stall ranks that share a GPU.
 */
#include "context.h"
#include "nvshmem_library.h"
#include "team/outcome.h"
#include "transport.h"

#include <stdlib.h>

/* NVSHMEM starts once in a process, on one set of ranks, and ends with MPI. */
static const Nvshmem *nvshmem;
static MPI_Comm nvshmem_comm;
static bool started;
static pencil_error failure_to_start; /* a half-started library is not safe to call again */

static pencil_status check_same_ranks(const Team *team) {
    int comparison = MPI_CONGRUENT;
    if (started)
        TRY(MPI_CALL(MPI_Comm_compare, team->all, nvshmem_comm, &comparison));
    if (comparison != MPI_CONGRUENT)
        return FAIL(PENCIL_UNAVAILABLE, "NVSHMEM already serves another set of ranks in this "
                                        "process; use another backend for this one");
    return PENCIL_OK;
}

static pencil_status probe_nvshmem(pencil_context *context, char version[32]) {
    if (!context->device->is_cuda)
        return FAIL(PENCIL_UNAVAILABLE, "NVSHMEM needs GPUs, and the ranks run on CPUs");
    TRY(check_same_ranks(&context->team));
    return nvshmem_load(&nvshmem, version);
}

static int stop_nvshmem(MPI_Comm comm, int key, void *value, void *extra) {
    (void)comm, (void)key, (void)value, (void)extra;
    nvshmem->finalize();
    return MPI_Comm_free(&nvshmem_comm);
}

static pencil_status start_library(Team *team) {
    NvshmemId id = {0};
    TRY(team_vote(team, team->rank == 0 ? nvshmem->make_id(&id) : PENCIL_OK, NULL));
    TRY(team_broadcast(team, team->all, 0, &id, sizeof id));
    if (team_vote(team, nvshmem->initialize(&id, team->rank, team->size), NULL) != PENCIL_OK) {
        failure_to_start = *pencil_last_error();
        return failure_to_start.status;
    }
    TRY(MPI_CALL(MPI_Comm_dup, team->all, &nvshmem_comm));
    started = true;
    /* MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF. */
    int key;
    TRY(MPI_CALL(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, stop_nvshmem, &key, NULL));
    return MPI_CALL(MPI_Comm_set_attr, MPI_COMM_SELF, key, NULL);
}

static pencil_status connect_nvshmem(pencil_context *context, void **state) {
    Team *team = &context->team;
    TRY(team_vote(team,
                  failure_to_start.status == PENCIL_OK ? check_same_ranks(team)
                                                       : restore_failure(&failure_to_start),
                  NULL));
    pencil_status status;
    *state = team_calloc(team, 2 * (int64_t)team->size, sizeof(MPI_Request), &status);
    TRY(status);
    context->pool.symmetric.allocate = nvshmem->allocate;
    context->pool.symmetric.release = nvshmem->release;
    return started ? PENCIL_OK : start_library(team);
}

static void disconnect_nvshmem(pencil_context *context, void *state) {
    (void)context;
    free(state);
}

/* Each receiver tells its senders where to put, once its workspace is free of earlier work. */
static pencil_status begin_nvshmem(void *state, const Round *round) {
    Team *team = &round->context->team;
    TRY(team_vote(team, DEVICE_CALL(round->context, synchronize, round->main_stream), NULL));
    const Traffic *incoming = &round->plan->incoming, *outgoing = &round->plan->outgoing;
    MPI_Request *requests = state;
    for (int i = 0; i < outgoing->count; i++)
        TRY(MPI_CALL(MPI_Irecv, &outgoing->parcels[i].remote_slot_offset, 1, MPI_INT64_T,
                     outgoing->messages[i].peer, TAG_OFFSET, team->all, &requests[i]));
    for (int i = 0; i < incoming->count; i++)
        TRY(MPI_CALL(MPI_Isend, &incoming->parcels[i].slot_offset, 1, MPI_INT64_T,
                     incoming->messages[i].peer, TAG_OFFSET, team->all,
                     &requests[outgoing->count + i]));
    return team_wait(team, outgoing->count + incoming->count, requests);
}

static pencil_status start_nvshmem(void *state, const Round *round) {
    (void)state;
    const Traffic *outgoing = &round->plan->outgoing;
    int64_t element = round->plan->key.movement.element_bytes;
    int stores = 0;
    for (int i = 0; i < outgoing->count; i++) {
        const Parcel *parcel = &outgoing->parcels[i];
        if (parcel->bytes == 0)
            continue;
        int peer = outgoing->messages[i].peer;
        char *target = round->slot + parcel->remote_slot_offset;
        char *mapped = round->backend->by_kernel ? nvshmem->peer_address(target, peer) : NULL;
        if (mapped)
            round->plan->copies[stores++] = (BoxCopy){
                parcel->data, mapped, {parcel->bytes / element, 1, 1}, {element}, {element},
                false,        false};
        else
            TRY(nvshmem->put(target, parcel->data, parcel->bytes, peer, round->stream));
        if (round->backend->one_by_one) {
            TRY(nvshmem->quiet(round->stream));
            TRY(DEVICE_CALL(round->context, synchronize, round->stream));
        }
    }
    TRY(DEVICE_CALL(round->context, copy_boxes, round->stream, round->plan->copies, stores,
                    (int)element));
    return nvshmem->quiet(round->stream);
}

/* The main stream too: peers will next put into the slot that it is unpacking. */
static pencil_status finish_nvshmem(void *state, const Round *round) {
    (void)state;
    Outcome outcome = {0};
    outcome_note(&outcome, DEVICE_CALL(round->context, synchronize, round->stream));
    outcome_note(&outcome, DEVICE_CALL(round->context, synchronize, round->main_stream));
    return team_vote(&round->context->team, outcome_status(&outcome), NULL);
}

const Transport NVSHMEM_TRANSPORT = {.probe = probe_nvshmem,
                                     .connect = connect_nvshmem,
                                     .disconnect = disconnect_nvshmem,
                                     .begin = begin_nvshmem,
                                     .start = start_nvshmem,
                                     .finish = finish_nvshmem,
                                     .is_symmetric = true};
