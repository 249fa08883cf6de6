/* What a launch of a line pass is told, for C, CUDA C++ and NVRTC alike. */
#ifndef PENCIL_CUDA_PASSES_TASK_H
#define PENCIL_CUDA_PASSES_TASK_H

#include "arithmetic/passes/phases.h"

enum { MOST_STRETCHES = 16 };

/* A block may take strands of longer lines, as strands.h tells, and then the second index of the
   block says which. A strand is every `count`-th point of a line, or else a run of its points. */
typedef struct {
    int count; /* 0 for whole lines */
    int reads_runs, writes_runs;
    int has_factors; /* its last stage multiplies by a table */
    int table_units; /* from one strand's tables to the next; 0 if they are the same */
} Strands;

/* What a GPU adds to a program's shape. In shared memory a block has its tile, a LineEntry for each
   line, and the tables. A load from global memory would queue behind those of the other blocks'
   tiles, even if L1 has it. */
typedef struct {
    int threads;
    int entries_start, tables_start; /* bytes */
    int table_units;                 /* 0 if they do not fit, and stay where they are */
    int shares_shells;               /* a tile's lines have the same square and spectrum */

    /* Where the last phase stores its results itself: two Outlets for each cell. */
    TablePlace outlets;
    Strands strands;
} BlockShape;

/* The point that a slot becomes, with a bit for the twin's line. */
typedef uint16_t Outlet;
enum { OUTLET_TWIN = 1 << 15, NO_OUTLET = OUTLET_TWIN - 1 };

/* The points from `first` to `end` of every line. Strides are in bytes. */
typedef struct {
    char *data;
    int64_t step, inner_stride, outer_stride;
    int first, end;
} Stretch;

/* Lines are numbered in rows along the inner axis, and tiles take them in that order. A row may
   have more numbers than lines, so that the next begins with a new tile. Tiles form a table of
   their own, which blocks share out: each takes one tile in each of its turns. There are several
   only with shells, or with tiles in the workspace. */
typedef struct {
    const char *tables;
    Stretch from[MOST_STRETCHES], to;
    int stretches;
    int reads_along, writes_along;     /* neighbouring threads take one line, and not one point */
    int is_misaligned;                 /* complex numbers must be moved as two reals */
    uint32_t row_lines, row, rows;     /* `row` is the numbers */
    uint32_t first_inner, first_outer; /* among the plan's entries */
    uint32_t tiles[2], blocks[2], row_turns, turns;
    double shift;
    double scale, factor; /* at the store, and in a division or shells */

    /* Of a division, its first mode. Of shells, `copy_size` totals for each team of warps that
       shares a spectrum with others, so that no two add to the same number. */
    double *totals;
    int64_t shells, spectra, copy_size;
    int is_kept[2]; /* the inner axis, and the outer */
    int warp_copies;
} TileTask;

#endif
