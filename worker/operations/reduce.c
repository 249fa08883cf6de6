/* Each rank reduces its pencil on the device into its part of the whole result, which holds the
   identity elsewhere. Combining the totals then serves every choice of axes, ranks and empty
   pencils. */
#include "operations/reduce.h"
#include "elements/dtype.h"
#include "expression/evaluator.h"
#include "script/totals.h"

#include <math.h>
#include <string.h>

/* Squares of f64 overflow from 2^512 on, and lose digits below 2^-511. Where a norm shows that this
   may have happened, it is taken again of the values times a power of two, which is exact. */
static const double NORM_SCALES[] = {0x1p-600, 0x1p600};

typedef struct {
    Evaluator evaluator; /* unused for a field */
    bool is_expression;
    pencil_reduction reduction;
    void *values;
} Reduce;

typedef struct {
    const pencil_field *field; /* for an expression, only an outline */
    const pencil_field *to;    /* or NULL */
    Pass *pass;                /* gives the values in the field's place; or NULL */
    pencil_reduction reduction;
    Cells shape; /* of the whole result, without its address */
    Totals totals;
    const Operand *norms; /* on the host: where the first norms wait while others are taken */
    double scale;
} Reducer;

static Cells part_of(const Reducer *reducer, Box box) {
    Cells part = reducer->shape;
    part.box = box;
    part.data = reducer->totals.on_device->data;
    for (int dim = 0; dim < 3 && volume(box.count) > 0; dim++)
        part.data += box.start[dim] * part.stride[dim];
    return part;
}

/* The totals to which this rank contributes. */
static Box own_totals(const Reducer *reducer) {
    const pencil_reduction *reduction = &reducer->reduction;
    Box owned = reducer->field->layout.owned, mine;
    for (int dim = 0; dim < 3; dim++) {
        mine.start[dim] = reduction->keep[dim] ? owned.start[dim] : 0;
        mine.count[dim] = reduction->keep[dim] ? owned.count[dim] : 1;
    }
    if (reduction->per_rank)
        mine.start[0] = reducer->field->context->team.rank;
    return mine;
}

/* Reducing no cells at all writes the identity. */
static pencil_status write_identity(const Reducer *reducer, const Execution *run) {
    Cells nothing = field_cells(reducer->field, (Box){0}),
          all = part_of(reducer, reducer->shape.box);
    bool keep[3];
    for (int dim = 0; dim < 3; dim++) {
        keep[dim] = all.box.count[dim] > 1;
        nothing.box.count[dim] = keep[dim] ? all.box.count[dim] : 0;
    }
    return DEVICE_CALL(run->context, reduce, run->stream, &nothing, reducer->reduction.op, 1, keep,
                       &all);
}

static pencil_status reduce_pencil(const void *state, Execution *run) {
    const Reducer *reducer = state;
    Cells mine = part_of(reducer, own_totals(reducer));
    if (reducer->pass || volume(mine.box.count) < volume(reducer->shape.box.count))
        TRY(write_identity(reducer, run));
    if (reducer->pass) {
        reducer->pass->evaluation.sink.scale = reducer->scale;
        return pass_run(reducer->pass, &formula_of(run)->program, mine.data, run);
    }
    Cells cells = field_cells(reducer->field, reducer->field->layout.owned);
    return DEVICE_CALL(run->context, reduce, run->stream, &cells, reducer->reduction.op,
                       reducer->scale, reducer->reduction.keep, &mine);
}

static int64_t points_reduced(const Reducer *reducer, int64_t element) {
    const pencil_field *field = reducer->field;
    if (reducer->reduction.per_rank)
        return volume(field_layout(&field->grid, &field->settings, (int)element).owned.count);
    return volume(field->grid.gdims) / volume(reducer->shape.box.count);
}

static bool needs_finishing(const Reducer *reducer) {
    return reducer->reduction.op == PENCIL_MEAN || reducer->reduction.op == PENCIL_NORM2;
}

static void finish_on_host(const Reducer *reducer, Execution *run) {
    totals_combine_to_host(&reducer->totals, run);
    double *values = (double *)reducer->totals.on_host->data;
    int64_t count = needs_finishing(reducer) ? reducer->totals.count : 0;
    int64_t alike = reducer->reduction.per_rank ? reducer->shape.dtype.lanes : count;
    for (int64_t first = 0; first < count; first += alike) {
        double points = (double)points_reduced(reducer, first / alike);
        for (int64_t i = first; i < first + alike; i++)
            values[i] =
                reducer->reduction.op == PENCIL_NORM2 ? sqrt(values[i]) : values[i] / points;
    }
}

