#include "operations/compute.h"
#include "operations/domain.h"
#include "operations/expression.h"
#include "request/array_options.h"

#include <string.h>

typedef struct {
    FormulaText text;
    ExpressionKeys keys;
    Placement placement;
    Name out;
    pencil_dtype dtype;
    pencil_slice box;
    bool has_dtype, has_box, replaces;
} Compute;

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    Compute *compute = arguments;
    compute->text = (FormulaText){.param = "expr", .label = "expr"};
    require_key(reader, "expr", EXPRESSION_TEXT, &compute->text.text);
    require_key(reader, "out", NAME, &compute->out);
    read_expression_keys(reader, &compute->keys);
    read_placement(reader, &compute->placement);
    compute->has_dtype = read_key(reader, "dtype", DTYPE, &compute->dtype);
    read_key(reader, "replace", BOOLEAN, &compute->replaces);
    compute->has_box = read_slice(reader, &compute->box);
    compute->keys.given = &compute->placement;
    TRY(reader_finish(reader));
    return check_expression_keys(&compute->keys, cluster);
}

static pencil_status proofread(Run *run, const void *arguments) {
    return expression_proofread(run, &((const Compute *)arguments)->text, 1);
}

/* `grid` gives the points from which the box is taken, unless it has only the box's own. */
static pencil_status find_box(Expression *expression, const Compute *compute, Slice *taken,
                              pencil_description *box) {
    Dispatcher *dispatcher = expression->run->dispatcher;
    const Formula *formula = &expression->formula;
    pencil_description values;
    const char *grid = compute->keys.grid.text;
    if (grid[0] && catalog_find(&dispatcher->grids, grid, &expression->grid) &&
        formula_result(formula, NULL, dispatcher->cluster->ranks, &values) == PENCIL_OK &&
        compute_box_result(&values, &compute->box, taken, box) == PENCIL_OK &&
        memcmp(taken->count, expression->grid.settings.gdims, sizeof taken->count) == 0) {
        expression->payload.grid = values.grid;
        return PENCIL_OK;
    }
    TRY(expression_describe(expression, &values));
    return compute_box_result(&values, &compute->box, taken, box);
}

static pencil_status describe_box(Expression *expression, const Compute *compute, Slice *taken,
                                  Product *product) {
    pencil_description box;
    TRY(find_box(expression, compute, taken, &box));
    expression->payload.slice = compute->box;
    expression->payload.is_sliced = true;
    product->taken = taken;
    product->grid = expression->grid.id ? &expression->grid : NULL;
    pencil_description target = box;
    target.settings.dtype = compute->has_dtype ? compute->dtype : target.settings.dtype;
    Field out;
    if (!compute->replaces &&
        catalog_find(&expression->run->dispatcher->fields, compute->out.text, &out)) {
        TRY(check_dtype_of_out(compute->has_dtype ? &compute->dtype : NULL, &out));
        target = describe(&out);
    }
    return compute_box_into(&expression->formula, &box, &target, &product->description);
}

/* Beside so much work a second field costs little, and lets a cancel leave the first one whole. */
static bool is_long(const Expression *expression, const Product *product) {
    enum { COSTLY_POINT = 40, MOMENTS = 4 };
    const ClusterFacts *cluster = expression->run->dispatcher->cluster;
    int64_t cost = program_cost(&expression->formula.program);
    return cost >= COSTLY_POINT &&
           volume(product->description.grid.gdims) / cluster->ranks >=
               MOMENTS * moment_of_work(cluster->device == PENCIL_DEVICE_CUDA) / cost;
}

static pencil_status compute_into_field(Expression *expression, const Compute *compute) {
    Run *run = expression->run;
    Product product = {.name = compute->out,
                       .is_anew = compute->replaces,
                       .inputs = expression->fields,
                       .input_count = expression->field_count,
                       .given = *expression->keys->given};
    Slice taken;
    TRY(compute->has_box ? describe_box(expression, compute, &taken, &product)
                         : expression_product(
                               expression, compute->has_dtype ? &compute->dtype : NULL, &product));
    Command command = expression_command(expression, COMMAND_COMPUTE);
    CommandResult done = {0};
    Field made;
    Product aside = product;
    aside.writing = WRITE_AND_ADOPT;
    aside.adopted_rank = WHOLE_FIELD;
    pencil_status status = is_long(expression, &product)
                               ? produce(run->dispatcher, &aside, &command, &done, &made)
                               : PENCIL_NO_MEMORY;
    TRY(status == PENCIL_NO_MEMORY ? produce(run->dispatcher, &product, &command, &done, &made)
                                   : status);
    run_report_field(run, &made, done.report.ms);
    return PENCIL_OK;
}

static pencil_status run_compute(Run *run, const void *arguments) {
    const Compute *compute = arguments;
    SCOPED(expression_close) Expression expression = {0};
    TRY(expression_open(run, &compute->keys, &compute->text, 1, false, &expression));
    return compute_into_field(&expression, compute);
}

const Operation COMPUTE = {.name = "compute",
                           .argument_bytes = sizeof(Compute),
                           .decode = decode,
                           .proofread = proofread,
                           .run = run_compute};
