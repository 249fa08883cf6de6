/* An array of results as nested JSON arrays. table.h makes CSV of those. */
#ifndef PENCILD_RESULTS_H
#define PENCILD_RESULTS_H

#include "base/problem.h"

enum { DEEPEST_RESULT = 5 };

/* Without a level it is one element, whose lanes are an array if it has several. */
typedef struct {
    const void *values;
    pencil_dtype dtype;
    bool is_whole; /* f64 that are written as integers */
    int depth;
    int64_t length[DEEPEST_RESULT], stride[DEEPEST_RESULT]; /* outermost first; in bytes */
} Results;

/* Each adds levels inside those so far. The second adds the kept axes in the order x, y, z, of an
   array in which x is fastest, with `stride`. */
void results_nest(Results *results, int64_t length, int64_t stride);
void results_nest_axes(Results *results, const bool keep[3], const int64_t points[3],
                       int64_t stride);

json_t *results_json(Results results);

/* The same with one further level, the innermost. */
json_t *rows_json(Results results, int64_t length, int64_t stride);

/* The names of the axes that are set. */
json_t *axes_json(const bool axes[3]);

#endif
