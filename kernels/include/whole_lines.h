/* Whole lines of an axis, wherever they lie. A transpose would copy them into one pencil. A kernel
   that takes this table reads them from the peers' pencils itself, which saves that pass. */
#ifndef PENCIL_WHOLE_LINES_H
#define PENCIL_WHOLE_LINES_H

#include "geometry/box.h"
#include "pencil_types.h"

/* The same stretch of every line, in one rank's memory. Pieces differ in their strides. As in a
   BoxCopy, addresses are only known to be multiples of the scalar's size. */
typedef struct {
    const char *data;     /* the first line's point `first` */
    int64_t first, count; /* along the axis, from the box's start */
    int64_t stride[3];
} LinePiece;

enum { MOST_GPU_PIECES = 16 }; /* so that they can travel as a kernel's parameters */

typedef struct {
    int axis;
    Box box;            /* never empty */
    pencil_dtype dtype; /* never complex: see dtype_as_lanes() */
    const LinePiece
        *pieces; /* in the host's memory, in rising order; together they cover the box */
    int piece_count;
} Lines;

#endif
