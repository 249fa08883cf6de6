/* One transform, placed in a tile's line: the slots in which it wants its input and leaves its
   output, and the phases between. Every kind is one FFT, complex or real; cosine.h has how. */
#ifndef PENCIL_ARITHMETIC_PASSES_PLACED_H
#define PENCIL_ARITHMETIC_PASSES_PLACED_H

#include "cosine.h"
#include "stages.h"

typedef struct {
    pencil_basis_kind kind;
    CosineAxis cosine;
    bool is_real, is_backward;
    int64_t length; /* of the FFT */

    /* Stages take a real line as half as many cells. One of odd length is instead the real part of
       a complex line, whose imaginary part is its twin: zeros, or the second line of a pair. */
    bool is_staged, has_twin;
    Stages stages;
    int64_t point_start, mode_start, end; /* cells; the first two differ only for a library */
} Placed;

/* A slot, and the real number of the field's line that it holds, times a weight. Complex numbers
   count as two. A slot that is wanted with a weight of 0 must be cleared. */
typedef struct {
    int slot;
    int value; /* -1 for none */
    double weight;
} Spot;

typedef enum { INPUT, OUTPUT } End;

/* From the cell `start` on. False if it cannot be done with these radices. */
bool placed_lay_out(const LineTransform *transform, Radices radices, int64_t start, Placed *placed);

/* The reals to a point of the field's line, and its points. */
int placed_lanes(const Placed *placed, End end);
int placed_points(const Placed *placed, End end);

int placed_spot_count(const Placed *placed, End end);
Spot placed_spot(const Placed *placed, End end, int index, bool is_twin);

/* Whether it can fetch each mode of its input from any cell, times a weight. */
bool placed_can_fetch(const Placed *placed);

/* `fetched` is NULL, or has the slot and the weight of each mode. */
void placed_write(LineProgram *program, const Placed *placed, const Spot *fetched);

#endif
