/* The rules of histogram. */
#ifndef PENCIL_OPERATIONS_HISTOGRAM_H
#define PENCIL_OPERATIONS_HISTOGRAM_H

#include "expression/formula.h"

enum { DEFAULT_BINS = 64, MAX_BINS = 1 << 24 };

/* The one or two values, and then any weights. */
pencil_status histogram_texts(const char *text, const pencil_histogram_options *options,
                              FormulaText texts[MAX_FORMULA_TEXTS], int *count);

/* Fills in the default numbers of bins. */
pencil_status histogram_resolve(pencil_histogram_options *options);

/* The counts of the whole result, as a double, since they may be any number. */
double histogram_counts(const pencil_histogram_options *options, const int64_t points[3]);

/* Refuses more counts than have addresses. */
pencil_status histogram_check_counts(double counts);

/* Writes the edges of resolved bins. `least` and `greatest` are the finite values' own, or are
   infinite without any, and matter only without a range. As in np.histogram, the edges of a
   range are rounded to the values' `precision`, so that an f32 0.7 lies in a range from 0.7. */
void histogram_edges(const pencil_bins *bins, double least, double greatest,
                     pencil_scalar precision, double *edges);

#endif
