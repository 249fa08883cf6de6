/* Grouped ncclSend and ncclRecv, on one communicator that lasts as long as the context.

   When NCCL fails on one rank, its peers' kernels wait for ever and are told nothing. So that rank
   aborts its communicator and sends the others a word through MPI, on which they abort theirs. */
#include "context.h"
#include "library.h"
#include "nccl_allreduce.h"
#include "team/outcome.h"
#include "transport.h"

#include <nccl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

/* clang-format off */
#define NCCL_FUNCTIONS(X)                                                                          \
    X(ncclGetVersion) X(ncclGetUniqueId) X(ncclCommInitRank) X(ncclCommDestroy) X(ncclCommAbort)   \
    X(ncclCommGetAsyncError) X(ncclGetErrorString) X(ncclGetLastError) X(ncclGroupStart)           \
    X(ncclGroupEnd) X(ncclSend) X(ncclRecv) X(ncclAllReduce)
/* clang-format on */
#define AS_POINTER(function) __typeof__(function) *(function);
#define AS_SYMBOL(function) {#function, &nccl.function},

static struct { NCCL_FUNCTIONS(AS_POINTER) } nccl;

typedef struct {
    pencil_context *context;
    ncclComm_t comm;  /* NULL once aborted */
    int distress_tag; /* differs between connections, so a late word does not end the next */
} Connection;

static pencil_status nccl_result(ncclResult_t result, const char *call) {
    if (result == ncclSuccess)
        return PENCIL_OK;
    return FAIL(PENCIL_NCCL_ERROR, "%s failed: %s. %s", call, nccl.ncclGetErrorString(result),
                nccl.ncclGetLastError(NULL));
}
#define NCCL_CALL(function, ...) nccl_result(nccl.function(__VA_ARGS__), #function)

static pencil_status probe_nccl(pencil_context *context, char version[32]) {
    if (!context->device->is_cuda)
        return FAIL(PENCIL_UNAVAILABLE, "NCCL needs GPUs, and the ranks run on CPUs");
    if (context->ranks_per_device > 1 && !getenv("NCCL_HOSTID"))
        return FAIL(PENCIL_UNAVAILABLE, "NCCL needs a GPU for each rank, and %d share one",
                    context->ranks_per_device);
    const Symbol symbols[] = {NCCL_FUNCTIONS(AS_SYMBOL){NULL, NULL}};
    TRY(load_library("libnccl.so.2", PENCIL_NCCL_FOLDER, symbols));
    int code;
    TRY(NCCL_CALL(ncclGetVersion, &code));
    snprintf(version, 32, "%d.%d.%d", code / 10000, code / 100 % 100, code % 100);
    return PENCIL_OK;
}

static void abandon_nccl(void *state) {
    Connection *connection = state;
    if (connection->comm)
        nccl.ncclCommAbort(connection->comm);
    connection->comm = NULL;
}

/* Returns `status`. */
static pencil_status raise_alarm_unless_ok(Connection *connection, pencil_status status) {
    const Team *team = &connection->context->team;
    if (status == PENCIL_OK)
        return status;
    for (int rank = 0; rank < team->size; rank++) {
        MPI_Request request;
        if (rank != team->rank && MPI_Isend(NULL, 0, MPI_BYTE, rank, connection->distress_tag,
                                            team->all, &request) == MPI_SUCCESS)
            MPI_Request_free(&request);
    }
    abandon_nccl(connection);
    return status;
}

static pencil_status check_for_errors(const Connection *connection) {
    ncclResult_t result;
    TRY(NCCL_CALL(ncclCommGetAsyncError, connection->comm, &result));
    return result == ncclInProgress ? PENCIL_OK : nccl_result(result, "an NCCL transfer");
}

static pencil_status connect_nccl(pencil_context *context, void **state) {
    Team *team = &context->team;
    pencil_status status;
    Connection *connection = *state = team_calloc(team, 1, sizeof *connection, &status);
    if (!connection)
        return status;
    connection->context = context;
    connection->distress_tag = FIRST_TAG_DISTRESS + (int)(++context->pool.last_id % 30000);
    ncclUniqueId id = {0};
    TRY(team_vote(team, team->rank == 0 ? NCCL_CALL(ncclGetUniqueId, &id) : PENCIL_OK, NULL));
    TRY(team_broadcast(team, team->all, 0, &id, sizeof id));
    status = team_vote(
        team, NCCL_CALL(ncclCommInitRank, &connection->comm, team->size, id, team->rank), NULL);
    if (status != PENCIL_OK)
        abandon_nccl(connection);
    return status;
}

