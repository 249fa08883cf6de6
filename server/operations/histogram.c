#include "operations/histogram.h"
#include "elements/dtype.h"
#include "operations/histogram_request.h"
#include "operations/results.h"
#include "request/document.h"

#include <stdlib.h>

static pencil_status proofread(Run *run, const void *arguments) {
    const Histogram *histogram = arguments;
    FormulaText texts[MAX_FORMULA_TEXTS];
    return expression_proofread(run, texts,
                                histogram_texts(histogram->text, &histogram->options, texts));
}

static void report(Run *run, const pencil_histogram_options *options, const int64_t points[3],
                   const pencil_histogram_result *result) {
    const int64_t rows = options->bins[0].count, columns = options->bins[1].count,
                  size = sizeof(double);
    const pencil_dtype f64 = {PENCIL_F64, 1};
    Results counts = {result->counts, f64, .is_whole = !options->weights && !options->density};
    results_nest_axes(&counts, options->keep, points, rows * columns * size);
    results_nest(&counts, rows, columns * size);
    json_t *edges = rows_json((Results){result->edges[0], .dtype = f64}, rows + 1, size);
    if (options->second) {
        results_nest(&counts, columns, size);
        edges = json_pack("[oo]", edges,
                          rows_json((Results){result->edges[1], .dtype = f64}, columns + 1, size));
    }
    run_report(run, json_pack("{so so so sI sI}", "edges", edges, "counts", results_json(counts),
                              "kept", axes_json(options->keep), "outside",
                              (json_int_t)result->outside, "nan", (json_int_t)result->nan));
}

static pencil_status count(Expression *expression, const pencil_histogram_options *options) {
    Run *run = expression->run;
    const pencil_bins *bins = options->bins;
    pencil_description values;
    TRY(expression_describe(expression, &values));
    double counts = histogram_counts(options, values.grid.gdims);
    if (counts > MAX_RESULT_NUMBERS)
        return REFUSE(LIMIT_EXCEEDED, "bins",
                      "the result has %.15g counts, and JSON takes at most %d; use fewer bins, or "
                      "count over more axes",
                      counts, MAX_RESULT_NUMBERS);
    expression->payload.histogram = *options;
    Command command = expression_command(expression, COMMAND_HISTOGRAM);
    double *room =
        calloc((size_t)(bins[0].count + bins[1].count + 2) + (size_t)counts, sizeof *room);
    if (!room)
        return FAIL_ALLOCATION("the result");
    pencil_histogram_result result = {.edges = {room, room + bins[0].count + 1},
                                      .counts = room + bins[0].count + bins[1].count + 2};
    CommandResult done = {.values = &result};
    pencil_status status = dispatch(run->dispatcher, &command, &done);
    if (status == PENCIL_OK) {
        report(run, options, values.grid.gdims, &result);
        json_object_set_new(run->result, "ms", measure_json(done.report.ms));
    }
    free(room);
    return status;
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
    int text_count = histogram_texts(histogram->text, &histogram->options, texts);
    Expression expression;
    pencil_histogram_options options;
    double *edges = NULL;
    pencil_status status =
        expression_open(run, &histogram->keys, texts, text_count, true, &expression);
    if (status == PENCIL_OK)
        status = histogram_options(histogram, &options, &edges);
    if (status == PENCIL_OK)
        status = count(&expression, &options);
    free(edges);
    expression_close(&expression);
    return status;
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
    return table;
}

const Operation HISTOGRAM = {.name = "histogram",
                             .argument_bytes = sizeof(Histogram),
                             .decode = histogram_decode,
                             .proofread = proofread,
                             .run = run_histogram,
                             .table = table_of};
