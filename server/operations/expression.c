#include "operations/expression.h"

#include "elements/dtype.h"
#include "operations/compute.h"
#include "request/boundary.h"

#include <stdlib.h>
#include <string.h>

static bool parse_text(const json_t *value, void *out) {
    *(const char **)out = json_string_value(value);
    return json_is_string(value);
}

const Form *const EXPRESSION_TEXT =
    FORM(char *, parse_text, "an expression as a string, such as \"u * w\"");

pencil_status parse_texts(const char *param, const json_t *value, Texts *texts) {
    if (!json_is_array(value))
        return value ? form_parse(EXPRESSION_TEXT, param, value, &texts->single) : PENCIL_OK;
    size_t count = json_array_size(value);
    if (count < 1 || count > MAX_LISTED_EXPRESSIONS)
        return FAIL_PARAM(param, "%s has %zu expressions; give 1 to %d", param, count,
                          MAX_LISTED_EXPRESSIONS);
    for (; texts->count < (int)count; texts->count++)
        TRY(form_parse(EXPRESSION_TEXT, param, json_array_get(value, texts->count),
                       &texts->list[texts->count]));
    return PENCIL_OK;
}

void read_expression_keys(Reader *reader, ExpressionKeys *keys) {
    keys->let = read_any(reader, "let");
    keys->has_boundary = read_key(reader, "boundary", BOUNDARY, &keys->boundary);
    keys->boundaries = read_any(reader, "boundaries");
    read_key(reader, "grid", NAME, &keys->grid);
}

static bool is_identifier(const char *name) {
    Token token = lexer_start(name).token;
    return token.kind == TOKEN_NAME && token.length <= LONGEST_VARIABLE && token_is(&token, name);
}

static bool is_array_along_axis(const json_t *value, int *axis) {
    return json_object_size(value) == 2 && is_list_of_numbers(json_object_get(value, "values")) &&
           form_takes(AXIS, json_object_get(value, "axis"), axis);
}

static pencil_status check_let(const char *name, const json_t *value) {
    if (!is_identifier(name))
        return FAIL_PARAM("let",
                          "let has the name \"%.64s\"; use up to %d letters, digits and '_', not "
                          "beginning with a digit",
                          name, LONGEST_VARIABLE);
    if (is_number(value) || json_is_null(value) || form_takes(NAME, value, &(Name){0}) ||
        is_array_along_axis(value, &(int){0}))
        return PENCIL_OK;
    return FAIL_PARAM("let",
                      "in let, %s is %s; give a number, a field's name, or numbers along an axis "
                      "as in {\"axis\": \"z\", \"values\": [1, 2]}",
                      name, phrase_value(value).text);
}

pencil_status check_expression_keys(const ExpressionKeys *keys, const ClusterFacts *cluster) {
    if (keys->let && !json_is_object(keys->let))
        return FAIL_PARAM("let", "let is %s; give an object, as in {\"dx\": 0.25}",
                          phrase_value(keys->let).text);
    if (keys->boundaries && !json_is_object(keys->boundaries))
        return FAIL_PARAM("boundaries", "boundaries is %s; give an object, as in {\"u\": \"edge\"}",
                          phrase_value(keys->boundaries).text);
    const char *name;
    json_t *value;
    json_object_foreach(keys->let, name, value) {
        TRY(check_let(name, value));
    }
    json_object_foreach(keys->boundaries, name, value) {
        TRY(form_parse(BOUNDARY, "boundaries", value, &(pencil_boundary){0}));
    }
    if (!cluster->expressions_unavailable)
        return PENCIL_OK;
    return REFUSE(PENCIL_UNAVAILABLE, "",
                  "expressions and histograms need %s, which is not available here: %s",
                  cluster->expression_library, cluster->expressions_unavailable);
}

pencil_status check_keys_or_field(const ExpressionKeys *keys, bool has_field,
                                  const ClusterFacts *cluster) {
    if (has_field && (keys->let || keys->has_boundary || keys->boundaries || keys->grid.text[0]))
        return FAIL_PARAM("field", "let, boundary, boundaries and grid are for an expression; give "
                                   "expr in place of field, or leave them out");
    return has_field ? PENCIL_OK : check_expression_keys(keys, cluster);
}

