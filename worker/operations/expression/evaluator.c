/* From a caller's expression to a call: its variables are the scope of a formula. */
#include "evaluator.h"
#include "geometry/boundary.h"
#include "geometry/decomposition.h"
#include "operations/compute.h"

#include <string.h>

typedef struct {
    const pencil_context *context;
    const pencil_expression *expression;
} Caller;

static Variable field_variable(const pencil_field *field) {
    return (Variable){
        .kind = VARIABLE_FIELD, .description = field_description(field), .handle = field};
}

static pencil_status take(const Caller *caller, const pencil_variable *given, Variable *variable) {
    TRY(boundary_check(&given->boundary));
    if (given->field && given->field->context != caller->context)
        return FAIL_PARAM("variables", "the field \"%s\" belongs to another context", given->name);
    bool is_array = !given->field && (given->values || given->count != 0);
    if (is_array && (!given->values || given->axis < 0 || given->axis > 2 || given->count < 1 ||
                     given->count > MAX_AXIS_POINTS))
        return FAIL_PARAM("variables",
                          "the array \"%s\" needs an axis of 0, 1 or 2, and 1 to %d values",
                          given->name, MAX_AXIS_POINTS);
    if (given->field)
        *variable = field_variable(given->field);
    else if (is_array)
        *variable = variable_array(given->axis, given->count, given->values);
    else
        *variable = (Variable){.kind = VARIABLE_NUMBER, .number = given->number};
    variable->boundary = given->boundary;
    return PENCIL_OK;
}

static pencil_status find(void *user, const char *name, Variable *variable) {
    const Caller *caller = user;
    for (int i = 0; i < caller->expression->variable_count; i++) {
        const pencil_variable *given = &caller->expression->variables[i];
        if (strcmp(given->name, name) != 0)
            continue;
        if (variable->kind != VARIABLE_NONE)
            return FAIL_PARAM("variables", "two variables are called \"%s\"", name);
        TRY(take(caller, given, variable));
    }
    return PENCIL_OK;
}

static void offer_all(void *user, Nearest *nearest) {
    const pencil_expression *expression = ((const Caller *)user)->expression;
    for (int i = 0; i < expression->variable_count; i++)
        nearest_offer(nearest, expression->variables[i].name);
}

static pencil_status check_expression(const Caller *caller) {
    const pencil_expression *expression = caller->expression;
    for (int i = 0; i < expression->variable_count; i++)
        if (!expression->variables || !expression->variables[i].name)
            return FAIL_PARAM("variables", "variable %d has no name", i);
    if (expression->grid && expression->grid->context != caller->context)
        return FAIL_PARAM("grid", "the grid belongs to another context");
    return PENCIL_OK;
}

pencil_context *expression_context(const pencil_expression *expression) {
    if (expression && expression->grid)
        return expression->grid->context;
    for (int i = 0; expression && expression->variables && i < expression->variable_count; i++)
        if (expression->variables[i].field)
            return expression->variables[i].field->context;
    return NULL;
}

pencil_status evaluator_compile(Evaluator *evaluator, const pencil_context *context,
                                const pencil_expression *expression, const FormulaText *texts,
                                int count, bool must_be_real, const pencil_field *out,
                                pencil_description *values) {
    *evaluator = (Evaluator){0};
    Caller caller = {context, expression};
    TRY(check_expression(&caller));
    TRY(formula_compile(texts, count, must_be_real, &(Scope){&caller, find, offer_all},
                        &evaluator->formula));
    if (out) {
        pencil_description before = field_description(out);
        TRY(compute_result(&evaluator->formula, &before, "out", values));
    } else {
        TRY(formula_result(&evaluator->formula,
                           expression->grid ? &expression->grid->settings : NULL,
                           context->team.size, values));
    }
    evaluator->walked = field_outline((pencil_context *)context, &values->grid, &values->settings);
    return PENCIL_OK;
}

static uint64_t program_fingerprint(uint64_t hash, const Program *program) {
    hash = fingerprint(hash + program->is_single, program->steps,
                       program->step_count * sizeof *program->steps);
    return fingerprint(hash, program->results, program->result_count * sizeof *program->results);
}

/* Of its boundary, the kinds; the program has the values. */
static uint64_t input_fingerprint(uint64_t hash, const Input *input) {
    int ways[3][2];
    for (int dim = 0; dim < 3; dim++)
        for (int side = 0; side < 2; side++)
            ways[dim][side] = (int)input->variable.boundary.rules[dim][side].kind;
    hash = FINGERPRINT(hash + input->variable.kind, ways);
    hash = FINGERPRINT(FINGERPRINT(hash + input->is_read, input->least), input->most);
    return FINGERPRINT(hash, input->variable.description.grid.gdims);
}

static void complete_call(const Evaluator *evaluator, Call *call) {
    const Formula *formula = &evaluator->formula;
    const Program *program = &formula->program;
    const uint64_t whole[] = {field_fingerprint(&evaluator->walked), formula->doubted,
                              formula->is_wide, formula->only_reads};
    call->settings = program_fingerprint(FINGERPRINT(call->settings, whole), program);
    if (evaluator->is_sliced)
        call->settings = FINGERPRINT(call->settings, evaluator->taken);
    if (formula->doubted)
        call->settings = program_fingerprint(call->settings, &formula->doubts);
    call->values =
        fingerprint(call->values, program->numbers, program->number_count * sizeof(double));
    for (int i = 0, fields = 0; i < formula->input_count; i++) {
        const Variable *variable = &formula->inputs[i].variable;
        call->settings = input_fingerprint(call->settings, &formula->inputs[i]);
        if (variable->kind == VARIABLE_FIELD)
            call->inputs[fields++] = variable->handle;
        else
            call->values = fingerprint(call->values, variable->handle,
                                       volume(variable->description.grid.gdims) * sizeof(double));
    }
}

pencil_status evaluator_perform(Evaluator *evaluator, pencil_status checked, Call *call) {
    if (checked == PENCIL_OK)
        complete_call(evaluator, call);
    pencil_status status =
        checked == PENCIL_OK ? perform(call) : team_object(&call->context->team, checked);
    formula_free(&evaluator->formula);
    return status;
}
