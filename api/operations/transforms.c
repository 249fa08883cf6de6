#include "transforms.h"

#include "base/failure.h"
#include "elements/dtype.h"
#include "geometry/basis_kinds.h"

#include <math.h>

pencil_status check_fft_dtype(const char *param, pencil_dtype dtype) {
    if (dtype.lanes == 1 && dtype.scalar >= PENCIL_F32 && dtype.scalar <= PENCIL_C128)
        return PENCIL_OK;
    return FAIL_PARAM(param, "%s cannot be transformed; use f32, f64, c64 or c128%s",
                      dtype_name(dtype).text, dtype.lanes == 1 ? ", to which copy converts" : "");
}

Fft fft_of_whole(const pencil_grid_settings *grid, pencil_dtype dtype) {
    return (Fft){.axes = {true, true, true},
                 .real_nx = scalar_kind(dtype.scalar) == 'c' ? 0 : grid->gdims[0]};
}

pencil_dtype fft_result_dtype(const Fft *fft, pencil_dtype input) {
    pencil_scalar real = dtype_as_lanes(input).scalar;
    if (fft->real_nx > 0 && fft->is_inverse)
        return (pencil_dtype){real, 1};
    bool has_fourier = false;
    for (int dim = 0; dim < 3; dim++)
        has_fourier = has_fourier || (fft->axes[dim] && !fft->cosines[dim]);
    if (!has_fourier)
        return input;
    return (pencil_dtype){real == PENCIL_F32 ? PENCIL_C64 : PENCIL_C128, 1};
}

pencil_grid_settings fft_result_grid(const Fft *fft, const pencil_grid_settings *input) {
    pencil_grid_settings grid = *input;
    if (fft->real_nx > 0)
        grid.gdims[0] = grid.gdims_dist[0] = fft->is_inverse ? fft->real_nx : fft->real_nx / 2 + 1;
    return grid;
}

/* With one row of ranks the Y pencils are the X pencils, and with one column the Z pencils are the
   Y pencils. Such pencils are visited together, under the first of their axes. */
static int first_alike(const pencil_grid_settings *grid, int axis) {
    while (axis > 0 && grid->pdims[axis - 1] == 1)
        axis--;
    return axis;
}

/* A transform begins in the pencils where the data lies, `home`, and goes on to their neighbours.
   But x must come first in a real transform and last in its inverse, since it changes the type. */
static void order_visits(const Fft *fft, int home, int visits[3]) {
    bool x_first = fft->real_nx > 0 ? !fft->is_inverse : home == 0;
    bool y_before_z = x_first || home == 1;
    visits[x_first ? 0 : 2] = 0;
    visits[x_first] = y_before_z ? 1 : 2;
    visits[x_first + 1] = y_before_z ? 2 : 1;
}

/* What there is to do in these pencils; its axis is -1 if nothing. One point is its own Fourier
   transform, unless it becomes real or complex. */
static FftStage stage_at(const Fft *fft, const pencil_grid_settings *input, int pencils,
                         bool is_cosine) {
    FftStage stage = {.axis = -1, .is_cosine = is_cosine};
    for (int dim = pencils; dim < 3 && first_alike(input, dim) == pencils; dim++) {
        bool changes = is_cosine || input->gdims[dim] > 1 || (dim == 0 && fft->real_nx > 0);
        stage.axes[dim] =
            fft->axes[dim] && kind_is_cosine(fft->cosines[dim]) == is_cosine && changes;
        if (stage.axes[dim] && stage.axis != 0)
            stage.axis = dim;
    }
    return stage;
}

int fft_stages(const Fft *fft, const pencil_grid_settings *input, int axis, FftStage stages[3]) {
    int home = first_alike(input, axis), visits[3], count = 0;
    order_visits(fft, home, visits);
    /* At each visit the cosines come first, while the data may still be real. */
    for (int i = 0; i < 6; i++) {
        FftStage stage = stage_at(fft, input, visits[i / 2], i % 2 == 0);
        if (stage.axis < 0)
            continue;
        if (visits[i / 2] == home)
            stage.axis = axis;
        stages[count++] = stage;
    }
    if (count > 0)
        return count;
    /* Transforms of one point each are a copy, which any one of them does. */
    int first = fft->axes[0] ? 0 : fft->axes[1] ? 1 : 2;
    stages[0] = (FftStage){.axis = first};
    stages[0].axes[first] = true;
    return 1;
}

int fft_result_axis(const Fft *fft, const pencil_grid_settings *input, int axis) {
    FftStage stages[3];
    return stages[fft_stages(fft, input, axis, stages) - 1].axis;
}

/* Of the real array, if there is one. */
static int64_t points_along(const Fft *fft, const int64_t gdims[3], int dim) {
    return dim == 0 && fft->real_nx > 0 ? fft->real_nx : gdims[dim];
}

/* Along the transformed axes, or along all. */
static double count_points(const Fft *fft, const int64_t gdims[3], bool all) {
    double points = 1;
    for (int dim = 0; dim < 3; dim++)
        if (all || fft->axes[dim])
            points *= (double)points_along(fft, gdims, dim);
    return points;
}

static double norm_scale(pencil_norm norm, bool is_inverse, double points) {
    if (norm == PENCIL_NORM_ORTHO)
        return 1 / sqrt(points);
    return (norm == PENCIL_NORM_BACKWARD) == is_inverse ? 1 / points : 1;
}

double fft_scale(const Fft *fft, const int64_t input_gdims[3]) {
    double gain = 1;
    for (int dim = 0; dim < 3; dim++)
        if (fft->axes[dim])
            gain *= (double)kind_gain(fft->cosines[dim], points_along(fft, input_gdims, dim));
    return norm_scale(fft->norm, fft->is_inverse, gain);
}

double mode_weight(pencil_basis basis, int64_t index, int64_t points) {
    if (basis.kind == PENCIL_BASIS_POINTS)
        return 1 / (double)points;
    double gain = (double)kind_gain(basis.kind, points);
    double amplitude = 1 / (gain * norm_scale(basis.norm, false, gain));
    bool counts_twice = basis.kind == PENCIL_BASIS_HALVED && index > 0 && 2 * index < points;
    if (!kind_is_periodic(basis.kind))
        counts_twice =
            basis.norm == PENCIL_NORM_ORTHO || !kind_mode_is_lone(basis.kind, index, points);
    return (counts_twice ? 2 : 1) * amplitude * amplitude;
}

pencil_status resolve_lengths(double lengths[3]) {
    for (int dim = 0; dim < 3; dim++) {
        if (lengths[dim] == 0)
            lengths[dim] = 2 * M_PI;
        if (!(lengths[dim] >= 1e-100 && lengths[dim] <= 1e100))
            return FAIL_PARAM("lengths", "a length is %g; give 1e-100 to 1e100", lengths[dim]);
    }
    return PENCIL_OK;
}

double fft_flops(const Fft *fft, const int64_t input_gdims[3], pencil_dtype input) {
    bool is_real = fft->real_nx > 0 || scalar_kind(fft_result_dtype(fft, input).scalar) != 'c';
    return (is_real ? 2.5 : 5) * count_points(fft, input_gdims, true) *
           log2(count_points(fft, input_gdims, false));
}

double wavenumber_squared(pencil_laplacian laplacian, double waves, int64_t points, double length) {
    double k = laplacian == PENCIL_LAPLACIAN_FD2
                   ? 2 * (double)points / length * sin(M_PI * waves / (double)points)
                   : waves * (2 * M_PI / length);
    return k * k;
}
