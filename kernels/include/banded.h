/* Banded systems along the lines of an array. A solve is two sweeps along each line: elimination on
   the way up, and substitution on the way down.

   The way up only reads. It leaves a mark, the few numbers that it carries, at the start of each
   stretch of cells. The way down reads each stretch again, eliminates it from its mark,
   substitutes, and writes. So a solve reads twice and writes once, and rounds only once to the
   cells' type.

   Both sweeps are linear, so a line may be cut into pieces. Each piece goes up as if nothing lay
   below it, and sums itself up in a few numbers, its ends. Joining the ends of all pieces gives
   each its starts, the few numbers from which it can go down. */
#ifndef PENCIL_BANDED_H
#define PENCIL_BANDED_H

#include "device.h"
#include "geometry/split.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A system is a ladder, which differs from line to line (arithmetic/banded/ladder.h), or else any
   matrix that all lines share, as its factors (arithmetic/banded/factors.h). */
typedef struct {
    int reach; /* of factors: the bands on each side of the diagonal, 1 or 2. A ladder has 0. */
    bool is_periodic;
    int lanes; /* that are solved together: a ladder's 1 or 2. Each further one is another line. */
} SystemShape;

/* What a system's arithmetic reads. Pointers are to device memory, aligned to 16 bytes. */
typedef struct {
    SystemShape shape;
    /* For each stretch of this piece: a row of numbers for each cell, and then one for itself. */
    const double *pages;

    /* Of factors. */
    const double *pieces; /* a row for each piece of the line */
    const double *turn;

    /* Of a ladder. */
    const double *squares[2]; /* by a line's two indices; their sum and `shift` are its s */
    double shift, factor;
    bool is_held[2]; /* the value is 0 at the low wall, or the high one; otherwise the slope is */
    double *mean;    /* unless NULL, gets that of a singular line */
} BandedSystem;

/* Strides are in bytes: two across the lines, and then that along them. */
typedef struct {
    char *data;
    int64_t stride[3];
} LineArray;

typedef enum { BANDED_WHOLE, BANDED_UP, BANDED_JOIN, BANDED_DOWN } BandedPhase;

typedef struct {
    BandedSystem system;
    BandedPhase phase;
    int pieces;
    int64_t count[3];   /* in the order of the strides */
    pencil_dtype dtype; /* f32 or f64; the lanes that are solved together are aligned as one */
    LineArray from, to; /* the same cells, or apart */

    /* Doubles, with a lane for each line of a cell. Along the lines they have this piece's numbers;
       or in BANDED_JOIN, which spoils `ends`, those of one piece after the other. */
    LineArray ends, starts;
    double *marks; /* of banded_mark_bytes(); kept from BANDED_UP to BANDED_DOWN */
} BandedTask;

/* How many numbers a piece has. */
int banded_end_count(SystemShape shape);
int banded_start_count(SystemShape shape);

int64_t banded_mark_bytes(const Device *device, const BandedTask *task);

/* The devices' entries. The same task gives the same bits each time. */
pencil_status host_solve_lines(Stream stream, const BandedTask *given);
pencil_status cuda_solve_lines(Stream stream, const BandedTask *task);

/* A system's tables for one piece, in host memory. */
typedef struct {
    double *pages, *pieces, *turn;
} BandedTables;

/* Points the tables into `memory`, unless that is NULL. Returns the bytes that they take. */
int64_t banded_lay_out_tables(SystemShape shape, const Split *split, int part, double *memory,
                              BandedTables *tables);

/* Fills them for a ladder whose cells have these widths, along the whole line. */
void ladder_tabulate(const double *widths, const Split *split, int part,
                     const BandedTables *tables);

/* Fills them for these bands. PENCIL_INVALID if their matrix is singular. */
pencil_status factors_tabulate(SystemShape shape, const pencil_band bands[], const Split *split,
                               int part, const BandedTables *tables);

#ifdef __cplusplus
}
#endif
#endif