/* False if some norm is extreme, which only the host can mend. */
static bool finish_on_gpu(const Reducer *reducer, Execution *run) {
    const Totals *totals = &reducer->totals;
    bool *is_extreme = (bool *)totals->on_host->data;
    totals_combine_on_device(totals, run);
    if (!needs_finishing(reducer))
        return true;
    outcome_note(&run->outcome,
                 DEVICE_CALL(run->context, finish_totals, run->stream,
                             (double *)totals->on_device->data, totals->count,
                             reducer->reduction.op, points_reduced(reducer, 0), is_extreme));
    if (!totals->steers)
        return true;
    outcome_note(&run->outcome, DEVICE_CALL(run->context, synchronize, run->stream));
    return !*is_extreme;
}

static bool needs_scale(double norm, double scale) {
    return scale < 1 ? isinf(norm) : norm < SMALLEST_SOUND_NORM;
}

/* Every rank has the same norms, and so decides alike. */
static void mend_norms(Reducer scaled, Execution *run) {
    int64_t count = scaled.totals.count;
    double *latest = (double *)scaled.totals.on_host->data, *norms = (double *)scaled.norms->data;
    memcpy(norms, latest, count * sizeof *norms);
    for (int j = 0; j < 2; j++) {
        scaled.scale = NORM_SCALES[j];
        bool is_needed = false;
        for (int64_t i = 0; i < count; i++)
            is_needed |= needs_scale(norms[i], scaled.scale);
        if (!is_needed)
            continue;
        execute_locally(reduce_pencil, &scaled, run);
        finish_on_host(&scaled, run);
        for (int64_t i = 0; i < count; i++)
            if (needs_scale(norms[i], scaled.scale))
                norms[i] = latest[i] / scaled.scale;
    }
    memcpy(latest, norms, count * sizeof *norms);
}

static pencil_status combine(const void *state, Execution *run) {
    const Reducer *reducer = state;
    const Totals *totals = &reducer->totals;
    if (reducer->to && !reducer->reduction.per_rank && totals_stay_on_gpu(totals)) {
        if (finish_on_gpu(reducer, run))
            return PENCIL_OK;
        execute_locally(reduce_pencil, reducer, run);
    }
    finish_on_host(reducer, run);
    if (totals->steers)
        mend_norms(*reducer, run);
    return reducer->to ? totals_upload(totals, run) : PENCIL_OK;
}

static pencil_status hand_over(const void *state, Execution *run) {
    const Reducer *reducer = state;
    const Operand *values = reducer->totals.on_host;
    void *wanted = ((const Reduce *)run->arguments)->values;
    if (wanted)
        memcpy(wanted, values->data, values->bytes);
    if (!reducer->to)
        return PENCIL_OK;
    Box owned = reducer->to->layout.owned;
    Cells part = part_of(reducer, owned), cells = field_cells(reducer->to, owned);
    return DEVICE_CALL(run->context, convert, run->stream, &part, &cells);
}

static pencil_reduce_op combining_op(pencil_reduce_op op) {
    if (op == PENCIL_MEAN || op == PENCIL_NORM2)
        return PENCIL_SUM;
    return op == PENCIL_ABSMAX ? PENCIL_MAX : op;
}

static pencil_status reserve_totals(Script *script, Reducer *reducer) {
    pencil_dtype dtype = reducer->field->settings.dtype;
    pencil_reduce_op op = reducer->reduction.op;
    Cells *shape = &reducer->shape;
    shape->dtype = dtype_as_lanes(dtype_reduced(dtype, op));
    reduction_shape(&reducer->field->grid, &reducer->reduction, shape->box.count);
    int64_t bytes = dtype_bytes(shape->dtype);
    for (int dim = 0; dim < 3; dim++) {
        shape->stride[dim] = bytes;
        if (__builtin_mul_overflow(bytes, shape->box.count[dim], &bytes))
            return FAIL_PARAM("axes",
                              "the result would take more than 2^63 bytes; reduce more axes");
    }
    reducer->totals =
        (Totals){.scalar = shape->dtype.scalar,
                 .op = combining_op(op),
                 .count = bytes / scalar_bytes(shape->dtype.scalar),
                 .steers = op == PENCIL_NORM2 && dtype_as_lanes(dtype).scalar == PENCIL_F64};
    TRY(totals_reserve(script, &reducer->totals));
    Workspace on_host = script->context->device->is_cuda ? WORKSPACE_PINNED_ROOM : WORKSPACE_ROOM;
    return script_room(script, on_host, reducer->totals.steers ? bytes : 0, &reducer->norms);
}