pencil_status check_dtype_of_out(const pencil_dtype *dtype, const Field *out) {
    if (!dtype || dtype_equal(*dtype, out->settings.dtype))
        return PENCIL_OK;
    return FAIL_PARAM("dtype",
                      "dtype is %s, and the field \"%s\" that takes the result is %s; leave "
                      "dtype out, or give a new name for out",
                      dtype_name(*dtype).text, out->name.text,
                      dtype_name(out->settings.dtype).text);
}

static pencil_status check_grid_of_out(const ExpressionKeys *keys, const Field *out) {
    const char *grid = keys->grid.text;
    if (grid[0] && strcmp(grid, out->grid.name.text) != 0)
        return FAIL_PARAM("grid",
                          "the field \"%s\" that takes the result lies on the grid \"%s\"; leave "
                          "grid out, or give a new name for out",
                          out->name.text, out->grid.name.text);
    return PENCIL_OK;
}

pencil_status check_field_or_expr(bool has_field, bool has_expr) {
    if (!has_field && !has_expr)
        return REFUSE(
            MISSING_KEY, "field",
            "field is missing; give a field's name, or in its place an expression as expr");
    if (has_field && has_expr)
        return FAIL_PARAM("expr", "expr takes the place of field; leave one of them out");
    return PENCIL_OK;
}

static pencil_status point_at(Run *run, Place place, pencil_status status) {
    if (status != PENCIL_OK && place.line > 0)
        run->evidence = json_pack("{si si}", "line", place.line, "column", place.column);
    return status;
}

pencil_status expression_proofread(Run *run, const FormulaText *texts, int count) {
    Place mistake;
    pencil_status status = formula_proofread(texts, count, &mistake);
    return point_at(run, mistake, status);
}

static pencil_status find_array(Expression *expression, const json_t *array,
                                pencil_variable *sent) {
    const json_t *list = json_object_get(array, "values");
    is_array_along_axis(array, &sent->axis);
    sent->count = (int64_t)list_length(list);
    return keep_numbers(&expression->arrays, list, &sent->values);
}

/* Its count is 0 if there are none. */
static pencil_variable find_coordinates(Expression *expression, int dim) {
    Coordinates along = expression->coordinates[dim];
    expression->lacks_coordinates = true;
    return (pencil_variable){
        .axis = dim, .count = expression->is_second ? along.count : 1, .values = along.values};
}

static pencil_status add_variable(Expression *expression, const char *name, pencil_variable sent) {
    int *count = &expression->payload.expression.variable_count;
    pencil_variable *variables = reallocarray(expression->variables, *count + 1, sizeof sent);
    if (variables)
        expression->payload.expression.variables = expression->variables = variables;
    if (!variables || json_object_set_new(expression->used, name, json_null()) != 0)
        return FAIL_ALLOCATION("the expression");
    sent.name = json_object_iter_key(json_object_iter_at(expression->used, name));
    variables[(*count)++] = sent;
    return PENCIL_OK;
}

/* `boundary`, under whatever `boundaries` says of this name, or else of the field that it means. */
static pencil_boundary find_boundary(Expression *expression, const char *name, const char *alias) {
    const ExpressionKeys *keys = expression->keys;
    pencil_boundary boundary = keys->boundary, own = {0};
    const json_t *given = json_object_get(keys->boundaries, name);
    if (!given && alias && (given = json_object_get(keys->boundaries, alias)))
        json_object_set_new(expression->used, alias, json_null());
    if (given)
        form_takes(BOUNDARY, given, &own);
    for (int dim = 0; dim < 3; dim++)
        for (int side = 0; side < 2; side++)
            if (own.rules[dim][side].kind != PENCIL_BEYOND_UNSET)
                boundary.rules[dim][side] = own.rules[dim][side];
    return boundary;
}

