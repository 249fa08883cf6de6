/* The rules of histogram. */
#ifndef PENCIL_OPERATIONS_HISTOGRAM_H
#define PENCIL_OPERATIONS_HISTOGRAM_H

#include "expression/formula.h"

enum { DEFAULT_BINS = 64, MAX_BINS = 1 << 24 };

/* The one or two values, and then any weights. Returns their number. */
int histogram_texts(const char *text, const pencil_histogram_options *options,
                    FormulaText texts[MAX_FORMULA_TEXTS]);

/* Fills in the default numbers of bins. */
pencil_status histogram_resolve(pencil_histogram_options *options);

/* The counts of the whole result, as a double, since they may be any number. */
double histogram_counts(const pencil_histogram_options *options, const int64_t points[3]);

/* As np.linspace, from `low` to `high`; equal ones are moved half a unit apart. */
void histogram_even_edges(double low, double high, int64_t bins, double *edges);

#endif
