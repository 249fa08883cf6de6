#include "operations/histogram.h"
#include "elements/dtype.h"
#include "operations/expression.h"
#include "request/document.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *text;
    ExpressionKeys keys;
    pencil_histogram_options options; /* with no edges yet */
    const json_t *edges[2];
    int dimensions;
} Histogram;

static bool is_numbers(const json_t *list, size_t least, size_t most) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!is_number(json_array_get(list, i)))
            return false;
    return json_array_size(list) >= least && json_array_size(list) <= most;
}

/* As in np.histogram2d: in a joint histogram a pair has an entry for each value, and anything else
   holds for both. */
static pencil_status read_bins(Histogram *histogram, const json_t *bins, const json_t *range,
                               int i) {
    pencil_bins *read = &histogram->options.bins[i];
    if (histogram->dimensions == 2 && json_array_size(bins) == 2)
        bins = json_array_get(bins, (size_t)i);
    if (histogram->dimensions == 2 && json_array_size(range) == 2 && !is_numbers(range, 2, 2))
        range = json_array_get(range, (size_t)i);
    if (is_numbers(bins, 2, SIZE_MAX)) {
        histogram->edges[i] = bins;
        read->count = (int64_t)json_array_size(bins) - 1;
    } else if (bins && !json_is_null(bins) &&
               (!whole_number(bins, &read->count) || read->count < 1)) {
        return FAIL_PARAM("bins",
                          "bins is %s; give a count of 1 or more, or an array of rising edges",
                          phrase_value(bins).text);
    }
    read->has_range = range && !json_is_null(range);
    if (read->has_range && !is_numbers(range, 2, 2))
        return FAIL_PARAM("range",
                          "range is %s; give [low, high], or for a joint histogram two of those",
                          phrase_value(range).text);
    for (size_t end = 0; end < 2; end++)
        read->range[end] = number_value(json_array_get(range, end));
    return PENCIL_OK;
}

static pencil_status read_texts(Histogram *histogram, const json_t *expr) {
    TRY(check_field_or_expr(histogram->keys.field.text[0], expr));
    histogram->dimensions = expr ? (int)min64((int64_t)list_length(expr), 3) : 1;
    histogram->text = "field";
    if (histogram->dimensions != 1 && histogram->dimensions != 2)
        return FAIL_PARAM("expr", "expr is %s; give one expression, or two for a joint histogram",
                          phrase_value(expr).text);
    if (expr)
        TRY(form_parse(EXPRESSION_TEXT, "expr", list_item(expr, 0), &histogram->text));
    if (histogram->dimensions == 2)
        TRY(form_parse(EXPRESSION_TEXT, "expr", list_item(expr, 1), &histogram->options.second));
    return PENCIL_OK;
}

/* The options with their edges, which `room` holds for the caller to free. */
static pencil_status resolve(const Histogram *histogram, pencil_histogram_options *options,
                             double **room) {
    size_t lengths[2] = {json_array_size(histogram->edges[0]),
                         json_array_size(histogram->edges[1])};
    double *edges = *room = calloc(lengths[0] + lengths[1] + 1, sizeof *edges);
    if (!edges)
        return FAIL_ALLOCATION("the edges");
    *options = histogram->options;
    for (int i = 0; i < 2; edges += lengths[i++]) {
        for (size_t edge = 0; edge < lengths[i]; edge++)
            edges[edge] = number_value(json_array_get(histogram->edges[i], edge));
        options->bins[i].edges = lengths[i] > 0 ? edges : NULL;
    }
    return histogram_resolve(options);
}

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    Histogram *histogram = arguments;
    bool axes[3] = {true, true, true};
    read_key(reader, "field", NAME, &histogram->keys.field);
    const json_t *expr = read_any(reader, "expr");
    const json_t *bins = read_any(reader, "bins"), *range = read_any(reader, "range");
    read_key(reader, "weights", EXPRESSION_TEXT, &histogram->options.weights);
    read_key(reader, "density", BOOLEAN, &histogram->options.density);
    read_key(reader, "axes", AXES, axes);
    read_expression_keys(reader, &histogram->keys);
    TRY(reader_finish(reader));
    TRY(read_texts(histogram, expr));
    for (int i = 0; i < histogram->dimensions; i++)
        TRY(read_bins(histogram, bins, range, i));
    for (int dim = 0; dim < 3; dim++)
        histogram->options.keep[dim] = !axes[dim];
    TRY(check_expression_keys(&histogram->keys, cluster));
    double *room;
    pencil_status status = resolve(histogram, &(pencil_histogram_options){0}, &room);
    free(room);
    return status;
}

static pencil_status proofread(Run *run, const void *arguments) {
    const Histogram *histogram = arguments;
    FormulaText texts[MAX_FORMULA_TEXTS];
    return expression_proofread(run, texts,
                                histogram_texts(histogram->text, &histogram->options, texts));
}

