/* Evenly spaced points of an array, as NumPy's a[start::stride][:count]. */
#ifndef PENCIL_SLICE_H
#define PENCIL_SLICE_H

#include "box.h"
#include "pencil_types.h"

/* A pencil_slice with its defaults filled in: a count of 0 is none. The stride is 1 along an axis
   of which at most one point is taken. */
typedef struct {
    int64_t start[3], stride[3], count[3];
} Slice;

Slice slice_of_all(const int64_t points[3]);

/* Refuses more points than an axis has from `start` on. */
pencil_status slice_check_count(int dim, int64_t start, int64_t stride, int64_t count,
                                int64_t points);

/* Refuses one that does not lie within `points`. */
pencil_status slice_resolve(const pencil_slice *wanted, const int64_t points[3], Slice *slice);

/* The points of the slice whose numbers, counted from its first, lie in `box`. */
Slice slice_within(const Slice *slice, Box box);

/* The reverse: the numbers of the slice's points that lie in `box`. */
Box slice_numbers_in(const Slice *slice, Box box);

bool slice_is_strided(const Slice *slice);

#endif
