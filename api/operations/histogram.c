#include "histogram.h"

#include "base/failure.h"
#include "expression/formula.h"

#include <inttypes.h>
#include <math.h>

int histogram_texts(const char *text, const pencil_histogram_options *options,
                    FormulaText texts[MAX_FORMULA_TEXTS]) {
    int count = 0;
    texts[count++] = (FormulaText){text, "expr", options->second ? "expr[0]" : "expr"};
    if (options->second)
        texts[count++] = (FormulaText){options->second, "expr", "expr[1]"};
    if (options->weights)
        texts[count++] = (FormulaText){options->weights, "weights", "weights"};
    return count;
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
    return PENCIL_OK;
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
    double counts = (double)(options->bins[0].count * options->bins[1].count);
    for (int dim = 0; dim < 3; dim++)
        counts *= options->keep[dim] ? (double)points[dim] : 1;
    return counts;
}

void histogram_even_edges(double low, double high, int64_t bins, double *edges) {
    if (low == high) {
        low -= 0.5;
        high += 0.5;
    }
    double scale = isfinite(high - low) ? 1 : 2; /* halves cannot overflow */
    double step = (high / scale - low / scale) / (double)bins;
    for (int64_t i = 0; i < bins; i++) {
        volatile double risen = (double)i * step; /* rounded, as in NumPy, and not fused */
        edges[i] = fmin(scale * (risen + low / scale), high);
    }
    edges[bins] = high;
}
