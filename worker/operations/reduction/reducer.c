#include "reducer.h"

#include "elements/dtype.h"

#include <math.h>

pencil_status reducer_open(Script *script, const Reduce *reduce, Reducer *reducer) {
    *reducer = (Reducer){.field = script->inputs[0], .reduction = reduce->reduction, .scale = 1};
    return reduce->is_expression ? SCRIPT_KEEP(script, reduce->evaluator.walked, &reducer->field)
                                 : PENCIL_OK;
}

pencil_status reducer_prepare(Script *script, const Reduce *reduce, const Cells *totals,
                              int64_t list_stride, Reducer *reducer) {
    const Evaluator *evaluator = &reduce->evaluator;
    const pencil_reduction *reduction = &reduce->reduction;
    if (!reduce->is_expression)
        return PENCIL_OK;
    const Gathered *gathered;
    TRY(script_gather(script, evaluator, false, &gathered));
    TRY(script_check_doubts(script, evaluator, gathered, reduction,
                            needs_finishing(reduction->op)));
    Sink sink = {.kind = SINK_REDUCE,
                 .dtype = totals->dtype,
                 .list_stride = list_stride,
                 .op = reduction->op};
    int64_t stride[3];
    for (int dim = 0; dim < 3; dim++) {
        sink.keep[dim] = reduction->keep[dim];
        stride[dim] = sink.keep[dim] ? totals->stride[dim] : 0;
    }
    sink.to = view_from(reducer->field->layout.owned.start, stride);
    return pass_prepare(script, gathered, &evaluator->formula.program, sink, &reducer->pass);
}

/* Reducing no cells at all writes the identity. */
pencil_status reducer_clear(const Reducer *reducer, char *totals, int64_t count,
                            const Execution *run) {
    pencil_reduce_op op = reducer->reduction.op;
    pencil_dtype lane = {dtype_as_lanes(reducer->field->settings.dtype).scalar, 1};
    Cells nothing = {.box.count = {count}, .stride = {scalar_bytes(lane.scalar)}, .dtype = lane};
    Cells all = {
        .box.count = {count, 1, 1}, .stride = {sizeof(double)}, .dtype = dtype_reduced(lane, op)};
    all.data = totals;
    return DEVICE_CALL(run->context, reduce, run->stream, &nothing, op, 1, (bool[3]){true}, &all);
}

pencil_status reducer_run(const Reducer *reducer, const Cells *totals, const Execution *run) {
    if (reducer->pass) {
        reducer->pass->evaluation.sink.scale = reducer->scale;
        return pass_run(reducer->pass, &formula_of(run)->program, totals->data, run);
    }
    Cells cells = field_cells(reducer->field, reducer->field->layout.owned);
    return DEVICE_CALL(run->context, reduce, run->stream, &cells, reducer->reduction.op,
                       reducer->scale, reducer->reduction.keep, totals);
}

pencil_reduce_op combining_op(pencil_reduce_op op) {
    if (op == PENCIL_MEAN || op == PENCIL_NORM2)
        return PENCIL_SUM;
    return op == PENCIL_ABSMAX ? PENCIL_MAX : op;
}

bool needs_finishing(pencil_reduce_op op) {
    return op == PENCIL_MEAN || op == PENCIL_NORM2;
}

void finish_totals(pencil_reduce_op op, double *totals, int64_t count, int64_t terms) {
    for (int64_t i = 0; i < count; i++)
        totals[i] = op == PENCIL_NORM2 ? sqrt(totals[i]) : totals[i] / (double)terms;
}

bool may_need_scale(const Reducer *reducer) {
    return reducer->reduction.op == PENCIL_NORM2 &&
           dtype_as_lanes(reducer->field->settings.dtype).scalar == PENCIL_F64;
}