static void disconnect_nccl(pencil_context *context, void *state) {
    (void)context;
    Connection *connection = state;
    if (connection->comm)
        nccl.ncclCommDestroy(connection->comm);
    free(connection);
}

static pencil_status post(const Connection *connection, const Round *round, bool incoming) {
    const Traffic *traffic = incoming ? &round->plan->incoming : &round->plan->outgoing;
    for (int i = 0; i < traffic->count; i++) {
        const Parcel *parcel = &traffic->parcels[i];
        int peer = traffic->messages[i].peer;
        if (parcel->bytes > 0)
            TRY(incoming ? NCCL_CALL(ncclRecv, parcel->data, parcel->bytes, ncclUint8, peer,
                                     connection->comm, round->stream)
                         : NCCL_CALL(ncclSend, parcel->data, parcel->bytes, ncclUint8, peer,
                                     connection->comm, round->stream));
    }
    return PENCIL_OK;
}

static pencil_status post_group(const Connection *state, const Round *round) {
    TRY(check_for_errors(state));
    TRY(nccl_result(nccl.ncclGroupStart(), "ncclGroupStart"));
    Outcome outcome = {0};
    outcome_note(&outcome, post(state, round, true));
    outcome_note(&outcome, post(state, round, false));
    outcome_note(&outcome, nccl_result(nccl.ncclGroupEnd(), "ncclGroupEnd"));
    return outcome_status(&outcome);
}

static pencil_status start_nccl(void *state, const Round *round) {
    Connection *connection = state;
    return connection->comm ? raise_alarm_unless_ok(connection, post_group(connection, round))
                            : PENCIL_OK;
}

/* A rank that only hears of a failure leaves it to the one that had it to say so in the vote. */
static pencil_status watch_nccl(void *state, Stream stream) {
    Connection *connection = state;
    Team *team = &connection->context->team;
    while (connection->comm) {
        bool idle;
        TRY(raise_alarm_unless_ok(connection,
                                  DEVICE_CALL(connection->context, is_idle, stream, &idle)));
        if (idle)
            break;
        TRY(raise_alarm_unless_ok(connection, check_for_errors(connection)));
        int alarmed;
        TRY(MPI_CALL(MPI_Iprobe, MPI_ANY_SOURCE, connection->distress_tag, team->all, &alarmed,
                     MPI_STATUS_IGNORE));
        if (alarmed)
            abandon_nccl(connection);
        team_show_alive(team);
        sched_yield();
    }
    return PENCIL_OK;
}

pencil_status nccl_allreduce(void *state, void *data, int64_t count, pencil_scalar scalar,
                             pencil_reduce_op op, Stream stream) {
    static const ncclDataType_t TYPES[] = {
        [PENCIL_I32] = ncclInt32,  [PENCIL_I64] = ncclInt64,   [PENCIL_U32] = ncclUint32,
        [PENCIL_U64] = ncclUint64, [PENCIL_F32] = ncclFloat32, [PENCIL_F64] = ncclFloat64};
    static const ncclRedOp_t OPS[] = {[PENCIL_SUM] = ncclSum,
                                      [PENCIL_PROD] = ncclProd,
                                      [PENCIL_MIN] = ncclMin,
                                      [PENCIL_MAX] = ncclMax};
    Connection *connection = state;
    return raise_alarm_unless_ok(connection,
                                 NCCL_CALL(ncclAllReduce, data, data, count, TYPES[scalar], OPS[op],
                                           connection->comm, stream));
}

const Transport NCCL_TRANSPORT = {.probe = probe_nccl,
                                  .connect = connect_nccl,
                                  .disconnect = disconnect_nccl,
                                  .start = start_nccl,
                                  .watch = watch_nccl,
                                  .abandon = abandon_nccl};
