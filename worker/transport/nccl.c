/* Grouped ncclSend and ncclRecv, on one communicator that lasts as long as the context.

   When NCCL fails on one rank, its peers' kernels wait for ever and are told nothing. So that rank
   aborts its communicator and sends the others a word through MPI, on which they abort theirs.
   Only a non-blocking communicator can be aborted safely, or given a deadline. Its calls return at
   once, and settle() waits until NCCL has caught up with them.

   A peer that has left the library hears no such word, so a sentry ends its wait. */
#include "context.h"
#include "dynamic_library.h"
#include "nccl_allreduce.h"
#include "sentry.h"
#include "team/clock.h"
#include "team/outcome.h"
#include "team/post.h"
#include "transport.h"

#include <nccl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

/* clang-format off */
#define NCCL_FUNCTIONS(X)                                                                          \
    X(ncclGetVersion) X(ncclGetUniqueId) X(ncclCommInitRankConfig) X(ncclCommFinalize)             \
    X(ncclCommDestroy) X(ncclCommAbort) X(ncclCommGetAsyncError) X(ncclGetErrorString)             \
    X(ncclGetLastError) X(ncclGroupStart) X(ncclGroupEnd) X(ncclSend) X(ncclRecv) X(ncclAllReduce)
/* clang-format on */
#define AS_POINTER(function) __typeof__(function) *(function);
#define AS_SYMBOL(function) {#function, &nccl.function},

static struct { NCCL_FUNCTIONS(AS_POINTER) } nccl;

typedef struct {
    pencil_context *context;
    _Atomic(ncclComm_t) comm; /* NULL once aborted */
    bool has_raised_alarm;
    Sentry sentry;
    int64_t left_ns; /* when work was last left queued; 0 once it is known to have ended */
} Connection;

