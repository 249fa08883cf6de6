/* An array of results as nested JSON arrays. operations/table.h makes CSV of those. */
#ifndef PENCILD_RESULTS_H
#define PENCILD_RESULTS_H

#include "base/problem.h"

enum { DEEPEST_RESULT = 5 };

/* For f64: whether JSON has them as integers, and whether an attachment has too. */
typedef enum { RESULTS_AS_THEY_ARE, RESULTS_LOOK_WHOLE, RESULTS_ARE_COUNTS } Wholeness;

/* Without a level it is one element, whose lanes are an array if it has several. */
typedef struct {
    const void *values;
    pencil_dtype dtype;
    Wholeness wholeness;
    int depth;
    int64_t length[DEEPEST_RESULT], stride[DEEPEST_RESULT]; /* outermost first; in bytes */
} Results;

/* Each adds levels inside those so far. The second adds the kept axes in the order x, y, z, of an
   array in which x is fastest, with `stride`. */
void results_nest(Results *results, int64_t length, int64_t stride);
void results_nest_axes(Results *results, const bool keep[3], const int64_t points[3],
                       int64_t stride);

json_t *results_json(Results results);

/* The same as text without a terminator: the most bytes that it takes; and its end. */
size_t results_room(Results results);
char *results_write(char *out, Results results);

/* A list of f64 that follow each other. */
Results results_list(const double *values, int64_t count, Wholeness wholeness);

/* The names of the axes that are set. */
json_t *axes_json(const bool axes[3]);

#endif
