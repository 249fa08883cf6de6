/* Each rank reduces its pencil on the device into its part of the whole result, which holds the
   identity elsewhere. One allreduce then serves every choice of axes, ranks and empty pencils. */
#include "allreduce.h"
#include "checks.h"
#include "dtype.h"
#include "field.h"
#include "team/clock.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Below this, MPI on the host, where the result is wanted anyway, is quicker than NCCL. */
enum { FEWEST_NCCL_BYTES = 64 << 10 };

typedef struct {
    const pencil_field *field;
    const pencil_reduction *reduction;
    pencil_context *context;
    Cells totals; /* the whole result, on the device */
    int64_t bytes;
    char *values; /* the same on the host */
    Buffer *workspace, *pinned;
    Combination combination;
    bool uses_nccl;
} Reducer;

static pencil_reduce_op combining_op(pencil_reduce_op op) {
    if (op == PENCIL_MEAN || op == PENCIL_NORM2)
        return PENCIL_SUM;
    return op == PENCIL_ABSMAX ? PENCIL_MAX : op;
}

static pencil_status prepare(Reducer *reducer) {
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
    TRY(team_vote(&context->team, queue_settle(&context->queue), NULL));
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

static pencil_status reduce_pencil(const Reducer *reducer) {
    const pencil_reduction *reduction = reducer->reduction;
    Box owned = reducer->field->layout.owned, mine;
    for (int dim = 0; dim < 3; dim++) {
        mine.start[dim] = reduction->keep[dim] ? owned.start[dim] : 0;
        mine.count[dim] = reduction->keep[dim] ? owned.count[dim] : 1;
    }
    if (reduction->per_rank)
        mine.start[0] = reducer->context->team.rank;
    if (volume(mine.count) < volume(reducer->totals.box.count))
        TRY(write_identity(reducer));
    Cells cells = field_cells(reducer->field, owned), part = part_of(&reducer->totals, mine);
    return DEVICE_CALL(reducer->context, reduce, reducer->context->queue.stream, &cells,
                       reduction->op, reduction->keep, &part);
}

static pencil_status copy_totals(const Reducer *reducer, void *to, const void *from) {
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

static void finish_values(const Reducer *reducer) {
    pencil_reduce_op op = reducer->reduction->op;
    double *values = (double *)reducer->values;
    for (int64_t i = 0; i < reducer->combination.count && (op == PENCIL_MEAN || op == PENCIL_NORM2);
         i++)
        values[i] =
            op == PENCIL_NORM2
                ? sqrt(values[i])
                : values[i] / (double)points_reduced(reducer, i / reducer->totals.dtype.lanes);
}

static pencil_status compute(const Reducer *reducer) {
    pencil_context *context = reducer->context;
    int64_t start_ns = now_ns();
    pencil_status status = reduce_pencil(reducer);
    if (reducer->uses_nccl) {
        TRY(team_vote(&context->team, status, NULL));
        status = combine_on_device(&reducer->combination, reducer->totals.data,
                                   context->queue.stream, true);
    }
    TRY(complete(context, status == PENCIL_OK
                              ? copy_totals(reducer, reducer->values, reducer->totals.data)
                              : status));
    status =
        reducer->uses_nccl ? PENCIL_OK : combine_on_host(&reducer->combination, reducer->values);
    finish_values(reducer);
    TRY(context_finish(context, status, start_ns));
    snprintf(context->report.backend, sizeof context->report.backend,
             reducer->uses_nccl ? "nccl" : "mpi");
    return PENCIL_OK;
}

static pencil_status store(const Reducer *reducer, const pencil_field *to) {
    TRY(copy_totals(reducer, reducer->totals.data, reducer->values));
    Cells part = part_of(&reducer->totals, to->layout.owned),
          cells = field_cells(to, to->layout.owned);
    return DEVICE_CALL(reducer->context, convert, reducer->context->queue.stream, &part, &cells);
}

static pencil_status reduce(const pencil_field *field, const pencil_reduction *reduction,
                            void *values, const pencil_field *to) {
    Reducer reducer = {.field = field, .reduction = reduction, .context = field->context};
    pencil_status status = prepare(&reducer);
    if (status == PENCIL_OK)
        status = compute(&reducer);
    if (status == PENCIL_OK && values)
        memcpy(values, reducer.values, reducer.bytes);
    if (status == PENCIL_OK && to)
        status = complete(field->context, store(&reducer, to));
    pool_release(&field->context->pool, reducer.workspace);
    pool_release(&field->context->pool, reducer.pinned);
    return status;
}

pencil_status pencil_reduce(const pencil_field *field, const pencil_reduction *reduction,
                            void *values) {
    REQUIRE(field);
    REQUIRE_ON_ALL(field->context, reduction);
    TRY(team_object(&field->context->team, check_reduction(field->settings.dtype, reduction)));
    return reduce(field, reduction, values, NULL);
}

pencil_status pencil_reduce_into(const pencil_field *field, const pencil_reduction *reduction,
                                 pencil_field *to) {
    REQUIRE(field);
    REQUIRE_ON_ALL(field->context, reduction);
    pencil_description input = field_description(field), result;
    TRY(team_object(&field->context->team, reduce_result(&input, reduction, &result)));
    TRY(team_object(&field->context->team, field_check_result(field, to, &result)));
    TRY(field_make_writable(to));
    TRY(reduce(field, reduction, NULL, to));
    field_take_basis(to, &result);
    return PENCIL_OK;
}
