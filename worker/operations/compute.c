#include "elements/dtype.h"
#include "expression/evaluator.h"
#include "team/clock.h"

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
    evaluator_close(&evaluator);
    return status;
}

static pencil_status store(Evaluator *evaluator, pencil_field *to, pencil_stream stream) {
    pencil_context *context = to->context;
    TRY(field_make_writable(to));
    TRY(evaluator_gather(evaluator, to, SINK_STORE, stream));
    bool as_reals = strchr("fc", scalar_kind(to->settings.dtype.scalar)) != NULL;
    TRY(evaluator_check_doubts(evaluator, NULL, as_reals, stream));
    Cells cells = field_cells(to, to->layout.owned);
    Sink sink = {.kind = SINK_STORE,
                 .to = view_at(cells.data, cells.box.start, cells.stride),
                 .dtype = cells.dtype};
    int64_t start_ns;
    TRY(evaluator_prepare(evaluator, &evaluator->formula.program, &sink, &start_ns));
    double gathering_ms = (double)(now_ns() - start_ns) / NS_PER_MS;
    TRY(execute_locally(context, (LocalWork){.queue = evaluator_run, .user = evaluator}, stream));
    context->report.ms += gathering_ms;
    return PENCIL_OK;
}

pencil_status pencil_compute(const pencil_expression *expression, pencil_field *to,
                             pencil_stream stream) {
    REQUIRE(to);
    REQUIRE_ON_ALL(to->context, expression);
    Evaluator evaluator;
    pencil_description result;
    pencil_status status = team_vote(
        &to->context->team, compile(&evaluator, to->context, expression, to, &result), NULL);
    if (status == PENCIL_OK)
        status = store(&evaluator, to, stream);
    if (status == PENCIL_OK)
        field_take_basis(to, &result);
    evaluator_close(&evaluator);
    return status;
}
