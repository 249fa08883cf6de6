#include "allreduce.h"

#include "elements/dtype.h"
#include "objects/datatype.h"
#include "team/outcome.h"
#include "transport/nccl_allreduce.h"

#include <math.h>
#include <stdlib.h>

struct pencil_allreduce {
    Combination combination;
    bool uses_nccl;
    Buffer *pinned; /* where a GPU's data goes through MPI */
};

static bool is_real_extreme(const Combination *combination) {
    return scalar_kind(combination->scalar) == 'f' &&
           (combination->op == PENCIL_MIN || combination->op == PENCIL_MAX);
}

bool combines_with_nccl(const Combination *combination) {
    pencil_context *context = combination->context;
    return context->team.size > 1 && !is_real_extreme(combination) &&
           transport_is_sound(context, TRANSPORT_NCCL) &&
           connect_transport(context, TRANSPORT_NCCL) == PENCIL_OK;
}

pencil_status combine_on_device(const Combination *combination, void *data, Stream stream,
                                bool waits) {
    pencil_context *context = combination->context;
    TRY(connect_transport(context, TRANSPORT_NCCL));
    void *state = context->links[TRANSPORT_NCCL].state;
    pencil_status status = nccl_allreduce(state, data, combination->count, combination->scalar,
                                          combination->op, stream);
    if (status == PENCIL_OK && waits)
        status = NCCL_TRANSPORT.watch(state, stream);
    return review_transport(context, TRANSPORT_NCCL, team_vote(&context->team, status, NULL));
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

static pencil_status reduce_and_broadcast(const Combination *combination, char *data, MPI_Op op) {
    Team *team = &combination->context->team;
    int bytes = scalar_bytes(combination->scalar);
    int64_t most = max64(1, combination->context->max_message_bytes / bytes);
    for (int64_t done = 0; done < combination->count; done += most) {
        int count = (int)min64(most, combination->count - done);
        char *part = data + done * bytes;
        MPI_Request request;
        TRY(MPI_CALL(MPI_Ireduce, team->rank == 0 ? MPI_IN_PLACE : part,
                     team->rank == 0 ? part : NULL, count, scalar_datatype(combination->scalar), op,
                     0, team->all, &request));
        TRY(team_wait(team, 1, &request));
        TRY(team_broadcast(team, team->all, 0, part, count * bytes));
    }
    return PENCIL_OK;
}

pencil_status combine_on_host(const Combination *combination, void *data) {
    if (combination->context->team.size == 1)
        return PENCIL_OK;
    const MPI_Op ops[] = {[PENCIL_SUM] = MPI_SUM,
                          [PENCIL_PROD] = MPI_PROD,
                          [PENCIL_MIN] = MPI_MIN,
                          [PENCIL_MAX] = MPI_MAX};
    if (!is_real_extreme(combination))
        return reduce_and_broadcast(combination, data, ops[combination->op]);
    MPI_Op op;
    TRY(MPI_CALL(MPI_Op_create, combination->op == PENCIL_MIN ? keep_minima : keep_maxima, true,
                 &op));
    pencil_status status = reduce_and_broadcast(combination, data, op);
    MPI_Op_free(&op);
    return status;
}

static pencil_status check_allreduce(pencil_dtype dtype, pencil_reduce_op op, int64_t count) {
    if (!dtype_is_valid(dtype) || scalar_bytes(dtype.scalar) < 4)
        return FAIL_PARAM("dtype", "an allreduce takes scalars of 32 or 64 bits");
    if ((unsigned)op > PENCIL_MAX || (op == PENCIL_PROD && scalar_kind(dtype.scalar) == 'c'))
        return FAIL_PARAM(
            "op", "an allreduce is a sum, a minimum, a maximum, or a product of real numbers");
    if (count < 1 || count > INT64_MAX / PENCIL_MAX_ELEMENT_BYTES)
        return FAIL_PARAM("count", "count must be from 1 to 2^56");
    return PENCIL_OK;
}

pencil_status pencil_allreduce_create(pencil_context *context, pencil_dtype dtype,
                                      pencil_reduce_op op, int64_t count, pencil_allreduce **plan) {
    REQUIRE(context);
    REQUIRE_ON_ALL(context, plan);
    const int64_t shared[] = {dtype.scalar, dtype.lanes, op, count};
    TRY(team_vote_alike(&context->team, check_allreduce(dtype, op, count),
                        fingerprint(0, shared, sizeof shared), "their allreduce"));
    pencil_status status;
    pencil_allreduce *created = team_calloc(&context->team, 1, sizeof *created, &status);
    if (!created)
        return status;
    pencil_dtype lanes = dtype_as_lanes(dtype);
    created->combination = (Combination){context, lanes.scalar, op, count * lanes.lanes};
    created->uses_nccl = combines_with_nccl(&created->combination);
    if (context->device->is_cuda && !created->uses_nccl && context->team.size > 1)
        status = pool_acquire(&context->pool, BUFFER_PINNED, count * dtype_bytes(dtype),
                              "an allreduce", &created->pinned);
    if (status == PENCIL_OK)
        *plan = created;
    else
        free(created);
    return status;
}

static pencil_status run_through_host(const pencil_allreduce *plan, void *data, Stream stream) {
    pencil_context *context = plan->combination.context;
    const Allocation *pinned = &plan->pinned->allocation;
    Outcome outcome = {0};
    outcome_note(&outcome,
                 DEVICE_CALL(context, copy_bytes, stream, pinned->data, data, pinned->bytes));
    outcome_note(&outcome, DEVICE_CALL(context, synchronize, stream));
    outcome_note(&outcome, combine_on_host(&plan->combination, pinned->data));
    outcome_note(&outcome,
                 DEVICE_CALL(context, copy_bytes, stream, data, pinned->data, pinned->bytes));
    return outcome_status(&outcome);
}

pencil_status pencil_allreduce_run(pencil_allreduce *plan, void *data, pencil_stream stream) {
    REQUIRE(plan);
    pencil_context *context = plan->combination.context;
    Stream entered = NULL;
    TRY(team_vote(&context->team,
                  data ? queue_enter(&context->queue, stream, &entered)
                       : FAIL_PARAM("data", "data is NULL"),
                  NULL));
    pencil_status status;
    if (plan->uses_nccl)
        status = combine_on_device(&plan->combination, data, entered,
                                   queue_blocks(&context->queue, stream));
    else
        status = plan->pinned ? run_through_host(plan, data, entered)
                              : combine_on_host(&plan->combination, data);
    return team_vote(&context->team,
                     status == PENCIL_OK ? queue_leave(&context->queue, stream) : status, NULL);
}

void pencil_allreduce_destroy(pencil_allreduce *plan) {
    ON_DEVICE_OF(plan);
    if (plan)
        pool_discard(&plan->combination.context->pool, plan->pinned);
    free(plan);
}
