#include "operations/histogram_request.h"

#include "operations/histogram.h"

static bool is_numbers(const json_t *list, size_t least, size_t most) {
    return is_list_of_numbers(list) && json_array_size(list) >= least &&
           json_array_size(list) <= most;
}

/* As in np.histogram2d: in a joint histogram a pair has an entry for each value, and anything else
   holds for both. */
static pencil_status read_bins(Kept **kept, Histogram *histogram, const json_t *bins,
                               const json_t *range, int i) {
    pencil_bins *read = &histogram->options.bins[i];
    if (histogram->dimensions == 2 && json_array_size(bins) == 2)
        bins = json_array_get(bins, (size_t)i);
    if (histogram->dimensions == 2 && json_array_size(range) == 2 && !is_numbers(range, 2, 2))
        range = json_array_get(range, (size_t)i);
    if (is_numbers(bins, 2, SIZE_MAX)) {
        TRY(keep_numbers(kept, bins, &read->edges));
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

pencil_status histogram_decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    Histogram *histogram = arguments;
    bool axes[3] = {true, true, true};
    read_key(reader, "field", NAME, &histogram->keys.field);
    const json_t *expr = read_any(reader, "expr");
    const json_t *bins = read_any(reader, "bins"), *range = read_any(reader, "range");
    const json_t *weights = read_any(reader, "weights");
    read_key(reader, "density", BOOLEAN, &histogram->options.density);
    read_key(reader, "out", NAME, &histogram->out);
    read_key(reader, "axes", AXES, axes);
    read_expression_keys(reader, &histogram->keys);
    TRY(reader_finish(reader));
    TRY(read_texts(histogram, expr));
    TRY(parse_texts("weights", weights, &histogram->weights));
    histogram->options.weights = histogram->weights.single;
    histogram->options.weight_list = histogram->weights.list;
    histogram->options.weight_count = histogram->weights.count;
    for (int i = 0; i < histogram->dimensions; i++)
        TRY(read_bins(reader->kept, histogram, bins, range, i));
    for (int dim = 0; dim < 3; dim++)
        histogram->options.keep[dim] = !axes[dim];
    TRY(check_expression_keys(&histogram->keys, cluster));
    return histogram_resolve(&histogram->options);
}