static pencil_status find(void *user, const char *name, Variable *variable) {
    Expression *expression = user;
    Catalog *fields = &expression->run->dispatcher->fields;
    const ExpressionKeys *keys = expression->keys;
    const json_t *given = json_object_get(keys->let, name);
    bool is_the_field = keys->field.text[0] && strcmp(name, "field") == 0;
    const char *alias = is_number(given) ? NULL : json_string_value(given);
    if (is_the_field)
        alias = keys->field.text;
    Field *field = &expression->fields[expression->field_count];
    pencil_variable sent = {.number = number_value(given)};
    if (alias)
        TRY(catalog_get(fields, is_the_field ? "field" : "let", alias, field));
    int dim = name_index(COORDINATE_NAMES, name);
    if (dim >= 0) {
        sent = find_coordinates(expression, dim);
    } else if (!alias && is_number(given)) {
        *variable = (Variable){.kind = VARIABLE_NUMBER, .number = sent.number};
    } else if (!alias && json_is_object(given)) {
        TRY(find_array(expression, given, &sent));
    } else if (alias || catalog_find(fields, name, field)) {
        *variable =
            (Variable){.kind = VARIABLE_FIELD, .description = describe(field), .handle = field};
        expression->payload.input_variables[expression->field_count++] =
            expression->payload.expression.variable_count;
    }
    if (sent.count > 0)
        *variable = variable_array(sent.axis, sent.count, NULL);
    if (variable->kind == VARIABLE_NONE)
        return PENCIL_OK;
    variable->boundary = sent.boundary = find_boundary(expression, name, alias);
    return add_variable(expression, name, sent);
}

static void offer_all(void *user, Nearest *nearest) {
    Expression *expression = user;
    json_t *let = expression->keys->let;
    for (void *at = json_object_iter(let); at; at = json_object_iter_next(let, at))
        nearest_offer(nearest, json_object_iter_key(at));
    Field field;
    for (Name last = {""}; catalog_next(&expression->run->dispatcher->fields, last.text, &field);
         last = field.name)
        nearest_offer(nearest, field.name.text);
}

static void warn_of_bases(const Expression *expression, int dim) {
    const Formula *formula = &expression->formula;
    pencil_basis basis = formula_basis(formula, dim);
    if (formula->uses_mode[dim] && basis.kind == PENCIL_BASIS_POINTS && dim == 0)
        run_warn(
            expression->run,
            "No field in the expression holds modes along x, so mode(x) counts as for a complex "
            "transform; if the axis is a halved one, use index(x).");
    for (int i = 0; i < formula->input_count; i++) {
        const pencil_description *input = &formula->inputs[i].variable.description;
        const pencil_basis *own = &input->basis[dim];
        if (own->kind != PENCIL_BASIS_POINTS && input->grid.gdims[dim] == formula->points[dim] &&
            (own->kind != basis.kind || own->norm != basis.norm ||
             own->real_points != basis.real_points)) {
            run_warn(expression->run,
                     "\"%s\" comes from another kind of transform than the field named before it, "
                     "whose kind the result takes; transform them alike.",
                     formula->inputs[i].name);
        }
    }
}

static void warn_of_slips(const Expression *expression) {
    Place discarded = expression->formula.discarded;
    if (discarded.line > 0)
        run_warn(expression->run,
                 "The value at line %d, column %d has no name and is not the last, so it is not "
                 "used; to go on in the next line, use parentheses.",
                 discarded.line, discarded.column);
    for (int dim = 0; dim < 3; dim++)
        warn_of_bases(expression, dim);
}

static bool shifts_by_the_common_rule(const Expression *expression) {
    const Formula *formula = &expression->formula;
    for (const Input *input = formula->inputs; input < formula->inputs + formula->input_count;
         input++)
        for (int dim = 0; dim < 3; dim++)
            if ((input->least[dim] || input->most[dim]) &&
                !json_object_get(expression->keys->boundaries, input->name))
                return true;
    return false;
}

/* One object often serves several requests, so only a name that means nothing is a slip. It is
   refused where the field that was meant may have got `boundary` instead. */
