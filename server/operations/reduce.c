#include "operations/reduce.h"
#include "base/scope.h"
#include "elements/dtype.h"
#include "operations/delivery.h"
#include "operations/expression.h"
#include "request/document.h"
#include "request/results.h"

typedef struct {
    Name field, out;
    Texts expr; /* in place of the field */
    ExpressionKeys keys;
    pencil_reduction reduction;
} Reduce;

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    static const char *const SCOPE_NAMES[] = {"global", "rank", NULL};
    Reduce *reduce = arguments;
    bool axes[3] = {true, true, true};
    int scope = 0;
    bool has_field = read_key(reader, "field", NAME, &reduce->field);
    const json_t *expr = read_any(reader, "expr");
    read_key(reader, "op", CHOICE(REDUCE_OP_NAMES), &reduce->reduction.op);
    read_key(reader, "axes", AXES, axes);
    read_key(reader, "scope", CHOICE(SCOPE_NAMES), &scope);
    read_key(reader, "skip_nan", BOOLEAN, &reduce->reduction.skip_nan);
    read_key(reader, "out", NAME, &reduce->out);
    read_expression_keys(reader, &reduce->keys);
    reduce->reduction.per_rank = scope == 1;
    for (int dim = 0; dim < 3; dim++)
        reduce->reduction.keep[dim] = !axes[dim];
    TRY(reader_finish(reader));
    TRY(check_field_or_expr(has_field, expr));
    TRY(parse_texts("expr", expr, &reduce->expr));
    return check_keys_or_field(&reduce->keys, has_field, cluster);
}

/* Their number is 0 for a field. */
static pencil_status list_texts(const Reduce *reduce, FormulaText *texts, int *count) {
    const Texts *expr = &reduce->expr;
    *count = 0;
    return reduce->field.text[0]
               ? PENCIL_OK
               : formula_list("expr", expr->single, expr->list, expr->count, texts, count);
}

static pencil_status proofread(Run *run, const void *arguments) {
    FormulaText texts[MAX_LISTED_EXPRESSIONS];
    int count;
    TRY(list_texts(arguments, texts, &count));
    return count > 0 ? expression_proofread(run, texts, count) : PENCIL_OK;
}

static pencil_status reduce_to_json(Run *run, const Reduce *reduce,
                                    const pencil_description *reduced, const Command *command,
                                    CommandResult *result) {
    const int64_t *shape = reduced->grid.gdims;
    pencil_dtype dtype = reduced->settings.dtype;
    TRY(dispatch_for_reply(run, reduced, reduction_list_axis(&reduce->reduction), command, result));
    FREED void *room = result->values;
    const pencil_reduction *reduction = &reduce->reduction;
    const bool *keep = reduction->keep;
    Results values = {room, .dtype = dtype};
    int listed = reduce->expr.count;
    if (listed > 0)
        results_nest(&values, listed, volume(shape) / listed * dtype_bytes(dtype));
    results_nest_axes(&values, (bool[]){keep[0] || reduction->per_rank, keep[1], keep[2]}, shape,
                      dtype_bytes(dtype));
    json_object_set_new(run->result, "value", run_array(run, values, &room));
    return PENCIL_OK;
}

static pencil_status reduce_values(Run *run, const Reduce *reduce, const pencil_description *from,
                                   const Field *inputs, int input_count, Command *command) {
    const pencil_reduction *reduction = &reduce->reduction;
    Slice kept = slice_of_all(from->grid.gdims);
    for (int dim = 0; dim < 3; dim++)
        kept.count[dim] *= reduction->keep[dim];
    Product product = {
        .name = reduce->out, .inputs = inputs, .input_count = input_count, .taken = &kept};
    TRY(reduce_result(from, reduction, reduce->expr.count, &product.description));
    CommandResult result = {0};
    if (reduce->out.text[0]) {
        TRY(produce(run->dispatcher, &product, command, &result, NULL));
        json_object_set_new(run->result, "out", json_string(reduce->out.text));
    } else {
        TRY(reduce_to_json(run, reduce, &product.description, command, &result));
    }
    run_report(run,
               json_pack("{ss so}", "dtype", dtype_name(product.description.settings.dtype).text,
                         "ms", measure_json(result.report.ms)));
    return PENCIL_OK;
}

static pencil_status reduce_expression(Expression *expression, const Reduce *reduce) {
    pencil_description from;
    TRY(expression_describe(expression, &from));
    ExpressionPayload *payload = &expression->payload;
    payload->reduction = reduce->reduction;
    payload->expression.text = reduce->expr.single;
    payload->expression.list = reduce->expr.list;
    payload->expression.list_count = reduce->expr.count;
    Command command = expression_command(expression, COMMAND_REDUCE_EXPR);
    return reduce_values(expression->run, reduce, &from, expression->fields,
                         expression->field_count, &command);
}

static pencil_status run_reduce(Run *run, const void *arguments) {
    const Reduce *reduce = arguments;
    FormulaText texts[MAX_LISTED_EXPRESSIONS];
    int count;
    TRY(list_texts(reduce, texts, &count));
    if (count > 0) {
        SCOPED(expression_close) Expression expression = {0};
        TRY(expression_open(run, &reduce->keys, texts, count, false, &expression));
        return reduce_expression(&expression, reduce);
    }
    Field field;
    TRY(catalog_get(&run->dispatcher->fields, "field", reduce->field.text, &field));
    pencil_description from = describe(&field);
    Command command = {
        .kind = COMMAND_REDUCE, .inputs = {field.id}, .payload = PAYLOAD(reduce->reduction)};
    return reduce_values(run, reduce, &from, &field, 1, &command);
}

const Operation REDUCE = {.name = "reduce",
                          .argument_bytes = sizeof(Reduce),
                          .decode = decode,
                          .proofread = proofread,
                          .run = run_reduce};
