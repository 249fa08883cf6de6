#include "reducer.h"

#include "elements/dtype.h"
#include "operations/reduce.h"
#include "team/clock.h"

#include <math.h>
#include <stdio.h>

/* Below this, MPI on the host, where the result is wanted anyway, is quicker than NCCL. */
enum { FEWEST_NCCL_BYTES = 64 << 10 };

static pencil_reduce_op combining_op(pencil_reduce_op op) {
    if (op == PENCIL_MEAN || op == PENCIL_NORM2)
        return PENCIL_SUM;
    return op == PENCIL_ABSMAX ? PENCIL_MAX : op;
}

pencil_status reducer_prepare(Reducer *reducer, bool returns_values) {
    pencil_context *context = reducer->context;
    const pencil_field *field = reducer->field;
    Cells *totals = &reducer->totals;
    totals->dtype = dtype_as_lanes(dtype_reduced(field->settings.dtype, reducer->reduction->op));
    reduction_shape(&field->grid, reducer->reduction, totals->box.count);
    reducer->bytes = dtype_bytes(totals->dtype);
    for (int dim = 0; dim < 3; dim++) {
        totals->stride[dim] = reducer->bytes;
        if (__builtin_mul_overflow(reducer->bytes, totals->box.count[dim], &reducer->bytes))
            return FAIL_PARAM("axes",
                              "the result would take more than 2^63 bytes; reduce more axes");
    }
    /* Ranks may differ in whether they want the values, and must still take the same way. */
    Ballot any_returns_values = {{returns_values}};
    TRY(team_vote(&context->team, queue_settle(&context->queue), &any_returns_values));
    TRY(pool_acquire_workspace(&context->pool, BUFFER_DEVICE, reducer->bytes, &reducer->workspace));
    reducer->values = totals->data = reducer->workspace->allocation.data;
    if (context->device->is_cuda) {
        TRY(pool_acquire_workspace(&context->pool, BUFFER_PINNED, reducer->bytes,
                                   &reducer->pinned));
        reducer->values = reducer->pinned->allocation.data;
    }
    reducer->combination = (Combination){context, totals->dtype.scalar,
                                         combining_op(reducer->reduction->op), reducer->bytes / 8};
    reducer->uses_nccl =
        reducer->bytes >= FEWEST_NCCL_BYTES && combines_with_nccl(&reducer->combination);
    reducer->stays_on_gpu = context->device->is_cuda && !any_returns_values.word[0] &&
                            !reducer->reduction->per_rank &&
                            (context->team.size == 1 || reducer->uses_nccl);
    return PENCIL_OK;
}

static Cells part_of(const Cells *whole, Box box) {
    Cells part = *whole;
    part.box = box;
    for (int dim = 0; dim < 3 && volume(box.count) > 0; dim++)
        part.data += box.start[dim] * whole->stride[dim];
    return part;
}

/* Reducing no cells at all writes the identity. */
static pencil_status write_identity(const Reducer *reducer) {
    Cells nothing = field_cells(reducer->field, (Box){0});
    bool keep[3];
    for (int dim = 0; dim < 3; dim++) {
        keep[dim] = reducer->totals.box.count[dim] > 1;
        nothing.box.count[dim] = keep[dim] ? reducer->totals.box.count[dim] : 0;
    }
    return DEVICE_CALL(reducer->context, reduce, reducer->context->queue.stream, &nothing,
                       reducer->reduction->op, keep, &reducer->totals);
}

/* The totals to which this rank contributes. */
static Box own_totals(const Reducer *reducer) {
    const pencil_reduction *reduction = reducer->reduction;
    Box owned = reducer->field->layout.owned, mine;
    for (int dim = 0; dim < 3; dim++) {
        mine.start[dim] = reduction->keep[dim] ? owned.start[dim] : 0;
        mine.count[dim] = reduction->keep[dim] ? owned.count[dim] : 1;
    }
    if (reduction->per_rank)
        mine.start[0] = reducer->context->team.rank;
    return mine;
}

static pencil_status prepare_evaluator(const Reducer *reducer, int64_t *start_ns) {
    Cells part = part_of(&reducer->totals, own_totals(reducer));
    Sink sink = {.kind = SINK_REDUCE, .op = reducer->reduction->op, .scale = reducer->scale};
    for (int dim = 0; dim < 3; dim++) {
        sink.keep[dim] = reducer->reduction->keep[dim];
        part.stride[dim] *= sink.keep[dim];
    }
    sink.to = view_at(part.data, part.box.start, part.stride);
    return evaluator_prepare(reducer->evaluator, &reducer->evaluator->formula.program, &sink,
                             start_ns);
}

