#include "histogram.h"

#include "base/failure.h"
#include "elements/half.h"
#include "expression/formula.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

pencil_status histogram_texts(const char *text, const pencil_histogram_options *options,
                              FormulaText texts[MAX_FORMULA_TEXTS], int *count) {
    const char *const pair[] = {text, options->second};
    int weights = 0;
    TRY(formula_list("expr", options->second ? NULL : text, pair, options->second ? 2 : 0, texts,
                     count));
    if (options->weights || options->weight_count != 0)
        TRY(formula_list("weights", options->weights, options->weight_list, options->weight_count,
                         texts + *count, &weights));
    *count += weights;
    return PENCIL_OK;
}

/* As np.linspace. */
static double even_edge(double low, double high, int64_t bins, int64_t i) {
    double scale = isfinite(high - low) ? 1 : 2; /* halves cannot overflow */
    double step = (high / scale - low / scale) / (double)bins;
    volatile double risen = (double)i * step; /* rounded, as in NumPy, and not fused */
    return i == bins ? high : fmin(scale * (risen + low / scale), high);
}

/* Rounding cannot make one of two edges that lie this far apart. */
static double least_width(double low, double high) {
    return 4 * fmax(DBL_EPSILON * fmax(fabs(low), fabs(high)), DBL_TRUE_MIN);
}

static pencil_status check_widths(const pencil_bins *bins) {
    double low = bins->range[0], high = bins->range[1];
    if (low == high || (high - low) / (double)bins->count >= least_width(low, high))
        return PENCIL_OK;
    for (int64_t i = 0; i < bins->count; i++)
        if (even_edge(low, high, bins->count, i) >= even_edge(low, high, bins->count, i + 1))
            return FAIL_PARAM("range",
                              "range is [%.17g,%.17g], too narrow for f64 to tell %" PRId64
                              " bins apart; give a wider one, or fewer bins",
                              low, high, bins->count);
    return PENCIL_OK;
}

static pencil_status resolve_bins(pencil_bins *bins) {
    if (bins->count == 0 && !bins->edges)
        bins->count = DEFAULT_BINS;
    if (bins->count < 1 || bins->count > MAX_BINS)
        return FAIL_PARAM("bins", "there are %" PRId64 " bins; give 1 to %d", bins->count,
                          MAX_BINS);
    if (bins->edges && bins->has_range)
        return FAIL_PARAM("range", "bins gives the edges already; leave range out");
    for (int64_t i = 0; bins->edges && i < bins->count; i++)
        if (!(bins->edges[i] <= bins->edges[i + 1]))
            return FAIL_PARAM("bins",
                              "edge %" PRId64 " is %.15g and the next %.15g; give rising edges", i,
                              bins->edges[i], bins->edges[i + 1]);
    const double *range = bins->range;
    if (bins->has_range && !(isfinite(range[0]) && isfinite(range[1]) && range[0] <= range[1]))
        return FAIL_PARAM("range",
                          "range is [%.15g,%.15g]; give two finite numbers, the lower first",
                          range[0], range[1]);
    return bins->has_range ? check_widths(bins) : PENCIL_OK;
}

pencil_status histogram_resolve(pencil_histogram_options *options) {
    if (options->keep[0] && options->keep[1] && options->keep[2])
        return FAIL_PARAM("axes", "axes is empty; name at least one axis to count over");
    if (!options->second)
        options->bins[1] = (pencil_bins){.count = 1};
    TRY(resolve_bins(&options->bins[0]));
    TRY(resolve_bins(&options->bins[1]));
    if (options->bins[0].count * options->bins[1].count > MAX_BINS)
        return FAIL_PARAM("bins",
                          "there are %" PRId64 " x %" PRId64 " bins; give at most %d in all",
                          options->bins[0].count, options->bins[1].count, MAX_BINS);
    return PENCIL_OK;
}

double histogram_counts(const pencil_histogram_options *options, const int64_t points[3]) {
    double counts =
        (double)(options->bins[0].count * options->bins[1].count) * fmax(1, options->weight_count);
    for (int dim = 0; dim < 3; dim++)
        counts *= options->keep[dim] ? (double)points[dim] : 1;
    return counts;
}

pencil_status histogram_check_counts(double counts) {
    if (counts > 0x1p56)
        return FAIL_PARAM("axes",
                          "the result would have more than 2^56 counts; count over more axes");
    return PENCIL_OK;
}

static double rounded(pencil_scalar precision, double value) {
    if (precision == PENCIL_F16)
        return half_to_double(half_from_double(value));
    return precision == PENCIL_F32 ? (float)value : value;
}

/* False if that leaves a bin without width, or an edge that is not finite. */
static bool write_even_edges(double low, double high, int64_t bins, pencil_scalar precision,
                             double *edges) {
    bool have_width = true;
    for (int64_t i = 0; i <= bins; i++) {
        edges[i] = rounded(precision, even_edge(low, high, bins, i));
        have_width &= isfinite(edges[i]) && (i == 0 || edges[i - 1] < edges[i]);
    }
    return have_width;
}

void histogram_edges(const pencil_bins *bins, double least, double greatest,
                     pencil_scalar precision, double *edges) {
    if (bins->edges) {
        memcpy(edges, bins->edges, (bins->count + 1) * sizeof *edges);
        return;
    }
    double low = isfinite(least) ? least : 0, high = isfinite(greatest) ? greatest : 1;
    if (bins->has_range) {
        low = bins->range[0];
        high = bins->range[1];
    }
    if (low == high) {
        low -= 0.5;
        high += 0.5;
    }
    if (bins->has_range && write_even_edges(low, high, bins->count, precision, edges))
        return;
    /* Bins finer than the values stay f64, and still hold the values at both ends. */
    if (bins->has_range && isfinite(rounded(precision, low)))
        low = fmin(low, rounded(precision, low));
    if (bins->has_range && isfinite(rounded(precision, high)))
        high = fmax(high, rounded(precision, high));
    if (write_even_edges(low, high, bins->count, PENCIL_F64, edges))
        return;
    double margin = (double)bins->count * least_width(low, high);
    write_even_edges(fmax(low - margin, -DBL_MAX), fmin(high + margin, DBL_MAX), bins->count,
                     PENCIL_F64, edges);
}