static pencil_status check_boundary_names(const Expression *expression) {
    json_t *boundaries = expression->keys->boundaries;
    for (void *at = json_object_iter(boundaries); at; at = json_object_iter_next(boundaries, at)) {
        const char *name = json_object_iter_key(at);
        if (!is_identifier(name) || json_object_get(expression->used, name) ||
            json_object_get(expression->keys->let, name) ||
            catalog_find(&expression->run->dispatcher->fields, name, &(Field){0}))
            continue;
        Phrase slip =
            phrase_of("boundaries has rules for \"%s\", which is no field and is not in let; "
                      "correct the name",
                      name);
        if (shifts_by_the_common_rule(expression))
            return FAIL_PARAM("boundaries", "%s", slip.text);
        run_warn(expression->run, "%s.", slip.text);
    }
    return PENCIL_OK;
}

static void forget_names(Expression *expression) {
    formula_free(&expression->formula);
    kept_free(&expression->arrays);
    expression->payload.expression.variable_count = expression->field_count = 0;
}

static pencil_status compile(Expression *expression, const FormulaText *texts, int count,
                             bool must_be_real) {
    forget_names(expression);
    expression->payload.expression.text = texts[0].text;
    return formula_compile(texts, count, must_be_real, &(Scope){expression, find, offer_all},
                           &expression->formula);
}

/* The request's, or else those of the first field that has them for all the points. */
static Coordinates choose_coordinates(const Expression *expression, int dim) {
    const Placement *given = expression->keys->given;
    if (given && given->along[dim].values)
        return given->along[dim];
    for (int i = 0; i < expression->field_count; i++) {
        const Field *field = &expression->fields[i];
        if (field_coordinates(field, dim) &&
            field->grid.settings.gdims[dim] == expression->formula.points[dim])
            return field->placement.along[dim];
    }
    return (Coordinates){0};
}

pencil_status expression_open(Run *run, const ExpressionKeys *keys, const FormulaText *texts,
                              int count, bool must_be_real, Expression *expression) {
    *expression = (Expression){.run = run, .keys = keys, .used = json_object()};
    pencil_status status = compile(expression, texts, count, must_be_real);
    if (status == PENCIL_OK && expression->lacks_coordinates) {
        for (int dim = 0; dim < 3; dim++)
            expression->coordinates[dim] = choose_coordinates(expression, dim);
        expression->is_second = true;
        status = compile(expression, texts, count, must_be_real);
    }
    if (status == PENCIL_OK)
        status = check_boundary_names(expression);
    if (status == PENCIL_OK)
        warn_of_slips(expression);
    return point_at(run, expression->formula.mistake, status);
}

void expression_close(Expression *expression) {
    forget_names(expression);
    json_decref(expression->used);
    free(expression->variables);
}

pencil_status expression_describe(Expression *expression, pencil_description *values) {
    Dispatcher *dispatcher = expression->run->dispatcher;
    const Formula *formula = &expression->formula;
    const char *grid = expression->keys->grid.text;
    const Input *full = formula_full_input(formula, formula->points);
    if (grid[0])
        TRY(catalog_get(&dispatcher->grids, "grid", grid, &expression->grid));
    else if (full)
        expression->grid = ((const Field *)full->variable.handle)->grid;
    TRY(formula_result(formula, grid[0] ? &expression->grid.settings : NULL,
                       dispatcher->cluster->ranks, values));
    expression->payload.grid = values->grid;
    return PENCIL_OK;
}

pencil_status expression_product(Expression *expression, const pencil_dtype *dtype,
                                 Product *product) {
    Field out;
    pencil_description target;
    if (!product->is_anew &&
        catalog_find(&expression->run->dispatcher->fields, product->name.text, &out)) {
        TRY(check_dtype_of_out(dtype, &out));
        TRY(check_grid_of_out(expression->keys, &out));
        target = describe(&out);
    } else {
        TRY(expression_describe(expression, &target));
        target.settings.dtype = dtype ? *dtype : target.settings.dtype;
        product->grid = expression->grid.id ? &expression->grid : NULL;
    }
    return compute_result(&expression->formula, &target, "out", &product->description);
}

Command expression_command(const Expression *expression, CommandKind kind) {
    Command command = {.kind = kind, .payload = PAYLOAD(expression->payload)};
    for (int i = 0; i < expression->field_count; i++)
        command.inputs[i] = expression->fields[i].id;
    return command;
}
