/* A device's transforms, and its kernels over Fourier modes. cuFFT and FFTW are loaded at run time,
   so that the program starts without them and links neither. Streams and failures are as in
   device.h. */
#ifndef PENCIL_FOURIER_H
#define PENCIL_FOURIER_H

#include "device.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Unscaled transforms of a dense array, along its `rank` fastest dimensions, or with a `first` of 2
   along the slowest alone: cuFFT is six times slower along the two slowest. Compared byte for byte
   as a cache key, so it has no padding. */
typedef struct {
    int64_t count[3]; /* fastest first; of the real array, if there is one */
    int first, rank;
    int is_double, is_inverse;
    int is_real; /* `first` is then 0, where the complex array has count / 2 + 1 points */
    int unused;
} FftShape;

typedef struct {
    FftShape shape;
    int64_t work_bytes;
    void *handle;
} FftPlan;

enum { FFT_ALIGNMENT = 16 }; /* of the arrays, in bytes */

/* `from` may be `to` in a complex transform, and is otherwise kept, except by a real inverse. That
   ignores what a real array's transform cannot hold, as NumPy does. */
typedef struct {
    char *from, *to, *work;
    double scale;
} FftArrays;

typedef enum {
    MODES_DIVIDE,  /* each becomes factor * mode / (x + y + z), or 0 where that sum is 0 */
    MODES_BIN,     /* adds factor * |mode|^2, and 1, to the shell nearest to sqrt(x + y + z) */
    MODES_SUBTRACT /* takes factor * x * y * z from each; these tables are complex */
} ModeOp;

/* x, y and z are entries of three tables in device memory, which begin at cells.box.start. */
typedef struct {
    ModeOp op;
    Cells cells; /* of f32 or f64, with two lanes; MODES_SUBTRACT also takes one */
    const double *table[3];
    double factor;
    int64_t real_nx; /* MODES_BIN: if not 0, a mode whose conjugate is not stored counts twice */
    double *shells;  /* a pair for each shell */
    int64_t shell_count;
} ModeTask;

struct FourierOps {
    const char *library;

    /* PENCIL_UNAVAILABLE with the reason, or the library's version. Comes before any plan. */
    pencil_status (*load)(char version[32]);

    /* Takes plan->shape, which is not empty, and sets the rest. */
    pencil_status (*plan)(FftPlan *plan);
    void (*destroy)(FftPlan *plan);
    pencil_status (*transform)(Stream stream, const FftPlan *plan, const FftArrays *arrays);

    pencil_status (*visit_modes)(Stream stream, const ModeTask *task);
};

/* A bound on the memory that the library takes for a plan and while it runs, besides its work
   area. Neither library says, and FFTW aborts when it gets none. */
int64_t fft_plan_bytes(const FftShape *shape);

/* From the device's cache, or made now. The plan is valid until the next call. */
pencil_status fft_plan_get(Device *device, const FftShape *shape, const FftPlan **plan);
bool fft_plan_is_cached(const Device *device, const FftShape *shape);

/* The sum of fft_plan_bytes() over the cache. */
int64_t fft_plans_bytes(const Device *device);

/* Empty the cache, but for `kept`, which is NULL or the latest plan. No other may be running. */
void fft_plans_trim(Device *device, const FftPlan *kept);
void fft_plans_clear(Device *device);

#ifdef __cplusplus
}
#endif
#endif
