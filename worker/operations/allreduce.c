#include "elements/dtype.h"
#include "script/call.h"
#include "script/totals.h"

#include <stdlib.h>

struct pencil_allreduce {
    pencil_context *context;
    Totals totals;
    uint64_t fingerprint;
};

typedef struct {
    const pencil_allreduce *plan;
    void *data;
} Allreduce;

/* What a script keeps of it. */
typedef struct {
    Totals totals;
    Operand *memory;
} Combining;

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
    TRY(team_vote_alike(&context->team, check_allreduce(dtype, op, count), FINGERPRINT(0, shared),
                        "the type, the operation and the count"));
    pencil_status status;
    pencil_allreduce *created = team_calloc(&context->team, 1, sizeof *created, &status);
    if (!created)
        return status;
    pencil_dtype lanes = dtype_as_lanes(dtype);
    *created = (pencil_allreduce){
        context,
        {.scalar = lanes.scalar, .op = op, .count = count * lanes.lanes, .are_callers = true},
        FINGERPRINT(0, shared)};
    *plan = created;
    return PENCIL_OK;
}

static pencil_status combine(const void *state, Execution *run) {
    const Combining *combining = state;
    combining->memory->data = ((const Allreduce *)run->arguments)->data;
    totals_combine_on_device(&combining->totals, run);
    return PENCIL_OK;
}

static pencil_status write_allreduce(Script *script, void *arguments) {
    Combining combining = {.totals = ((const Allreduce *)arguments)->plan->totals}, *kept;
    TRY(script_keep(script, NULL, sizeof(Operand), NULL, &combining.memory));
    combining.totals.on_device = combining.memory;
    TRY(totals_reserve(script, &combining.totals));
    TRY(SCRIPT_KEEP(script, combining, &kept));
    return script_meeting(script, combine, kept);
}

pencil_status pencil_allreduce_run(pencil_allreduce *plan, void *data, pencil_stream stream) {
    REQUIRE(plan);
    REQUIRE_ON_ALL(plan->context, data);
    return perform(&(Call){.name = "allreduce",
                           .context = plan->context,
                           .settings = plan->fingerprint,
                           .write = write_allreduce,
                           .arguments = &(Allreduce){plan, data},
                           .stream = stream});
}

void pencil_allreduce_destroy(pencil_allreduce *plan) {
    ON_DEVICE_OF(plan);
    free(plan);
}
