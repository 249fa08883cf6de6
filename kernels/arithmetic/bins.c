#include "expression.h"

#include <math.h>

Bins bins_of_edges(const double *edges, int64_t count, const double *on_device) {
    Bins bins = {.edges = on_device,
                 .low = edges[0],
                 .high = edges[count],
                 .scale = (double)count / (edges[count] - edges[0]),
                 .count = (int)count};
    for (int64_t i = 0; i <= count; i++) {
        double miss = fabs(bins_guess(&bins, edges[i]) - (double)i);
        bins.margin = fmax(bins.margin, miss < (double)count ? miss : (double)count);
    }
    bins.margin = fmin(bins.margin + 0x1p-40, (double)count); /* for the rounding of the test */
    bins.certainty = bins.margin < 0.5 ? (0.5 - bins.margin) * (0.5 - bins.margin) : 0;
    return bins;
}
