/* Solves a banded system along every line of one axis of a field. All of it is local. */
#ifndef PENCIL_OPERATIONS_BANDED_LINES_H
#define PENCIL_OPERATIONS_BANDED_LINES_H

#include "banded.h"
#include "script/totals.h"

typedef struct {
    int axis;

    /* Any matrix. It is read only while the script is written, as are the widths. */
    const pencil_band *bands;
    int band_count;
    bool is_periodic;

    /* Or else a ladder, on a scratch field; banded.h has the meanings. */
    const double *widths;     /* of all cells */
    const double *squares[3]; /* on the device, along the whole of the other two axes */
    double factor;
    bool is_held[2];
    const double *shift; /* read at each run */
    const Totals *mean;  /* may be NULL */
} LineSystem;

/* Changes an outline whose pieces are too thin to be solved where they lie. */
void lay_out_lines(const LineSystem *system, pencil_field *outline);

/* `to` has the points and type of `from`, in any layout, and may overlap it. */
pencil_status script_solve_lines(Script *script, const LineSystem *system, const pencil_field *from,
                                 const pencil_field *to);

#endif