static pencil_status prepare_expression(Script *script, const Evaluator *evaluator,
                                        Reducer *reducer) {
    const pencil_reduction *reduction = &reducer->reduction;
    const Gathered *gathered;
    TRY(script_gather(script, evaluator, false, &gathered));
    TRY(script_check_doubts(script, evaluator, gathered, reduction, needs_finishing(reducer)));
    Sink sink = {.kind = SINK_REDUCE, .op = reduction->op};
    int64_t stride[3];
    for (int dim = 0; dim < 3; dim++) {
        sink.keep[dim] = reduction->keep[dim];
        stride[dim] = sink.keep[dim] ? reducer->shape.stride[dim] : 0;
    }
    sink.to = view_from(own_totals(reducer).start, stride);
    return pass_prepare(script, gathered, &evaluator->formula.program, sink, &reducer->pass);
}

static pencil_status write_reduce(Script *script, void *arguments) {
    const Reduce *reduce = arguments;
    Reducer blank = {.field = script->inputs[0],
                     .to = script->out,
                     .reduction = reduce->reduction,
                     .scale = 1},
            *reducer;
    TRY(SCRIPT_KEEP(script, blank, &reducer));
    if (reduce->is_expression)
        TRY(SCRIPT_KEEP(script, reduce->evaluator.walked, &reducer->field));
    TRY(reserve_totals(script, reducer));
    if (reduce->is_expression)
        TRY(prepare_expression(script, &reduce->evaluator, reducer));
    TRY(script_work(script, reduce_pencil, reducer, NULL, NULL));
    TRY(script_meeting(script, combine, reducer));
    return script_work(script, hand_over, reducer, NULL, NULL);
}

static Call reduce_call(pencil_context *context, Reduce *reduce, pencil_field *to,
                        const pencil_description *result) {
    const pencil_reduction *asked = &reduce->reduction;
    const int settings[] = {asked->op,      asked->keep[0],  asked->keep[1],
                            asked->keep[2], asked->per_rank, to != NULL};
    return (Call){.name = reduce->is_expression ? "reduce expression" : "reduce",
                  .context = context,
                  .out = to,
                  .result = result,
                  .settings = FINGERPRINT(0, settings),
                  .write = write_reduce,
                  .arguments = reduce,
                  .stream = PENCIL_BLOCKING};
}

static pencil_status check_field(const pencil_field *field, const pencil_reduction *reduction,
                                 const pencil_field *to, pencil_description *result) {
    pencil_description input = field_description(field);
    TRY(reduce_result(&input, reduction, result));
    return to ? field_check_result(field, to, result) : PENCIL_OK;
}

static pencil_status reduce_field(const pencil_field *field, const pencil_reduction *reduction,
                                  void *values, pencil_field *to) {
    REQUIRE_ON_ALL(field->context, reduction);
    pencil_description result;
    TRY(team_object(&field->context->team, check_field(field, reduction, to, &result)));
    Reduce reduce = {.reduction = *reduction, .values = values};
    Call call = reduce_call(field->context, &reduce, to, &result);
    call.inputs[0] = field;
    return perform(&call);
}

pencil_status pencil_reduce(const pencil_field *field, const pencil_reduction *reduction,
                            void *values) {
    REQUIRE(field);
    return reduce_field(field, reduction, values, NULL);
}

pencil_status pencil_reduce_into(const pencil_field *field, const pencil_reduction *reduction,
                                 pencil_field *to) {
    REQUIRE_EITHER(field, to);
    return reduce_field(field, reduction, NULL, to);
}

static pencil_status reduce_expression(pencil_context *context, const pencil_expression *expression,
                                       const pencil_reduction *reduction, void *values,
                                       pencil_field *to) {
    REQUIRE_ON_ALL(context, expression);
    REQUIRE_ON_ALL(context, reduction);
    Reduce reduce = {.is_expression = true, .reduction = *reduction, .values = values};
    Evaluator *evaluator = &reduce.evaluator;
    const FormulaText text = {expression->text, "expr", "expr"};
    pencil_description computed, result;
    pencil_status status =
        evaluator_compile(evaluator, context, expression, &text, 1, false, NULL, &computed);
    if (status == PENCIL_OK) {
        field_take_basis(&evaluator->walked, &computed);
        status = check_field(&evaluator->walked, reduction, to, &result);
    }
    Call call = reduce_call(context, &reduce, to, &result);
    return evaluator_perform(evaluator, status, &call);
}

pencil_status pencil_reduce_expression(pencil_context *context, const pencil_expression *expression,
                                       const pencil_reduction *reduction, void *values) {
    REQUIRE_WITH(context, expression);
    return reduce_expression(context, expression, reduction, values, NULL);
}

pencil_status pencil_reduce_expression_into(const pencil_expression *expression,
                                            const pencil_reduction *reduction, pencil_field *to) {
    REQUIRE_WITH(to, expression);
    return reduce_expression(to->context, expression, reduction, NULL, to);
}
