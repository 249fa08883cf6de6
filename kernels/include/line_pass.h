/* A line pass reads whole lines of one axis, a few at a time, runs up to three steps on them while
   they are on chip or in the cache, and writes them once:

       read -> a transform -> a step on the modes -> a second transform -> scale and write

   Each step may be left out. */
#ifndef PENCIL_LINE_PASS_H
#define PENCIL_LINE_PASS_H

#include "device.h"
#include "operations/resample.h"
#include "whole_lines.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Unscaled. A cosine, in the sense of basis_kinds.h, takes the two parts of complex numbers apart.
   A halved inverse ignores what a real line's transform cannot hold, as NumPy does. */
typedef struct {
    pencil_basis_kind kind; /* 0 for none */
    int64_t points;         /* which are more than the modes if those are halved */
    bool is_inverse;
    bool is_orthogonal; /* of cosines: lone modes are weighted as by the norm `ortho` */
} LineTransform;

/* Each has a table for some axes, with an entry for each index. */
typedef enum {
    MODES_KEPT,
    MODES_DIVIDED,   /* by the sum of three doubles and a shift; where that is 0, it becomes 0 */
    MODES_RESAMPLED, /* each of the second transform's is made from two, by Taps along the axis;
                        halved, from one */
    MODES_BINNED     /* into shells, by three ShellEntry; nothing is written */
} ModeStep;

/* A mode lies in the shell of the sum of its three squares. It adds to that shell's energy |mode|^2
   times its three weights, and to its modes the product of its three counts. */
typedef struct {
    double square, weight;
    int count;
} ShellEntry;

enum { FFT_ALIGNMENT = 16 /* bytes */, MOST_PASSES = 6 /* of an operation */ };

/* Writes the table entry of a global `index` along `dim`. */
typedef void TableEntry(const void *user, int dim, int64_t index, void *entry);

typedef struct {
    int axis;
    ModeStep step;
    LineTransform first, second;
    double scale; /* with a division or shells, part of that step */

    TableEntry *entry; /* called only while the pass is planned */
    const void *user;
    int64_t shells, spectra;
    int64_t spectrum_step[3]; /* from one global index to the next; 0 unless that axis is kept */

    /* This rank's lines, which are not empty, and the types and strides of the two sides. Runs may
       have other strides, at a cost in speed alone, unless it `is_steady`. */
    Cells from, to;
    bool
        is_steady; /* each run takes all lines in one piece, with FFT_ALIGNMENT and these strides */
    bool is_large; /* on all ranks: it is worth a kernel of its own */
    bool is_frugal; /* it takes no memory that would only save time */

    /* The operation transforms along this axis too, so neighbours along it may share their rounding
       errors and their NaNs. Two real lines can then go as one complex line. */
    bool mixes[3];
} LinePass;

typedef struct {
    int64_t work_bytes; /* that a run needs */
    int64_t held_bytes; /* of the device's memory, at most */
} LinePlan;             /* each device keeps more behind it */

typedef struct {
    const Lines *from; /* some or all of the plan's */
    const Cells *to;
    char *work;
    double shift; /* of a division */
    /* Shells add to the energy of each shell of each spectrum, and then to the modes of each shell.
       A division leaves here the two parts of the mode 0, 0, 0 as it was, unless this is NULL. */
    double *totals;
} LineRun;

/* A bound on the memory that a plan holds, with what its library takes while it runs. Neither
   library says, and FFTW aborts when it gets none. Only a GPU's tables can come to more. */
int64_t line_plan_bytes(const LinePass *pass);

#ifdef __cplusplus
}
#endif
#endif
