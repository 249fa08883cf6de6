#include "operations/reduce.h"
#include "elements/dtype.h"
#include "reduction/reducer.h"

#include <string.h>

static bool is_norm_of_doubles(const Reducer *reducer) {
    return reducer->reduction->op == PENCIL_NORM2 &&
           dtype_as_lanes(reducer->field->settings.dtype).scalar == PENCIL_F64;
}

static pencil_status reduce(const pencil_field *field, Evaluator *evaluator,
                            const pencil_reduction *reduction, void *values,
                            const pencil_field *to) {
    Reducer reducer = {.field = field,
                       .evaluator = evaluator,
                       .scale = 1,
                       .reduction = reduction,
                       .context = field->context};
    pencil_status status = reducer_prepare(&reducer, values != NULL);
    if (status == PENCIL_OK)
        status = reducer_compute(&reducer);
    if (status == PENCIL_OK && is_norm_of_doubles(&reducer))
        status = reducer_mend_norms(&reducer);
    if (status == PENCIL_OK && values)
        memcpy(values, reducer.values, reducer.bytes);
    if (status == PENCIL_OK && to)
        status = complete(field->context, reducer_store(&reducer, to));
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
        status = evaluator_check_doubts(
            &evaluator, reduction, reduction->op == PENCIL_MEAN || reduction->op == PENCIL_NORM2,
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
