#include "resample.h"

#include "base/failure.h"
#include "base/names.h"
#include "geometry/boundary.h"
#include "geometry/decomposition.h"
#include "geometry/layout.h"
#include "transforms.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define FARTHEST_POSITION 1e15

pencil_grid_settings grid_resized(pencil_grid_settings grid, int dim, int64_t points) {
    if (grid.gdims[dim] != points)
        grid.gdims[dim] = grid.gdims_dist[dim] = points;
    return grid;
}

bool resampling_changes(const Resampling *axis) {
    return axis->points != axis->old_points || axis->options->positions[axis->dim];
}

int resampling_order(const Resampling axes[3], int order[3]) {
    int count = 0;
    for (int grows = 0; grows < 2; grows++)
        for (int dim = 0; dim < 3; dim++)
            if (resampling_changes(&axes[dim]) &&
                (axes[dim].points > axes[dim].old_points) == grows)
                order[count++] = dim;
    return count;
}

/* For `linear` by default (point + 0.5) n / m - 0.5, in a form that is exact where that is a whole
 * number. */
double resampling_position(const Resampling *axis, int64_t point) {
    if (axis->options->method == PENCIL_RESAMPLE_SPECTRAL)
        return (double)(point * axis->old_points) / (double)axis->points;
    const double *given = axis->options->positions[axis->dim];
    return given ? given[point]
                 : (double)((2 * point + 1) * axis->old_points - axis->points) /
                       (double)(2 * axis->points);
}

Taps linear_taps(const Resampling *axis, int64_t point) {
    double position = resampling_position(axis, point), below = floor(position);
    Taps taps = {.index = {(int64_t)below, (int64_t)below + 1},
                 .weight = {1 - (position - below), position - below}};
    for (int tap = 0; tap < 2; tap++) {
        int64_t index = taps.index[tap];
        if (index >= 0 && index < axis->old_points)
            continue;
        pencil_rule rule = axis->options->boundary.rules[axis->dim][index > 0];
        double weight = taps.weight[tap];
        taps.index[tap] = boundary_source(rule.kind, index, axis->old_points);
        if (rule.kind == PENCIL_BEYOND_CONSTANT && weight != 0) {
            taps.constant += weight * rule.value;
            taps.weight[tap] = 0;
        } else if (rule.kind == PENCIL_BEYOND_WALL && weight != 0) {
            taps.constant += 2 * weight * rule.value;
            taps.weight[tap] = -weight;
        }
    }
    return taps;
}

/* The modes that both sizes have are kept. If the smaller size is even, its highest mode stands for
   two of the larger size, which share it or add up to it. */
Taps spectral_taps(const Resampling *axis, bool is_halved, int64_t mode) {
    int64_t old = axis->old_points, fewer = old < axis->points ? old : axis->points;
    int64_t waves = 2 * mode > axis->points ? mode - axis->points : mode;
    double scale = 1 / (double)old;
    if (2 * llabs(waves) > fewer)
        return (Taps){0};
    if (2 * llabs(waves) < fewer)
        return (Taps){.index = {waves < 0 ? old + waves : waves}, .weight = {scale}};
    if (fewer == old)
        return (Taps){.index = {old / 2}, .weight = {scale / 2}};
    /* The halved modes lack -waves, the conjugate, and their inverse takes only the real part. */
    return (Taps){.index = {waves, is_halved ? waves : old - waves}, .weight = {scale, scale}};
}

static pencil_status check_position(const Resampling *axis, const char *called, int64_t point) {
    double position = resampling_position(axis, point);
    const char *name = AXIS_NAMES[axis->dim];
    if (!(fabs(position) <= FARTHEST_POSITION))
        return FAIL_PARAM("positions", "position %" PRId64 " along %s is %g; give -1e15 to 1e15",
                          point, name, position);
    const pencil_rule *rules = axis->options->boundary.rules[axis->dim];
    bool is_high = position > (double)(axis->old_points - 1);
    if ((position < 0 || is_high) && rules[is_high].kind == PENCIL_BEYOND_UNSET)
        return FAIL_PARAM("boundary",
                          "the new point %" PRId64 " along %s lies at index %g of %s, past its %s "
                          "edge, which has no rule; give boundary, such as periodic or edge",
                          point, name, position, called, is_high ? "high" : "low");
    return PENCIL_OK;
}

static pencil_status check_axis(const pencil_description *from, const char *called,
                                const Resampling *axis) {
    const char *name = AXIS_NAMES[axis->dim];
    bool has_positions = axis->options->positions[axis->dim];
    if (axis->points < 1 || axis->points > MAX_AXIS_POINTS)
        return FAIL_PARAM("gdims", "gdims is %" PRId64 " along %s; give 1 to %d", axis->points,
                          name, MAX_AXIS_POINTS);
    if (from->basis[axis->dim].kind != PENCIL_BASIS_POINTS)
        return FAIL_PARAM("field", "%s holds modes along %s; take it back with an inverse fft",
                          called, name);
    if (axis->options->method == PENCIL_RESAMPLE_SPECTRAL)
        return has_positions ? FAIL_PARAM("positions", "positions is for the method linear; use "
                                                       "that, or leave positions out")
                             : PENCIL_OK;
    for (int64_t point = 0; has_positions && point < axis->points; point++)
        TRY(check_position(axis, called, point));
    TRY(check_position(axis, called, 0));
    return check_position(axis, called, axis->points - 1);
}

pencil_status resample_result(const pencil_description *from, const char *called,
                              const int64_t gdims[3], const pencil_resample_options *options,
                              pencil_description *result) {
    if ((unsigned)options->method > PENCIL_RESAMPLE_SPECTRAL)
        return FAIL_PARAM("method", "%d is not a method", (int)options->method);
    bool is_linear = options->method == PENCIL_RESAMPLE_LINEAR;
    pencil_dtype dtype = from->settings.dtype;
    TRY(check_fft_dtype("field", is_linear ? (pencil_dtype){dtype.scalar, 1} : dtype));
    TRY(boundary_check(&options->boundary));
    *result = *from;
    Resampling axes[3];
    for (int dim = 0; dim < 3; dim++)
        axes[dim] = (Resampling){options, dim, from->grid.gdims[dim], gdims[dim]};
    int order[3], count = resampling_order(axes, order);
    for (int i = 0; i < count; i++) {
        int dim = order[i];
        TRY(check_axis(from, called, &axes[dim]));
        for (int side = 0; side < 2 && !is_linear; side++)
            if (options->boundary.rules[dim][side].kind > PENCIL_BEYOND_PERIODIC)
                return FAIL_PARAM("boundary",
                                  "the method spectral takes %s as periodic; use linear for walls",
                                  AXIS_NAMES[dim]);
        /* Each size on the way has to be one that a grid can have. */
        result->grid = grid_resized(result->grid, dim, gdims[dim]);
        TRY(grid_resolve(&result->grid, grid_ranks(&from->grid)));
        TRY(field_check(&result->grid, &(pencil_field_settings){.dtype = dtype, .axis = dim}));
    }
    return PENCIL_OK;
}
