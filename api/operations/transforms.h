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
    pencil_basis_kind cosines[3]; /* the kind along each of `axes`, or 0 where it is Fourier's */
    bool redone[3]; /* those of `axes` that are to be transformed forward again: see fft_redo() */
    bool spoils_input; /* it may: the input is scratch, and not the result too */
} Fft;

/* The axes that are transformed at one visit to the pencils of `axis`. Their kinds are all
   cosines, in the sense of basis_kinds.h, or none are. */
typedef struct {
    int axis;
    bool axes[3], is_cosine;
} FftStage;

/* Refuses all but f32, f64, c64 and c128, naming `param`. */
pencil_status check_fft_dtype(const char *param, pencil_dtype dtype);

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

/* What a mode's squared magnitude adds to the mean square of the points that it was made from. For
   points, which this also takes, it is 1 / points. */
double mode_weight(pencil_basis basis, int64_t index, int64_t points);

/* What the norm multiplies the result by. */
double fft_scale(const Fft *fft, const int64_t input_gdims[3]);

/* The usual count: 5 N log2(n) for N points in transforms of n, and half that for real ones. */
double fft_flops(const Fft *fft, const int64_t input_gdims[3], pencil_dtype input);

/* Minus the Laplacian's eigenvalue for so many waves along an axis: k^2, or its finite difference.
 */
double wavenumber_squared(pencil_laplacian laplacian, double waves, int64_t points, double length);

#endif
