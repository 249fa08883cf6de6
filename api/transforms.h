/* What a distributed FFT makes of a field, and through which pencils it goes. Pure, so that rank 0
   can lay out the result before the ranks compute it. Grids are resolved. */
#ifndef PENCIL_TRANSFORMS_H
#define PENCIL_TRANSFORMS_H

#include "pencil_types.h"

/* A transform with nothing left to a default. */
typedef struct {
    bool axes[3], is_inverse;
    pencil_norm norm;
    int64_t real_nx; /* if not 0, the input or the inverse's result is real, and x is among axes */
} Fft;

/* The axes that are transformed at one visit to the pencils of `axis`. */
typedef struct {
    int axis;
    bool axes[3];
} FftStage;

/* Refuses all but f32, f64, c64 and c128, naming `param`. */
pencil_status check_fft_dtype(const char *param, pencil_dtype dtype);

/* The rules of the three operations, as in checks.h. Each resolves its options. */
pencil_status check_fft_options(const pencil_fft_options *options);
pencil_status fft_result(const pencil_description *from, const pencil_fft_options *options,
                         Fft *fft, pencil_description *result);
pencil_status poisson_result(const pencil_description *from, pencil_poisson_options *options,
                             pencil_description *result);

/* `shells` is a double, since it may be beyond any count. */
pencil_status spectrum_result(const pencil_description *field, const char *param,
                              pencil_spectrum_options *options, double *shells);

/* Lengths of 0 become 2 pi. */
pencil_status resolve_lengths(double lengths[3]);

/* Forward along all axes, halving x if `dtype` is real. */
Fft fft_of_whole(const pencil_grid_settings *grid, pencil_dtype dtype);

/* The result's type, and the input's grid with the result's points. */
pencil_dtype fft_result_dtype(const Fft *fft, pencil_dtype input);
pencil_grid_settings fft_result_grid(const Fft *fft, const pencil_grid_settings *input);

/* One to three stages for an input in the pencils of `axis`. Pencils that a process grid of one row
   or one column makes the same share a stage. Returns their number. */
int fft_stages(const Fft *fft, const pencil_grid_settings *input, int axis, FftStage stages[3]);

/* The pencils in which the result lies without a further transpose. */
int fft_result_axis(const Fft *fft, const pencil_grid_settings *input, int axis);

/* What the transforms that made a field's modes have multiplied them by. */
double basis_scale(const pencil_description *field);

/* What the norm multiplies the result by. */
double fft_scale(const Fft *fft, const int64_t input_gdims[3]);

/* The usual count: 5 N log2(n) for N points in transforms of n, and half that for real ones. */
double fft_flops(const Fft *fft, const int64_t input_gdims[3]);

/* Minus the Laplacian's eigenvalue for mode `index` of an axis: k^2, or its finite difference. */
double wavenumber_squared(pencil_laplacian laplacian, int64_t index, int64_t points, double length);

#endif