static pencil_status nccl_result(ncclResult_t result, const char *call) {
    if (result == ncclSuccess || result == ncclInProgress)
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

typedef struct {
    Device *device;
    ncclComm_t comm;
} Doomed;

static void *abort_communicator(void *argument) {
    Doomed *doomed = argument;
    ncclComm_t comm = doomed->comm;
    (void)device_visit(doomed->device);
    free(doomed);
    nccl.ncclCommAbort(comm);
    return NULL;
}

/* An abort waits for NCCL's threads, which may be stuck in the driver of a network card. So it has
   a thread of its own, which is left behind if it takes too long. */
static void abandon(Connection *connection) {
    ncclComm_t comm = connection->comm;
    if (!comm)
        return;
    connection->comm = NULL;
    pthread_t thread;
    Doomed *doomed = malloc(sizeof *doomed);
    if (doomed)
        *doomed = (Doomed){connection->context->device, comm};
    if (!doomed || pthread_create(&thread, NULL, abort_communicator, doomed) != 0) {
        free(doomed);
        nccl.ncclCommAbort(comm);
        return;
    }
    int64_t deadline_ns = now_ns() + connection->context->start_timeout_ns;
    while (pthread_tryjoin_np(thread, NULL) != 0) {
        if (now_ns() > deadline_ns) {
            pthread_detach(thread);
            return;
        }
        sleep_ns(NS_PER_MS);
    }
}

static void abandon_nccl(void *state) {
    Connection *connection = state;
    sentry_dismiss(&connection->sentry);
    abandon(connection);
}

static bool is_abandoned(const void *state) {
    return !((const Connection *)state)->comm;
}

/* Returns `status`. */
static pencil_status raise_alarm_unless_ok(Connection *connection, pencil_status status) {
    const Team *team = &connection->context->team;
    if (status == PENCIL_OK || connection->has_raised_alarm)
        return status;
    connection->has_raised_alarm = true;
    for (int rank = 0; rank < team->size; rank++) {
        MPI_Request request;
        if (rank != team->rank &&
            MPI_Isend(NULL, 0, MPI_BYTE, rank, TAG_DISTRESS, team->all, &request) == MPI_SUCCESS)
            MPI_Request_free(&request);
    }
    abandon(connection);
    return status;
}

/* Collective. A word that is left over would end the next connection, and MPICH aborts when a
   communicator is freed with one. */
static pencil_status receive_alarms(const Connection *connection) {
    Team *team = &connection->context->team;
    int own = connection->has_raised_alarm, all;
    MPI_Request request;
    TRY(MPI_CALL(MPI_Iallreduce, &own, &all, 1, MPI_INT, MPI_SUM, team->all, &request));
    TRY(team_wait(team, 1, &request));
    for (int left = all - own; left > 0; left--) {
        TRY(MPI_CALL(MPI_Irecv, NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, TAG_DISTRESS, team->all,
                     &request));
        TRY(team_wait(team, 1, &request));
    }
    return PENCIL_OK;
}

/* Whether NCCL has caught up with the calls so far, and `stream`, unless NULL, with their work. */
static pencil_status look(const Connection *connection, const char *what, const Stream *stream,
                          bool *done) {
    ncclResult_t result;
    TRY(NCCL_CALL(ncclCommGetAsyncError, connection->comm, &result));
    TRY(nccl_result(result, what));
    *done = result == ncclSuccess;
    return *done && stream ? DEVICE_CALL(connection->context, is_idle, *stream, done) : PENCIL_OK;
}

/* Until that is so, or a rank has failed. A rank that only hears of a failure leaves it to the one
   that had it to say so in the vote. A deadline of 0 is none. */
static pencil_status await(Connection *connection, const char *what, const Stream *stream,
                           int64_t deadline_ns) {
    pencil_context *context = connection->context;
    while (connection->comm) {
        bool done;
        TRY(look(connection, what, stream, &done));
        if (done)
            break;
        if (deadline_ns > 0 && now_ns() > deadline_ns)
            return FAIL(PENCIL_NCCL_ERROR,
                        "%s did not finish in %g seconds; NCCL_DEBUG=INFO shows where it stands, "
                        "and PENCIL_START_TIMEOUT gives it longer",
                        what, (double)context->start_timeout_ns / NS_PER_S);
        int alarmed;
        TRY(MPI_CALL(MPI_Iprobe, MPI_ANY_SOURCE, TAG_DISTRESS, context->team.all, &alarmed,
                     MPI_STATUS_IGNORE));
        if (alarmed)
            abandon(connection);
        team_show_alive(&context->team);
        sched_yield();
    }
    return PENCIL_OK;
}

/* Follows a call that returned `status`. Only after this is the call's work on its stream. */
static pencil_status settle(Connection *connection, const char *call, pencil_status status) {
    if (status == PENCIL_OK)
        status = await(connection, call, NULL, now_ns() + connection->context->start_timeout_ns);
    return raise_alarm_unless_ok(connection, status);
}
#define SETTLED_CALL(connection, function, ...)                                                    \
    settle(connection, #function, NCCL_CALL(function, __VA_ARGS__))

static pencil_status connect_nccl(pencil_context *context, void **state) {
    Team *team = &context->team;
    pencil_status status;
    Connection *connection = *state = team_calloc(team, 1, sizeof *connection, &status);
    if (!connection)
        return status;
    connection->context = context;
    ncclUniqueId id = {0};
    TRY(team_vote(team, team->rank == 0 ? NCCL_CALL(ncclGetUniqueId, &id) : PENCIL_OK, NULL));
    TRY(team_broadcast(team, team->all, 0, &id, sizeof id));
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    ncclComm_t comm = NULL;
    status = NCCL_CALL(ncclCommInitRankConfig, &comm, team->size, id, team->rank, &config);
    connection->comm = comm;
    status = team_vote(team, settle(connection, "ncclCommInitRankConfig", status), NULL);
    if (status != PENCIL_OK)
        abandon(connection);
    return status;
}

static void disconnect_nccl(pencil_context *context, void *state) {
    Connection *connection = state;
    pencil_error cause = *pencil_last_error();
    sentry_dismiss(&connection->sentry);
    bool is_alone = post_has_left(&context->team);
    if (is_alone)
        abandon(connection);
    if (connection->comm)
        (void)SETTLED_CALL(connection, ncclCommFinalize, connection->comm);
    if (connection->comm)
        nccl.ncclCommDestroy(connection->comm);
    if (!is_alone)
        (void)receive_alarms(connection);
    free(connection);
    restore_failure(&cause);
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
    TRY(look(state, "an NCCL transfer", NULL, &(bool){false}));
    TRY(nccl_result(nccl.ncclGroupStart(), "ncclGroupStart"));
    Outcome outcome = {0};
    outcome_note(&outcome, post(state, round, true));
    outcome_note(&outcome, post(state, round, false));
    outcome_note(&outcome, nccl_result(nccl.ncclGroupEnd(), "ncclGroupEnd"));
    return outcome_status(&outcome);
}

static pencil_status start_nccl(void *state, const Round *round) {
    Connection *connection = state;
    sentry_hold(&connection->sentry);
    pencil_status status = connection->comm
                               ? settle(connection, "ncclGroupEnd", post_group(connection, round))
                               : PENCIL_OK;
    sentry_release(&connection->sentry);
    return status;
}

/* The sentry's. The trouble is told first, so that whoever is let go by the abort finds it. */
static void look_after(void *state) {
    Connection *connection = state;
    pencil_context *context = connection->context;
    if (!connection->comm || connection->left_ns == 0)
        return;
    ON_DEVICE_OF(context);
    bool is_overdue = now_ns() - connection->left_ns > context->patience_ns, is_done;
    bool has_failed = look(connection, "an NCCL transfer",
                           is_overdue ? &context->side_stream : NULL, &is_done) != PENCIL_OK;
    if (has_failed || (is_overdue && !is_done)) {
        post_tell_trouble(&context->team, has_failed ? TROUBLE_NCCL : TROUBLE_TIMED_OUT);
        abandon(connection);
    } else if (is_overdue) {
        connection->left_ns = 0;
    }
}

static pencil_status watch_nccl(void *state, Stream stream, bool waits) {
    Connection *connection = state;
    pencil_status status = waits ? PENCIL_OK : sentry_post(&connection->sentry, look_after, state);
    sentry_hold(&connection->sentry);
    connection->left_ns = waits ? 0 : now_ns();
    if (waits)
        status =
            await(connection, "an NCCL transfer", &stream, connection->context->watch_deadline_ns);
    raise_alarm_unless_ok(connection, status);
    sentry_release(&connection->sentry);
    return status;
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
    sentry_hold(&connection->sentry);
    pencil_status status = connection->comm
                               ? SETTLED_CALL(connection, ncclAllReduce, data, data, count,
                                              TYPES[scalar], OPS[op], connection->comm, stream)
                               : PENCIL_OK;
    sentry_release(&connection->sentry);
    return status;
}

const Transport NCCL_TRANSPORT = {.probe = probe_nccl,
                                  .connect = connect_nccl,
                                  .disconnect = disconnect_nccl,
                                  .start = start_nccl,
                                  .watch = watch_nccl,
                                  .abandon = abandon_nccl,
                                  .is_abandoned = is_abandoned};
