#include "totals.h"

#include "elements/dtype.h"
#include "objects/datatype.h"
#include "transport/nccl_allreduce.h"

#include <math.h>
#include <string.h>

/* Below this, MPI on the host, where the result is wanted anyway, is quicker than NCCL. */
enum { FEWEST_NCCL_BYTES = 64 << 10 };

/* So few a kernel writes to the host's memory sooner than a copy could start. */
enum { MOST_PINNED_BYTES = 4 << 10 };

static int64_t totals_bytes(const Totals *totals) {
    return totals->count * scalar_bytes(totals->scalar);
}

static bool is_real_extreme(const Totals *totals) {
    return scalar_kind(totals->scalar) == 'f' &&
           (totals->op == PENCIL_MIN || totals->op == PENCIL_MAX);
}

static bool suit_nccl(const Totals *totals) {
    return totals->script->context->team.size > 1 && !totals->steers && !is_real_extreme(totals) &&
           (totals->are_callers || totals_bytes(totals) >= FEWEST_NCCL_BYTES);
}

static bool use_nccl(const Totals *totals) {
    return totals->script->has_nccl && suit_nccl(totals);
}

pencil_status totals_reserve(Script *script, Totals *totals) {
    totals->script = script;
    stpcpy(script->backend, "mpi");
    script->wants_nccl |= suit_nccl(totals);
    bool is_cuda = script->context->device->is_cuda;
    bool is_pinned =
        is_cuda && totals->may_lie_on_host && totals_bytes(totals) <= MOST_PINNED_BYTES;
    if (!totals->are_callers)
        TRY(script_room(script, is_pinned ? WORKSPACE_PINNED_ROOM : WORKSPACE_ROOM,
                        totals_bytes(totals), &totals->on_device));
    totals->on_host = totals->on_device;
    return is_cuda && !is_pinned
               ? script_room(script, WORKSPACE_PINNED_ROOM, totals_bytes(totals), &totals->on_host)
               : PENCIL_OK;
}

bool totals_stay_on_gpu(const Totals *totals) {
    const pencil_context *context = totals->script->context;
    return context->device->is_cuda && (context->team.size == 1 || use_nccl(totals));
}

static void keep_extremes(const void *in, void *kept, int count, MPI_Datatype type, int sign) {
    const float *in32 = in;
    const double *in64 = in;
    float *kept32 = kept;
    double *kept64 = kept;
    for (int i = 0; i < count && type == MPI_FLOAT; i++)
        if (isnan(in32[i]) || (float)sign * in32[i] > (float)sign * kept32[i])
            kept32[i] = in32[i];
    for (int i = 0; i < count && type == MPI_DOUBLE; i++)
        if (isnan(in64[i]) || sign * in64[i] > sign * kept64[i])
            kept64[i] = in64[i];
}

/* NOLINTBEGIN(readability-non-const-parameter): MPI_User_function's signature */
static void keep_minima(void *in, void *kept, int *count, MPI_Datatype *type) {
    keep_extremes(in, kept, *count, *type, -1);
}

static void keep_maxima(void *in, void *kept, int *count, MPI_Datatype *type) {
    keep_extremes(in, kept, *count, *type, 1);
}
/* NOLINTEND(readability-non-const-parameter) */

static pencil_status reduce_and_broadcast(const Totals *totals, char *data, MPI_Op op) {
    Team *team = &totals->script->context->team;
    int bytes = scalar_bytes(totals->scalar);
    int64_t most = max64(1, totals->script->context->max_message_bytes / bytes);
    for (int64_t done = 0; done < totals->count; done += most) {
        int count = (int)min64(most, totals->count - done);
        char *part = data + done * bytes;
        MPI_Request request;
        TRY(MPI_CALL(MPI_Ireduce, team->rank == 0 ? MPI_IN_PLACE : part,
                     team->rank == 0 ? part : NULL, count, scalar_datatype(totals->scalar), op, 0,
                     team->all, &request));
        TRY(team_wait(team, 1, &request));
        TRY(team_broadcast(team, team->all, 0, part, count * bytes));
    }
    return PENCIL_OK;
}

static pencil_status combine_on_host(const Totals *totals, void *data) {
    if (totals->script->context->team.size == 1)
        return PENCIL_OK;
    const MPI_Op ops[] = {[PENCIL_SUM] = MPI_SUM,
                          [PENCIL_PROD] = MPI_PROD,
                          [PENCIL_MIN] = MPI_MIN,
                          [PENCIL_MAX] = MPI_MAX};
    if (!is_real_extreme(totals))
        return reduce_and_broadcast(totals, data, ops[totals->op]);
    MPI_Op op;
    TRY(MPI_CALL(MPI_Op_create, totals->op == PENCIL_MIN ? keep_minima : keep_maxima, true, &op));
    pencil_status status = reduce_and_broadcast(totals, data, op);
    MPI_Op_free(&op);
    return status;
}

/* NCCL's sentry looks only at the side stream, since the caller may destroy its own. */
static pencil_status show_to_sentry(const Execution *run) {
    pencil_context *context = run->context;
    TRY(DEVICE_CALL(context, record_event, run->stream, context->packed));
    return DEVICE_CALL(context, await_event, context->side_stream, context->packed);
}

static void combine_with_nccl(const Totals *totals, Execution *run) {
    void *state = run->context->links[TRANSPORT_NCCL].state;
    outcome_note(&run->outcome, nccl_allreduce(state, totals->on_device->data, totals->count,
                                               totals->scalar, totals->op, run->stream));
    if (!run->blocks && !run->is_captured)
        outcome_note(&run->outcome, show_to_sentry(run));
    outcome_note(&run->outcome, NCCL_TRANSPORT.watch(state, run->stream, run->blocks));
    run->transports |= 1 << TRANSPORT_NCCL;
    run->backend = "nccl";
}

static pencil_status cross(const Totals *totals, const Execution *run, char *to, const char *from) {
    return to == from
               ? PENCIL_OK
               : DEVICE_CALL(run->context, copy_bytes, run->stream, to, from, totals_bytes(totals));
}

pencil_status totals_upload(const Totals *totals, const Execution *run) {
    return cross(totals, run, totals->on_device->data, totals->on_host->data);
}

void totals_combine_to_host(const Totals *totals, Execution *run) {
    if (use_nccl(totals))
        combine_with_nccl(totals, run);
    outcome_note(&run->outcome, cross(totals, run, totals->on_host->data, totals->on_device->data));
    outcome_note(&run->outcome, DEVICE_CALL(run->context, synchronize, run->stream));
    if (!use_nccl(totals))
        outcome_note(&run->outcome, combine_on_host(totals, totals->on_host->data));
}

void totals_combine_on_device(const Totals *totals, Execution *run) {
    if (use_nccl(totals)) {
        combine_with_nccl(totals, run);
    } else if (run->context->team.size > 1) {
        totals_combine_to_host(totals, run);
        outcome_note(&run->outcome, totals_upload(totals, run));
    }
}

static pencil_status clear(const void *state, Execution *run) {
    const Totals *totals = state;
    return DEVICE_CALL(run->context, set_bytes, run->stream, totals->on_device->data, 0,
                       totals_bytes(totals));
}

static pencil_status combine(const void *totals, Execution *run) {
    totals_combine_to_host(totals, run);
    return PENCIL_OK;
}

pencil_status script_clear_totals(Script *script, const Totals *totals) {
    return script_work(script, clear, totals, NULL, NULL);
}

pencil_status script_combine_totals(Script *script, const Totals *totals) {
    return script_meeting(script, combine, totals);
}
