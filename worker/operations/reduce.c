/* Each rank reduces its pencil on the device into its part of the whole result, which holds the
   identity elsewhere. One allreduce then serves every choice of axes, ranks and empty pencils. */
#include "allreduce.h"
#include "checks.h"
#include "dtype.h"
#include "expression/evaluator.h"
#include "team/clock.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Below this, MPI on the host, where the result is wanted anyway, is quicker than NCCL. */
enum { FEWEST_NCCL_BYTES = 64 << 10 };

typedef struct {
    const pencil_field *field; /* with an evaluator, perhaps only an outline */
    Evaluator *evaluator;      /* gives the values in its place; may be NULL */
    double scale;              /* of those values, in a norm */
    const pencil_reduction *reduction;
    pencil_context *context;
    Cells totals; /* the whole result, on the device */
    int64_t bytes;
    char *values; /* the same on the host */
    Buffer *workspace, *pinned;
    Combination combination;
    bool uses_nccl;
    bool stays_on_gpu; /* neither the caller nor MPI needs `values` */
} Reducer;

static pencil_reduce_op combining_op(pencil_reduce_op op) {
    if (op == PENCIL_MEAN || op == PENCIL_NORM2)
        return PENCIL_SUM;
    return op == PENCIL_ABSMAX ? PENCIL_MAX : op;
}

