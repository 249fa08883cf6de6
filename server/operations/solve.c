#include "operations/solve.h"
#include "elements/dtype.h"
#include "operations/expression.h"

#include <inttypes.h>

typedef struct {
    Name out;
    FormulaText text; /* in place of keys.field */
    ExpressionKeys keys;
    const json_t *bands; /* borrowed from the request */
    pencil_solve_options options;
} Solve;

static bool parse_bands(const json_t *value, void *out) {
    *(const json_t **)out = value;
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!is_list_of_numbers(json_array_get(value, i)))
            return false;
    return json_array_size(value) == 3 || json_array_size(value) == PENCIL_MAX_BANDS;
}

static const Form *const BANDS =
    FORM(const json_t *, parse_bands,
         "an array of 3 or 5 bands, lowest first, each a number or an array with a "
         "number for each point of the axis");

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    Solve *solve = arguments;
    ExpressionKeys *keys = &solve->keys;
    solve->text = (FormulaText){.param = "expr", .label = "expr"};
    bool has_field = read_key(reader, "field", NAME, &keys->field);
    bool has_expr = read_key(reader, "expr", EXPRESSION_TEXT, &solve->text.text);
    if (!read_key(reader, "out", NAME, &solve->out))
        solve->out = keys->field;
    require_key(reader, "axis", AXIS, &solve->options.axis);
    require_key(reader, "bands", BANDS, &solve->bands);
    read_key(reader, "periodic", BOOLEAN, &solve->options.periodic);
    read_expression_keys(reader, keys);
    TRY(reader_finish(reader));
    TRY(check_field_or_expr(has_field, has_expr));
    if (!solve->out.text[0])
        return FAIL_PARAM("out", "out is missing; name a field for the solution");
    solve->options.band_count = (int)json_array_size(solve->bands);
    for (int i = 0; i < solve->options.band_count; i++) {
        const json_t *band = json_array_get(solve->bands, (size_t)i);
        solve->options.bands[i].number = number_value(band);
        if (json_is_array(band))
            TRY(keep_numbers(reader->kept, band, &solve->options.bands[i].values));
    }
    return check_keys_or_field(keys, has_field, cluster);
}

static pencil_status proofread(Run *run, const void *arguments) {
    const FormulaText *text = &((const Solve *)arguments)->text;
    return text->text ? expression_proofread(run, text, 1) : PENCIL_OK;
}

static pencil_status take_bands(const Solve *solve, const pencil_description *result,
                                SolvePayload *payload) {
    pencil_solve_options *options = &payload->options;
    *options = solve->options;
    payload->points = result->grid.gdims[options->axis];
    for (int i = 0; i < options->band_count; i++) {
        const json_t *band = json_array_get(solve->bands, (size_t)i);
        if (json_is_array(band) && (int64_t)json_array_size(band) != payload->points)
            return FAIL_PARAM("bands",
                              "band %d has %zu numbers, and there are %" PRId64 " points along %s; "
                              "give one for each row, also where its term is left out",
                              i, json_array_size(band), payload->points, AXIS_NAMES[options->axis]);
    }
    return check_solve(result, "out", options);
}

/* `payload` is part of the command's. */
static pencil_status send(Run *run, const Solve *solve, const Product *product, Command *command,
                          SolvePayload *payload) {
    CommandResult done = {0};
    Field made;
    TRY(take_bands(solve, &product->description, payload));
    TRY(produce(run->dispatcher, product, command, &done, &made));
    run_report_field(run, &made, done.report.ms);
    return PENCIL_OK;
}

static pencil_status solve_field(Run *run, const Solve *solve, const Field *field) {
    Product product = {.name = solve->out,
                       .description = describe(field),
                       .grid = &field->grid,
                       .inputs = field,
                       .input_count = 1};
    SolvePayload payload = {0};
    Command command = {.kind = COMMAND_SOLVE, .inputs = {field->id}, .payload = PAYLOAD(payload)};
    return send(run, solve, &product, &command, &payload);
}

/* A field that has to be converted, from integers or to the type of `out`, is an expression. */
static bool is_solved_as_it_is(Run *run, const Solve *solve, const Field *field) {
    Field out;
    pencil_dtype dtype = field->settings.dtype;
    bool has_out = catalog_find(&run->dispatcher->fields, solve->out.text, &out);
    return dtype.lanes > 1 ||
           (solve_takes_dtype(dtype) && (!has_out || dtype_equal(dtype, out.settings.dtype)));
}

static pencil_status run_solve(Run *run, const void *arguments) {
    const Solve *solve = arguments;
    FormulaText text = solve->text;
    if (!text.text) {
        Field field;
        TRY(catalog_get(&run->dispatcher->fields, "field", solve->keys.field.text, &field));
        if (is_solved_as_it_is(run, solve, &field))
            return solve_field(run, solve, &field);
        text = (FormulaText){.text = "field", .param = "field", .label = "field"};
    }
    SCOPED(expression_close) Expression expression = {0};
    TRY(expression_open(run, &solve->keys, &text, 1, false, &expression));
    Product product = {
        .name = solve->out, .inputs = expression.fields, .input_count = expression.field_count};
    TRY(expression_product(&expression, NULL, &product));
    Command command = expression_command(&expression, COMMAND_SOLVE_EXPR);
    return send(run, solve, &product, &command, &expression.payload.solve);
}

const Operation SOLVE = {.name = "solve",
                         .argument_bytes = sizeof(Solve),
                         .decode = decode,
                         .proofread = proofread,
                         .run = run_solve};
