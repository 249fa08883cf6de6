/* A device's transforms, and its kernels over Fourier modes. cuFFT and FFTW are loaded at run time,
   so that the program starts without them and links neither. Streams and failures are as in
   device.h. */
#ifndef PENCIL_FOURIER_H
#define PENCIL_FOURIER_H

#include "banded.h"
#include "operations/resample.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Unscaled transforms of a dense array, along its `rank` fastest dimensions, or with a `first` of 2
   along the slowest alone: cuFFT is six times slower along the two slowest. Cosine transforms, in
   the sense of basis_kinds.h, have a `rank` of 0 and take any dimensions. Compared byte for byte
   as a cache key, so it has no padding. */
typedef struct {
    int64_t count[3]; /* fastest first; of the real array, if there is one */
    int first, rank;
    int is_double, is_inverse;
    int is_real; /* `first` is then 0, where the complex array has count / 2 + 1 points */
    pencil_basis_kind
        cosines[3];    /* by dimension, or 0; with is_inverse, their inverses are meant */
    int lanes;         /* of cosines: 2 if the elements are complex, and else 1 */
    int is_orthogonal; /* of cosines: lone modes are weighted as by the norm `ortho` */
} FftShape;

struct FftPlan {
    FftShape shape;
    int64_t work_bytes;
    void *handle;
    int holders;
    FftPlan *next; /* among the device's */
};

enum { FFT_ALIGNMENT = 16 }; /* of the arrays, in bytes */

/* `from` may be `to` unless is_real, and is otherwise kept, except by a real inverse. That
   ignores what a real array's transform cannot hold, as NumPy does. */
typedef struct {
    char *from, *to, *work;
    double scale;
} FftArrays;

/* Work on each cell, by what three tables say of its indices. x, y and z below are its entries. */
typedef enum {
    MODES_DIVIDE,   /* each becomes factor * mode / (x + y + z + shift), or 0 where that is 0 */
    MODES_SUBTRACT, /* takes factor * x * y * z from each; these entries are complex */
    MODES_BIN,      /* adds its energy to a shell; the entries are ShellEntry */
    MODES_GATHER    /* each is made from two cells along `axis`, whose entries are Taps */
} ModeOp;

/* A mode lies in the shell of the sum of its three squares. It adds to that shell's energy factor *
   |mode|^2 times its three weights, and to its modes the product of its three counts. */
typedef struct {
    double square, weight;
    int count;
} ShellEntry;

/* Pointers are to device memory. */
typedef struct {
    ModeOp op;
    Cells cells;          /* of f32 or f64, with one lane or two */
    const void *table[3]; /* from cells.box.start on */
    double factor, shift;
    char *work; /* of the device's mode_work_bytes() */
    int axis;   /* which is whole on this rank */

    struct {
        double *energy, *modes; /* added to; `energy` has `spectra` times as many */
        int64_t shells, spectra;
        int64_t step[3]; /* spectra from one global index to the next; 0 unless the axis is kept */
        int64_t peak[3]; /* the squares do not fall up to this global index, nor rise after it */
        bool mirrors[3]; /* the box's entries i and count - i are equal, and the axis is not kept */
    } bin;

    struct {
        const char *data; /* the same cells but along `axis`, where it begins at 0 */
        int64_t stride[3];
    } source; /* of MODES_GATHER */
} ModeTask;

/* Of an entry of the table along `dim`; 0 if the task has no such table. */
int64_t mode_entry_bytes(const ModeTask *task, int dim);

struct FourierOps {
    const char *library;

    /* PENCIL_UNAVAILABLE with the reason, or the library's version. Comes before any plan. */
    pencil_status (*load)(char version[32]);

    /* Takes plan->shape, which is not empty, and sets the rest. */
    pencil_status (*plan)(FftPlan *plan);
    void (*destroy)(FftPlan *plan);
    pencil_status (*transform)(Stream stream, const FftPlan *plan, const FftArrays *arrays);

    /* These need no library. The same task gives the same bits each time. */
    int64_t (*mode_work_bytes)(const ModeTask *task);
    pencil_status (*visit_modes)(Stream stream, const ModeTask *task);
    pencil_status (*solve_lines)(Stream stream, const BandedTask *task);
};

/* A bound on the memory that the library takes for a plan and while it runs, besides its work
   area. Neither library says, and FFTW aborts when it gets none. */
int64_t fft_plan_bytes(const FftShape *shape);

/* The first gives NULL unless somebody holds a plan of this shape. */
FftPlan *fft_plan_share(Device *device, const FftShape *shape);
pencil_status fft_plan_create(Device *device, const FftShape *shape, FftPlan **plan);

/* Accepts NULL. The plan must not be running. */
void fft_plan_release(Device *device, FftPlan *plan);

#ifdef __cplusplus
}
#endif
#endif
