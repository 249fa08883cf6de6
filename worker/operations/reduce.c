#include "operations/reduce.h"
#include "elements/dtype.h"
#include "reduction/reducer.h"

#include <stdio.h>

static pencil_status write_reduce(Script *script, void *arguments) {
    const Reduce *reduce = arguments;
    const bool *keep = reduce->reduction.keep;
    Reducer reducer;
    TRY(reducer_open(script, reduce, &reducer));
    bool is_plane = script->out && keep[0] + keep[1] + keep[2] == 2 && reduce->listed <= 1;
    /* Tallies, and norms that may have to be taken again, are finished on the host. */
    bool needs_host = reduce->evaluator.formula.has_tallies || may_need_scale(&reducer);
    if (is_plane && !needs_host)
        return write_plane_reduction(script, reduce, reducer);
    return write_whole_reduction(script, reduce, reducer);
}

static Call reduce_call(pencil_context *context, Reduce *reduce, pencil_field *to,
                        const pencil_description *result) {
    const pencil_reduction *asked = &reduce->reduction;
    const int settings[] = {asked->op,       asked->keep[0],  asked->keep[1],
                            asked->keep[2],  asked->per_rank, to != NULL,
                            asked->skip_nan, reduce->listed,  reduce->evaluator.formula.is_complex};
    return (Call){.name = reduce->is_expression ? "reduce expression" : "reduce",
                  .context = context,
                  .out = to,
                  .result = result,
                  .settings = FINGERPRINT(0, settings),
                  .write = write_reduce,
                  .arguments = reduce,
                  .stream = PENCIL_BLOCKING};
}

static pencil_status check_field(const pencil_field *field, const Reduce *reduce,
                                 const pencil_field *to, pencil_description *result) {
    pencil_description input = field_description(field);
    TRY(reduce_result(&input, &reduce->reduction, reduce->listed, result));
    return to ? field_check_result(field, to, result) : PENCIL_OK;
}

/* With more than one of `lanes`, the expression's list is that of a vector's lanes. */
static pencil_status compile(pencil_context *context, const pencil_expression *expression,
                             int lanes, Reduce *reduce) {
    FormulaText texts[MAX_LISTED_EXPRESSIONS];
    int count;
    TRY(formula_list("expr", expression->text, expression->list, expression->list_count, texts,
                     &count));
    for (int i = 0; i < count && reduce->reduction.skip_nan; i++)
        texts[i].skipping = &reduce->reduction;
    reduce->listed = lanes > 1 ? 0 : expression->list_count;
    pencil_description computed;
    TRY(evaluator_compile(&reduce->evaluator, context, expression, texts, count, false, NULL,
                          &computed));
    field_take_basis(&reduce->evaluator.walked, &computed);
    reduce->evaluator.walked.settings.dtype.lanes = lanes;
    return PENCIL_OK;
}

static pencil_status reduce_expression(pencil_context *context, const pencil_expression *expression,
                                       int lanes, const pencil_reduction *reduction, void *values,
                                       pencil_field *to) {
    REQUIRE_ON_ALL(context, expression);
    REQUIRE_ON_ALL(context, reduction);
    Reduce reduce = {.is_expression = true, .reduction = *reduction, .values = values};
    pencil_description result;
    pencil_status status = compile(context, expression, lanes, &reduce);
    if (status == PENCIL_OK)
        status = check_field(&reduce.evaluator.walked, &reduce, to, &result);
    Call call = reduce_call(context, &reduce, to, &result);
    return evaluator_perform(&reduce.evaluator, status, &call);
}

/* Only a program can skip NaN, so the field is read by an expression. */
static pencil_status reduce_skipping(const pencil_field *field, const pencil_reduction *reduction,
                                     void *values, pencil_field *to) {
    int lanes = field->settings.dtype.lanes;
    char texts[PENCIL_MAX_LANES][32];
    const char *list[PENCIL_MAX_LANES];
    for (int lane = 0; lane < lanes; lane++) {
        snprintf(texts[lane], sizeof texts[lane], "lane(field, %d)", lane);
        list[lane] = texts[lane];
    }
    pencil_expression expression = {.text = lanes > 1 ? NULL : "field",
                                    .variables =
                                        &(pencil_variable){.name = "field", .field = field},
                                    .variable_count = 1,
                                    .list = list,
                                    .list_count = lanes > 1 ? lanes : 0};
    return reduce_expression(field->context, &expression, lanes, reduction, values, to);
}

static pencil_status reduce_field(const pencil_field *field, const pencil_reduction *reduction,
                                  void *values, pencil_field *to) {
    REQUIRE_ON_ALL(field->context, reduction);
    if (reduction->skip_nan && scalar_kind(dtype_as_lanes(field->settings.dtype).scalar) == 'f')
        return reduce_skipping(field, reduction, values, to);
    pencil_description result;
    Reduce reduce = {.reduction = *reduction, .values = values};
    TRY(team_object(&field->context->team, check_field(field, &reduce, to, &result)));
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

pencil_status pencil_reduce_expression(pencil_context *context, const pencil_expression *expression,
                                       const pencil_reduction *reduction, void *values) {
    REQUIRE_WITH(context, expression);
    return reduce_expression(context, expression, 1, reduction, values, NULL);
}

pencil_status pencil_reduce_expression_into(const pencil_expression *expression,
                                            const pencil_reduction *reduction, pencil_field *to) {
    REQUIRE_WITH(to, expression);
    return reduce_expression(to->context, expression, 1, reduction, NULL, to);
}
