/* Work on each cell of a box, by what a table for each axis says of its index there. Cells are of
   f32 or f64. Tables are in the device's memory, and begin at the box's start. */
#ifndef PENCIL_TABLED_H
#define PENCIL_TABLED_H

#include "device.h"
#include "operations/resample.h"

enum { MOST_SOURCE_BOXES = 9 }; /* a pencil and the rim around it: three along each of two axes */

/* Each cell is made from eight, as if by its taps along x, then along y, and then along z. */
typedef struct {
    Cells to;
    const Taps *taps[3]; /* whose indices are coordinates of `from` */
    bool has_constants;  /* in any of them */
    bool is_complex;     /* then only every other lane gets the constants */
    int axis;            /* the fastest in all of them, along which their cells touch */
    Cells from[MOST_SOURCE_BOXES];
    int from_count;
} Interpolation;

/* Each cell, of one lane or two, gains the product of its three entries. Those are complex. */
typedef struct {
    Cells cells;
    const double *tables[3];
} Product;

#endif
