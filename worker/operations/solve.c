#include "operations/solve.h"
#include "banded/lines.h"
#include "computing.h"

typedef struct {
    Evaluator evaluator; /* of the right side, unless that is a field */
    const pencil_solve_options *options;
} Solve;

static pencil_status add_solve(Script *script, const Solve *solve, const pencil_field *from) {
    const pencil_solve_options *options = solve->options;
    LineSystem system = {.axis = options->axis,
                         .bands = options->bands,
                         .band_count = options->band_count,
                         .is_periodic = options->periodic};
    return script_solve_lines(script, &system, from, script->out);
}

static pencil_status write_for_field(Script *script, void *solve) {
    return add_solve(script, solve, script->inputs[0]);
}

static pencil_status write_for_expression(Script *script, void *arguments) {
    const Solve *solve = arguments;
    TRY(script_compute(script, &solve->evaluator));
    return add_solve(script, solve, script->out);
}

/* The script holds the factors, so other numbers need another. */
static uint64_t fingerprint_of(const pencil_solve_options *options, const pencil_field *to) {
    const int shape[] = {options->axis, options->band_count, options->periodic};
    uint64_t hash = FINGERPRINT(0, shape);
    for (const pencil_band *band = options->bands; band < options->bands + options->band_count;
         band++)
        hash = band->values ? fingerprint(hash + 1, band->values,
                                          to->grid.gdims[options->axis] * sizeof(double))
                            : FINGERPRINT(hash, band->number);
    return hash;
}

pencil_status pencil_solve(const pencil_field *from, pencil_field *to,
                           const pencil_solve_options *options, pencil_stream stream) {
    REQUIRE_EITHER(from, to);
    REQUIRE_ON_ALL(from->context, options);
    Team *team = &from->context->team;
    pencil_description result = field_description(from);
    TRY(team_object(team, check_solve(&result, "field", options)));
    TRY(team_object(team, field_check_result(from, to, &result)));
    return perform(&(Call){.name = "solve",
                           .context = from->context,
                           .inputs = {from},
                           .out = to,
                           .result = &result,
                           .settings = fingerprint_of(options, to),
                           .write = write_for_field,
                           .arguments = &(Solve){.options = options},
                           .stream = stream});
}

pencil_status pencil_solve_expression(const pencil_expression *expression, pencil_field *to,
                                      const pencil_solve_options *options, pencil_stream stream) {
    REQUIRE_WITH(to, expression);
    REQUIRE_ON_ALL(to->context, expression);
    REQUIRE_ON_ALL(to->context, options);
    pencil_description result = field_description(to);
    TRY(team_object(&to->context->team, check_solve(&result, "out", options)));
    Solve solve = {.options = options};
    const FormulaText text = {.text = expression->text, .param = "expr", .label = "expr"};
    Call call = {.name = "solve_expression",
                 .context = to->context,
                 .out = to,
                 .result = &result,
                 .settings = fingerprint_of(options, to),
                 .write = write_for_expression,
                 .arguments = &solve,
                 .stream = stream};
    return evaluator_perform(
        &solve.evaluator,
        evaluator_compile(&solve.evaluator, to->context, expression, &text, 1, false, to, &result),
        &call);
}