static pencil_status reduce_pencil(const Reducer *reducer) {
    const pencil_reduction *reduction = reducer->reduction;
    Box owned = reducer->field->layout.owned, mine = own_totals(reducer);
    if (reducer->evaluator) {
        TRY(write_identity(reducer));
        return evaluator_run(reducer->evaluator, reducer->context->queue.stream);
    }
    if (volume(mine.count) < volume(reducer->totals.box.count))
        TRY(write_identity(reducer));
    Cells cells = field_cells(reducer->field, owned), part = part_of(&reducer->totals, mine);
    return DEVICE_CALL(reducer->context, reduce, reducer->context->queue.stream, &cells,
                       reduction->op, reduction->keep, &part);
}

pencil_status reducer_copy(const Reducer *reducer, void *to, const void *from) {
    return to == from ? PENCIL_OK
                      : DEVICE_CALL(reducer->context, copy_bytes, reducer->context->queue.stream,
                                    to, from, reducer->bytes);
}

static int64_t points_reduced(const Reducer *reducer, int64_t element) {
    const pencil_field *field = reducer->field;
    if (reducer->reduction->per_rank)
        return volume(field_layout(&field->grid, &field->settings, (int)element).owned.count);
    return volume(field->grid.gdims) / volume(reducer->totals.box.count);
}

static bool needs_finishing(const Reducer *reducer) {
    return reducer->reduction->op == PENCIL_MEAN || reducer->reduction->op == PENCIL_NORM2;
}

static void finish_values(const Reducer *reducer) {
    double *values = (double *)reducer->values;
    int64_t count = reducer->combination.count;
    int64_t alike = reducer->reduction->per_rank ? reducer->totals.dtype.lanes : count;
    for (int64_t first = 0; first < count; first += alike) {
        double points = (double)points_reduced(reducer, first / alike);
        for (int64_t i = first; i < first + alike; i++)
            values[i] =
                reducer->reduction->op == PENCIL_NORM2 ? sqrt(values[i]) : values[i] / points;
    }
}

/* Both collective. `queued` is the status of the work so far. */
static pencil_status finish_on_host(const Reducer *reducer, pencil_status queued,
                                    int64_t start_ns) {
    TRY(complete(reducer->context,
                 queued == PENCIL_OK ? reducer_copy(reducer, reducer->values, reducer->totals.data)
                                     : queued));
    pencil_status status =
        reducer->uses_nccl ? PENCIL_OK : combine_on_host(&reducer->combination, reducer->values);
    if (needs_finishing(reducer))
        finish_values(reducer);
    return context_finish(reducer->context, status, start_ns);
}

/* Of `values`, this sets only the first byte, to whether any norm is extreme. */
static pencil_status finish_on_gpu(const Reducer *reducer, pencil_status queued, int64_t start_ns) {
    pencil_context *context = reducer->context;
    if (queued == PENCIL_OK && needs_finishing(reducer))
        queued = DEVICE_CALL(context, finish_totals, context->queue.stream,
                             (double *)reducer->totals.data, reducer->combination.count,
                             reducer->reduction->op, points_reduced(reducer, 0),
                             (bool *)reducer->values);
    return complete_timed(context, queued, start_ns);
}

pencil_status reducer_compute(const Reducer *reducer) {
    pencil_context *context = reducer->context;
    int64_t start_ns = now_ns();
    if (reducer->evaluator)
        TRY(prepare_evaluator(reducer, &start_ns));
    pencil_status status = reduce_pencil(reducer);
    if (reducer->uses_nccl) {
        TRY(team_vote(&context->team, status, NULL));
        status = combine_on_device(&reducer->combination, reducer->totals.data,
                                   context->queue.stream, true);
    }
    TRY((reducer->stays_on_gpu ? finish_on_gpu : finish_on_host)(reducer, status, start_ns));
    snprintf(context->report.backend, sizeof context->report.backend,
             reducer->uses_nccl ? "nccl" : "mpi");
    return PENCIL_OK;
}

pencil_status reducer_store(const Reducer *reducer, const pencil_field *to) {
    if (!reducer->stays_on_gpu)
        TRY(reducer_copy(reducer, reducer->totals.data, reducer->values));
    Cells part = part_of(&reducer->totals, to->layout.owned),
          cells = field_cells(to, to->layout.owned);
    return DEVICE_CALL(reducer->context, convert, reducer->context->queue.stream, &part, &cells);
}
