#include "computing.h"
#include "elements/dtype.h"

#include <string.h>

static pencil_status compile(Evaluator *evaluator, const pencil_context *context,
                             const pencil_expression *expression, const pencil_field *to,
                             pencil_description *result) {
    const FormulaText text = {expression->text, "expr", "expr"};
    return evaluator_compile(evaluator, context, expression, &text, 1, false, to, result);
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

pencil_status script_compute(Script *script, const Evaluator *evaluator) {
    const pencil_field *to = script->out;
    const Gathered *gathered;
    TRY(script_gather(script, evaluator, true, &gathered));
    bool as_reals = strchr("fc", scalar_kind(to->settings.dtype.scalar)) != NULL;
    TRY(script_check_doubts(script, evaluator, gathered, NULL, as_reals));
    Sink sink = {.kind = SINK_STORE,
                 .to = view_from(to->layout.owned.start, to->layout.stride),
                 .dtype = dtype_as_lanes(to->settings.dtype)};
    sink.to.origin += to->layout.origin;
    Store self = {.to = to}, *kept;
    TRY(pass_prepare(script, gathered, &evaluator->formula.program, sink, &self.pass));
    TRY(SCRIPT_KEEP(script, self, &kept));
    return script_work(script, store, kept, NULL, NULL);
}

static pencil_status write_compute(Script *script, void *evaluator) {
    return script_compute(script, evaluator);
}

pencil_status pencil_compute(const pencil_expression *expression, pencil_field *to,
                             pencil_stream stream) {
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
    return evaluator_perform(&evaluator, compile(&evaluator, to->context, expression, to, &result),
                             &call);
}
