#include "operations/compute.h"
#include "computing.h"
#include "elements/dtype.h"

#include <string.h>

static pencil_status compile(Evaluator *evaluator, const pencil_context *context,
                             const pencil_expression *expression, const pencil_field *to,
                             pencil_description *result) {
    const FormulaText text = {.text = expression->text, .param = "expr", .label = "expr"};
    return evaluator_compile(evaluator, context, expression, &text, 1, false, to, result);
}

static pencil_status compile_box(Evaluator *evaluator, const pencil_expression *expression,
                                 const pencil_slice *box, const pencil_field *to,
                                 pencil_description *result) {
    pencil_description values, part, out = field_description(to);
    TRY(compile(evaluator, to->context, expression, NULL, &values));
    evaluator->is_sliced = true;
    TRY(compute_box_result(&values, box, &evaluator->taken, &part));
    return compute_box_into(&evaluator->formula, &part, &out, result);
}

pencil_status pencil_compute_result(const pencil_context *context,
                                    const pencil_expression *expression,
                                    pencil_description *result) {
    REQUIRE(context);
    REQUIRE(expression);
    REQUIRE(result);
    Evaluator evaluator;
    pencil_status status = compile(&evaluator, context, expression, NULL, result);
    formula_free(&evaluator.formula);
    return status;
}

typedef struct {
    Pass *pass;
    const pencil_field *to;
} Store;

static pencil_status store(const void *state, Execution *run) {
    const Store *self = state;
    return pass_run(self->pass, &formula_of(run)->program, self->to->data, run);
}

static pencil_status write_store(Script *script, const Evaluator *evaluator,
                                 const pencil_field *to) {
    const Gathered *gathered;
    TRY(script_gather(script, evaluator, to == script->out, &gathered));
    bool as_reals = strchr("fc", scalar_kind(to->settings.dtype.scalar)) != NULL;
    TRY(script_check_doubts(script, evaluator, gathered, NULL, as_reals));
    Sink sink = {.kind = SINK_STORE,
                 .to = view_from(to->layout.owned.start, to->layout.stride),
                 .dtype = dtype_as_lanes(to->settings.dtype)};
    sink.to.origin += to->layout.origin;
    Store self = {.to = to}, *kept;
    TRY(pass_prepare(script, gathered, &evaluator->formula.program, sink, &self.pass));
    TRY(SCRIPT_KEEP(script, self, &kept));
    return script_work(script, store, kept, NULL, to);
}

/* Each rank computes the box's points that lie in its own pencil, and only the results travel. */
static pencil_status write_box(Script *script, const Evaluator *evaluator) {
    const pencil_field *out = script->out, *computed;
    const Slice *taken = &evaluator->taken;
    pencil_field_settings settings = {.dtype = out->settings.dtype,
                                      .axis = evaluator->walked.settings.axis};
    Distribution spread = field_distribution(&evaluator->walked.grid, &settings);
    for (int dim = 0; dim < 3; dim++)
        spread.split[dim].selection =
            (Selection){taken->start[dim], taken->stride[dim], taken->count[dim]};
    int parts[3];
    distribution_parts(&spread, script->context->team.rank, parts);
    pencil_field outline = field_outline(script->context, &out->grid, &settings);
    outline.layout = distribution_layout(&spread, parts);
    TRY(script_scratch(script, outline, &computed));
    TRY(write_store(script, evaluator, computed));
    Slice all = slice_of_all(out->grid.gdims);
    MoveRequest request = {
        .movement =
            slice_movement(spread, field_spread(out), &all, all.start, dtype_bytes(settings.dtype)),
        .backend = transpose_backend(script->context, evaluator->walked.grid.transpose_backend)};
    return script_move(script, &request, (Holder){.field = computed}, (Holder){.field = out});
}

pencil_status script_compute(Script *script, const Evaluator *evaluator) {
    return evaluator->is_sliced ? write_box(script, evaluator)
                                : write_store(script, evaluator, script->out);
}

static pencil_status write_compute(Script *script, void *evaluator) {
    return script_compute(script, evaluator);
}

pencil_status pencil_compute_slice(const pencil_expression *expression, const pencil_slice *slice,
                                   pencil_field *to, pencil_stream stream) {
    REQUIRE_WITH(to, expression);
    REQUIRE_ON_ALL(to->context, expression);
    Evaluator evaluator;
    pencil_description result;
    Call call = {.name = "compute",
                 .context = to->context,
                 .out = to,
                 .result = &result,
                 .write = write_compute,
                 .arguments = &evaluator,
                 .stream = stream};
    pencil_status checked = slice ? compile_box(&evaluator, expression, slice, to, &result)
                                  : compile(&evaluator, to->context, expression, to, &result);
    return evaluator_perform(&evaluator, checked, &call);
}

pencil_status pencil_compute(const pencil_expression *expression, pencil_field *to,
                             pencil_stream stream) {
    REQUIRE_WITH(to, expression);
    return pencil_compute_slice(expression, NULL, to, stream);
}