static pencil_status prepare(Reducer *reducer, bool returns_values) {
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
    reducer->stays_on_gpu = context->device->is_cuda && !returns_values &&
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
    TRY(complete(reducer->context, queued == PENCIL_OK
                                       ? copy_totals(reducer, reducer->values, reducer->totals.data)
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

static pencil_status compute(const Reducer *reducer) {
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

/* Squares of f64 overflow from 2^512 on, and lose digits below 2^-511. Where a norm shows that this
   may have happened, it is taken again of the values times a power of two, which is exact. */
static const double NORM_SCALES[] = {0x1p-600, 0x1p600};

static bool needs_scale(double norm, double scale) {
    return scale < 1 ? isinf(norm) : norm < SMALLEST_SOUND_NORM;
}

/* Zeros and infinities are far more common than such values, and their greatest magnitude tells
   them apart. */
static pencil_status find_unsound_norms(Reducer reducer, const double *norms, bool needed[2]) {
    pencil_reduction reduction = *reducer.reduction;
    reduction.op = PENCIL_ABSMAX;
    reducer.reduction = &reduction;
    reducer.combination.op = PENCIL_MAX;
    reducer.uses_nccl = false;
    TRY(compute(&reducer));
    const double *greatest = (double *)reducer.values;
    for (int64_t i = 0; i < reducer.combination.count; i++)
        for (int j = 0; j < 2; j++)
            needed[j] |=
                needs_scale(norms[i], NORM_SCALES[j]) && greatest[i] > 0 && isfinite(greatest[i]);
    return PENCIL_OK;
}

static pencil_status retake_norms(Reducer reducer, double *norms, double *ms) {
    pencil_context *context = reducer.context;
    bool needed[2] = {false, false};
    TRY(find_unsound_norms(reducer, norms, needed));
    *ms += context->report.ms;
    Evaluator lanes = {0};
    pencil_status status = PENCIL_OK;
    if (!reducer.evaluator && (needed[0] || needed[1])) {
        reducer.evaluator = &lanes;
        status = team_object(&context->team, evaluator_of_lanes(&lanes, reducer.field));
        if (status == PENCIL_OK)
            status = evaluator_gather(&lanes, NULL, SINK_REDUCE, PENCIL_BLOCKING);
    }
    for (int j = 0; j < 2 && status == PENCIL_OK; j++) {
        if (!needed[j])
            continue;
        reducer.scale = NORM_SCALES[j];
        status = compute(&reducer);
        *ms += context->report.ms;
        for (int64_t i = 0; i < reducer.combination.count; i++)
            if (needs_scale(norms[i], reducer.scale))
                norms[i] = ((double *)reducer.values)[i] / reducer.scale;
    }
    evaluator_close(&lanes);
    return status;
}

/* Collective. Every rank has the same values, and so decides alike. */
static pencil_status mend_norms(Reducer *reducer) {
    pencil_context *context = reducer->context;
    if (reducer->stays_on_gpu) {
        if (!*(bool *)reducer->values)
            return PENCIL_OK;
        reducer->stays_on_gpu = false;
        TRY(complete(context, copy_totals(reducer, reducer->values, reducer->totals.data)));
    }
    bool is_suspect = false;
    for (int64_t i = 0; i < reducer->combination.count; i++)
        for (int j = 0; j < 2; j++)
            is_suspect |= needs_scale(((double *)reducer->values)[i], NORM_SCALES[j]);
    if (!is_suspect)
        return PENCIL_OK;
    pencil_status status;
    double *norms = team_calloc(&context->team, reducer->bytes, 1, &status);
    if (!norms)
        return status;
    pencil_report report = context->report;
    memcpy(norms, reducer->values, reducer->bytes);
    status = retake_norms(*reducer, norms, &report.ms);
    memcpy(reducer->values, norms, reducer->bytes);
    free(norms);
    context->report = report;
    return status;
}

static bool is_norm_of_doubles(const Reducer *reducer) {
    return reducer->reduction->op == PENCIL_NORM2 &&
           dtype_as_lanes(reducer->field->settings.dtype).scalar == PENCIL_F64;
}

static pencil_status store(const Reducer *reducer, const pencil_field *to) {
    if (!reducer->stays_on_gpu)
        TRY(copy_totals(reducer, reducer->totals.data, reducer->values));
    Cells part = part_of(&reducer->totals, to->layout.owned),
          cells = field_cells(to, to->layout.owned);
    return DEVICE_CALL(reducer->context, convert, reducer->context->queue.stream, &part, &cells);
}

static pencil_status reduce(const pencil_field *field, Evaluator *evaluator,
                            const pencil_reduction *reduction, void *values,
                            const pencil_field *to) {
    Reducer reducer = {.field = field,
                       .evaluator = evaluator,
                       .scale = 1,
                       .reduction = reduction,
                       .context = field->context};
    pencil_status status = prepare(&reducer, values != NULL);
    if (status == PENCIL_OK)
        status = compute(&reducer);
    if (status == PENCIL_OK && is_norm_of_doubles(&reducer))
        status = mend_norms(&reducer);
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
    return reduce(field, NULL, reduction, values, NULL);
}

pencil_status pencil_reduce_into(const pencil_field *field, const pencil_reduction *reduction,
                                 pencil_field *to) {
    REQUIRE(field);
    REQUIRE_ON_ALL(field->context, reduction);
    pencil_description input = field_description(field), result;
    TRY(team_object(&field->context->team, reduce_result(&input, reduction, &result)));
    TRY(team_object(&field->context->team, field_check_result(field, to, &result)));
    TRY(field_make_writable(to));
    TRY(reduce(field, NULL, reduction, NULL, to));
    field_take_basis(to, &result);
    return PENCIL_OK;
}

static pencil_status check_expression(Evaluator *evaluator, pencil_context *context,
                                      const pencil_expression *expression,
                                      const pencil_reduction *reduction, const pencil_field *to,
                                      pencil_description *result) {
    const FormulaText text = {expression->text, "expr", "expr"};
    pencil_description values;
    TRY(evaluator_compile(evaluator, context, expression, &text, 1, false, NULL, &values));
    TRY(reduce_result(&values, reduction, result));
    return to ? field_check_result(&evaluator->walked, to, result) : PENCIL_OK;
}

static pencil_status reduce_expression(pencil_context *context, const pencil_expression *expression,
                                       const pencil_reduction *reduction, void *values,
                                       pencil_field *to) {
    REQUIRE_ON_ALL(context, expression);
    REQUIRE_ON_ALL(context, reduction);
    const bool *keep = reduction->keep;
    const int purpose[] = {reduction->op, keep[0], keep[1], keep[2], reduction->per_rank};
    Evaluator evaluator;
    pencil_description result;
    pencil_status status =
        team_vote(&context->team,
                  check_expression(&evaluator, context, expression, reduction, to, &result), NULL);
    if (status == PENCIL_OK && to)
        status = field_make_writable(to);
    if (status == PENCIL_OK)
        status = evaluator_gather(&evaluator, NULL, fingerprint(0, purpose, sizeof purpose),
                                  PENCIL_BLOCKING);
    if (status == PENCIL_OK)
        status = reduce(&evaluator.walked, &evaluator, reduction, values, to);
    if (status == PENCIL_OK && to)
        field_take_basis(to, &result);
    evaluator_close(&evaluator);
    return status;
}

pencil_status pencil_reduce_expression(pencil_context *context, const pencil_expression *expression,
                                       const pencil_reduction *reduction, void *values) {
    REQUIRE(context);
    return reduce_expression(context, expression, reduction, values, NULL);
}

pencil_status pencil_reduce_expression_into(const pencil_expression *expression,
                                            const pencil_reduction *reduction, pencil_field *to) {
    REQUIRE(to);
    return reduce_expression(to->context, expression, reduction, NULL, to);
}
