#include "operations/histogram.h"
#include "elements/dtype.h"
#include "operations/delivery.h"
#include "operations/histogram_request.h"
#include "request/document.h"
#include "request/results.h"

#include <stdlib.h>
#include <string.h>

static pencil_status proofread(Run *run, const void *arguments) {
    const Histogram *histogram = arguments;
    FormulaText texts[MAX_FORMULA_TEXTS];
    int count;
    TRY(histogram_texts(histogram->text, &histogram->options, texts, &count));
    return expression_proofread(run, texts, count);
}

static void report_counts(Run *run, const pencil_histogram_options *options,
                          const int64_t points[3], void **values) {
    const int64_t rows = options->bins[0].count, columns = options->bins[1].count,
                  size = sizeof(double), listed = options->weight_count;
    bool are_whole = !options->weights && listed == 0 && !options->density;
    Results counts = {*values,
                      {PENCIL_F64, 1},
                      .wholeness = are_whole ? RESULTS_ARE_COUNTS : RESULTS_AS_THEY_ARE};
    if (listed > 0)
        results_nest(&counts, listed, (int64_t)histogram_counts(options, points) / listed * size);
    results_nest_axes(&counts, options->keep, points, rows * columns * size);
    results_nest(&counts, rows, columns * size);
    if (options->second)
        results_nest(&counts, columns, size);
    json_object_set_new(run->result, "counts", run_array(run, counts, values));
}

static json_t *edges_json(Run *run, const pencil_bins *bins, const double *edges) {
    return run_array(run, results_list(edges, bins->count + 1, RESULTS_AS_THEY_ARE), NULL);
}

static void report(Run *run, const pencil_histogram_options *options,
                   const pencil_histogram_result *result, double ms) {
    json_t *edges = edges_json(run, &options->bins[0], result->edges[0]);
    if (options->second)
        edges = json_pack("[oo]", edges, edges_json(run, &options->bins[1], result->edges[1]));
    run_report(run, json_pack("{so so sI sI so}", "edges", edges, "kept", axes_json(options->keep),
                              "outside", (json_int_t)result->outside, "nan",
                              (json_int_t)result->nan, "ms", measure_json(ms)));
}

static pencil_status check_size(const Run *run, const pencil_histogram_options *options,
                                double counts, bool has_out) {
    if (!has_out && !run_has_room_for(run, counts))
        return REFUSE(LIMIT_EXCEEDED, "bins",
                      "the result has %.15g counts, and JSON takes at most %d; name a field for it "
                      "with out, or use fewer bins",
                      counts, MAX_RESULT_NUMBERS);
    if (max64(options->bins[0].count, options->bins[1].count) > MAX_RESULT_NUMBERS)
        return REFUSE(LIMIT_EXCEEDED, "bins",
                      "the reply has the edges, and JSON takes at most %d; use fewer bins",
                      MAX_RESULT_NUMBERS);
    return histogram_check_counts(counts);
}

static pencil_status open_out(Expression *expression, const Name *out,
                              const pencil_description *values, Delivery *delivery) {
    const pencil_histogram_options *options = &expression->payload.histogram;
    Consignment consignment = {*out,
                               values,
                               options->keep,
                               expression->fields,
                               expression->field_count,
                               {{"the bins", options->bins[0].count, -1}},
                               1};
    if (options->second)
        consignment.further[consignment.further_count++] =
            (FurtherIndex){"the second value's bins", options->bins[1].count, -2};
    if (options->weight_count > 0)
        consignment.further[consignment.further_count++] =
            (FurtherIndex){"the list of weights", options->weight_count, 1};
    return delivery_open(expression->run, &consignment, delivery);
}

static pencil_status count(Expression *expression, const Name *out) {
    SCOPED(delivery_close) Delivery delivery = {0};
    Run *run = expression->run;
    const pencil_histogram_options *options = &expression->payload.histogram;
    const pencil_bins *bins = options->bins;
    pencil_description values;
    TRY(expression_describe(expression, &values));
    double counts = histogram_counts(options, values.grid.gdims);
    TRY(check_size(run, options, counts, out->text[0]));
    TRY(out->text[0] ? open_out(expression, out, &values, &delivery) : PENCIL_OK);
    Command command = expression_command(expression, COMMAND_HISTOGRAM);
    FREED void *room = NULL;
    TRY(allocate_result(run, (int64_t)counts * (int64_t)sizeof(double), &room));
    FREED double *edges =
        reallocarray(NULL, (size_t)(bins[0].count + bins[1].count + 2), sizeof *edges);
    if (!edges)
        return FAIL_ALLOCATION("the result");
    pencil_histogram_result result = {.edges = {edges, edges + bins[0].count + 1}, .counts = room};
    CommandResult done = {.values = &result};
    TRY(dispatch(run->dispatcher, &command, &done));
    if (out->text[0])
        TRY(delivery_finish(run, &delivery, result.counts));
    else
        report_counts(run, options, values.grid.gdims, &room);
    report(run, options, &result, done.report.ms);
    return PENCIL_OK;
}

/* A request that gave no expression must not hear of a line and a column. */
static pencil_status check_field(Run *run, const Name *name) {
    Field field;
    TRY(catalog_get(&run->dispatcher->fields, "field", name->text, &field));
    if (dtype_as_lanes(field.settings.dtype).lanes == 1)
        return PENCIL_OK;
    return FAIL_PARAM(
        "field",
        "\"%s\" is %s, and a histogram counts real numbers; give expr instead, such as "
        "abs(u) or lane(u, 0)",
        name->text, dtype_name(field.settings.dtype).text);
}

static pencil_status run_histogram(Run *run, const void *arguments) {
    const Histogram *histogram = arguments;
    if (histogram->keys.field.text[0])
        TRY(check_field(run, &histogram->keys.field));
    FormulaText texts[MAX_FORMULA_TEXTS];
    int text_count;
    TRY(histogram_texts(histogram->text, &histogram->options, texts, &text_count));
    SCOPED(expression_close) Expression expression = {0};
    TRY(expression_open(run, &histogram->keys, texts, text_count, true, &expression));
    expression.payload.histogram = histogram->options;
    return count(&expression, &histogram->out);
}

static Table table_of(const char *result) {
    const char *edges = text_member(result, "edges");
    bool is_joint = edges && edges[1] == '[';
    Table table = {text_member(result, "kept"), .numbers = text_member(result, "counts")};
    Column *column = table.columns;
    for (int i = 0; i <= is_joint; i++) {
        const char *labels = is_joint ? text_item(edges, i) : edges;
        *column++ = (Column){i ? "low2" : "low", labels, .level = is_joint - i};
        *column++ = (Column){i ? "high2" : "high", labels, .level = is_joint - i, .ahead = 1};
    }
    column->heading = "count";
    size_t levels = 1 + is_joint;
    while (text_item(table.kept, (int64_t)levels - 1 - is_joint))
        levels++;
    if (table.numbers && strspn(table.numbers, "[") > levels)
        table.list = "weight";
    return table;
}

const Operation HISTOGRAM = {.name = "histogram",
                             .argument_bytes = sizeof(Histogram),
                             .decode = histogram_decode,
                             .proofread = proofread,
                             .run = run_histogram,
                             .table = table_of};