enum { DEEPEST = 4 }; /* two kept axes, and the bins of two values */

/* The levels of nested arrays, outermost first. */
typedef struct {
    int depth;
    int64_t length[DEEPEST], stride[DEEPEST];
    bool is_whole;
} Nest;

// NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST
static json_t *nest_json(const Nest *nest, int level, const double *values) {
    if (level == nest->depth || level == DEEPEST)
        return nest->is_whole ? json_integer((json_int_t)*values) : real_json(*values);
    json_t *array = json_array();
    for (int64_t i = 0; i < nest->length[level]; i++)
        json_array_append_new(array, nest_json(nest, level + 1, values + i * nest->stride[level]));
    return array;
}

static void add_level(Nest *nest, int64_t length, int64_t stride) {
    nest->length[nest->depth] = length;
    nest->stride[nest->depth++] = stride;
}

static void report(Run *run, const pencil_histogram_options *options, const int64_t points[3],
                   const pencil_histogram_result *result) {
    const pencil_bins *bins = options->bins;
    Nest counts = {.is_whole = !options->weights && !options->density};
    json_t *kept = json_array();
    for (int64_t dim = 0, stride = bins[0].count * bins[1].count; dim < 3; dim++)
        if (options->keep[dim]) {
            add_level(&counts, points[dim], stride);
            stride *= points[dim];
            json_array_append_new(kept, json_string(AXIS_NAMES[dim]));
        }
    add_level(&counts, bins[0].count, bins[1].count);
    json_t *edges = nest_json(&(Nest){1, {bins[0].count + 1}, {1}, false}, 0, result->edges[0]);
    if (options->second) {
        add_level(&counts, bins[1].count, 1);
        edges =
            json_pack("[oo]", edges,
                      nest_json(&(Nest){1, {bins[1].count + 1}, {1}, false}, 0, result->edges[1]));
    }
    run_report(run, json_pack("{so so so sI sI}", "edges", edges, "counts",
                              nest_json(&counts, 0, result->counts), "kept", kept, "outside",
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
    ExpressionPayload *header = &expression->header;
    header->histogram = *options;
    header->second = expression_pack_text(expression, options->second);
    header->weights = expression_pack_text(expression, options->weights);
    for (int i = 0; i < 2; i++)
        header->edges[i] = expression_pack(expression, bins[i].edges,
                                           (bins[i].count + 1) * (int64_t)sizeof(double));
    Command command;
    TRY(expression_command(expression, COMMAND_HISTOGRAM, &command));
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
        status = resolve(histogram, &options, &edges);
    if (status == PENCIL_OK)
        status = count(&expression, &options);
    free(edges);
    expression_close(&expression);
    return status;
}

static void print_cell(FILE *out, const json_t *cell, char end) {
    if (json_is_string(cell))
        fputs(json_string_value(cell), out);
    else
        json_dumpf(cell, out, JSON_ENCODE_ANY);
    fputc(end, out);
}

/* A row for each count under `counts`, which `path` has led to. */
// NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST
static void print_rows(FILE *out, const json_t *result, const json_t *counts, size_t *path,
                       size_t depth) {
    for (path[depth] = 0; path[depth] < json_array_size(counts); path[depth]++)
        print_rows(out, result, json_array_get(counts, path[depth]), path, depth + 1);
    if (json_is_array(counts))
        return;
    size_t kept = json_array_size(json_object_get(result, "kept"));
    for (size_t level = 0; level < kept; level++)
        fprintf(out, "%zu,", path[level]);
    for (size_t level = kept; level < depth; level++) {
        const json_t *edges = json_object_get(result, "edges");
        edges = depth - kept == 2 ? json_array_get(edges, level - kept) : edges;
        print_cell(out, json_array_get(edges, path[level]), ',');
        print_cell(out, json_array_get(edges, path[level] + 1), ',');
    }
    print_cell(out, counts, '\n');
}

static void print_csv(FILE *out, const json_t *result) {
    const json_t *kept = json_object_get(result, "kept"),
                 *counts = json_object_get(result, "counts");
    for (size_t i = 0; i < json_array_size(kept); i++)
        print_cell(out, json_array_get(kept, i), ',');
    bool is_joint = json_is_array(json_array_get(json_object_get(result, "edges"), 0));
    fputs(is_joint ? "low,high,low2,high2,count\n" : "low,high,count\n", out);
    if (counts)
        print_rows(out, result, counts, (size_t[DEEPEST + 1]){0}, 0);
}

const Operation HISTOGRAM = {.name = "histogram",
                             .argument_bytes = sizeof(Histogram),
                             .decode = decode,
                             .proofread = proofread,
                             .run = run_histogram,
                             .print_csv = print_csv};
