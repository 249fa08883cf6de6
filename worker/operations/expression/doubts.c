/* Runs a formula's `doubts`; expression/exactness.h says why. The sizes are joined as the operation
   will join the values, so that a sum or a product that passes 2^53 on its way is found too. */
#include "evaluator.h"
#include "operations/allreduce.h"
#include "team/clock.h"

#include <stdlib.h>

static pencil_status refuse(const Formula *formula) {
    bool is_wide = formula->doubted & DOUBT_WIDE, is_mask = formula->doubted & DOUBT_MASK;
    return FAIL_PARAM(
        "expr", "%s%s%s",
        is_wide ? "64-bit integers reach 2^53 here, where an expression's f64 would round them; "
                  "copy and a reduce of the field are exact, and (i / 1) in place of i accepts "
                  "the rounding"
                : "",
        is_wide && is_mask ? ". Or " : "",
        is_mask ? "~ has a u8 value above 1, which is no mask; write (m == 0), or 255 - m" : "");
}

/* Local. `totals` are on the host, and hold the identity of the sink's operation. */
static pencil_status join_sizes(const Evaluator *evaluator, double *totals, int64_t bytes,
                                pencil_stream requested) {
    pencil_context *context = evaluator->context;
    char *on_device = (char *)evaluator->evaluation.sink.to.origin;
    Stream stream;
    TRY(queue_enter(&context->queue, requested, &stream));
    TRY(DEVICE_CALL(context, copy_bytes, stream, on_device, totals, bytes));
    TRY(evaluator_run(evaluator, stream));
    TRY(DEVICE_CALL(context, copy_bytes, stream, totals, on_device, bytes));
    return DEVICE_CALL(context, synchronize, stream);
}

static pencil_status check_totals(Evaluator *evaluator, const Sink *sink, double *totals,
                                  int64_t count, pencil_stream stream) {
    pencil_context *context = evaluator->context;
    for (int64_t i = 0; i < count; i++)
        totals[i] = sink->op == PENCIL_PROD;
    int64_t start_ns;
    TRY(evaluator_prepare(evaluator, &evaluator->formula.doubts, sink, &start_ns));
    TRY(team_vote(&context->team,
                  join_sizes(evaluator, totals, count * (int64_t)sizeof *totals, stream), NULL));
    Combination combination = {context, PENCIL_F64, sink->op, count};
    TRY(team_vote(&context->team, combine_on_host(&combination, totals), NULL));
    evaluator->gathering_ns = now_ns() - start_ns;
    for (int64_t i = 0; i < count; i++)
        if (!(totals[i] < EXACT_INTEGERS))
            return refuse(&evaluator->formula);
    return PENCIL_OK;
}

pencil_status evaluator_check_doubts(Evaluator *evaluator, const pencil_reduction *reduction,
                                     bool as_reals, pencil_stream stream) {
    if (!evaluator->formula.doubted || (as_reals && evaluator->formula.only_reads))
        return PENCIL_OK;
    pencil_context *context = evaluator->context;
    bool accumulates = reduction && evaluator->formula.is_wide &&
                       (reduction->op == PENCIL_SUM || reduction->op == PENCIL_PROD);
    Sink sink = {.kind = SINK_REDUCE, .op = accumulates ? reduction->op : PENCIL_MAX};
    int64_t bytes = sizeof(double);
    for (int dim = 0; accumulates && dim < 3; dim++) {
        sink.keep[dim] = reduction->keep[dim];
        sink.to.stride[dim] = sink.keep[dim] ? bytes : 0;
        bytes *= sink.keep[dim] ? evaluator->walked.grid.gdims[dim] : 1;
    }
    Buffer *workspace = NULL;
    TRY(pool_acquire_workspace(&context->pool, BUFFER_DEVICE, bytes, &workspace));
    sink.to.origin = (uintptr_t)workspace->allocation.data;
    double *totals = malloc(bytes);
    pencil_status status = team_vote(
        &context->team, totals ? PENCIL_OK : FAIL_NO_MEMORY("an expression", bytes, -1), NULL);
    if (status == PENCIL_OK && totals)
        status = check_totals(evaluator, &sink, totals, bytes / (int64_t)sizeof *totals, stream);
    free(totals);
    pool_release(&context->pool, workspace);
    return status;
}
