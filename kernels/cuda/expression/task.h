/* What the host tells a generated kernel, for C and NVRTC alike.

   A block's threads form a tile, a box with a power of two of points along each axis. Each thread
   walks a line of points along one axis, a tile's width at a time, so a block covers a brick:

        line axis ->
      +-----+-----+-----+-----+
      | 0 1 | 0 1 | 0 1 | 0 1 |      a tile of 2 x 2 threads, with lines of 4 points
      | 2 3 | 2 3 | 2 3 | 2 3 |
      +-----+-----+-----+-----+

   Most of an address is then worked out once for the whole line. Lines never run along a kept axis,
   so each thread works for one total or one histogram. The bricks that have the same kept indices
   are the slices of one target.

   A block that counts takes several slices of a target in turn, since handing its counts over is
   dear. Where those fill a multiprocessor's shared memory, it has several crews, each a tile. */
#ifndef PENCIL_CUDA_EXPRESSION_TASK_H
#define PENCIL_CUDA_EXPRESSION_TASK_H

#include "bins.h"
#include "expression/program.h"

enum { TILE_THREADS = 256 };

/* A View, counted in scalars from the zone's first point, so that 32 bits are usually enough. A
   point lies at its indices times the strides, less `first`. */
typedef struct {
    char *data;
    int64_t stride[3], first;
} TaskView;

typedef struct {
    int64_t start[3], count[3]; /* of the zone */
    int tile[3], line_points;
    uint32_t bricks[3];
    int64_t blocks, targets, slices;

    /* A reduction in which several bricks share a total leaves a partial total for each, which a
       second kernel joins. These lie as a dense array of `slices` x `totals`. */
    double *partials;
    int64_t totals;
    int totals_across; /* that a block of the second kernel takes */

    /* A block's shared memory has any edges, and then its own histograms. */
    int shared_bytes;
    int copies; /* of each, so that a warp's threads do not meet at a count; 0 if none would fit */
} Bricks;

typedef struct {
    Bricks zone;
    int64_t points[3], first_negative_mode[3];
    int64_t taken_start[3], taken_stride[3];
    TaskView to;
    int64_t list_stride; /* in doubles */
    double scale;
    Bins bins[2];
    double *strays;
    double numbers[MAX_NUMBERS];
    TaskView views[MAX_INPUTS];
} ExpressionTask;

#endif
