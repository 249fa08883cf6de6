#include "sample.h"

#include "base/failure.h"
#include "base/names.h"
#include "elements/dtype.h"
#include "geometry/boundary.h"
#include "geometry/decomposition.h"
#include "geometry/description.h"

#include <inttypes.h>

static pencil_status check_points(const pencil_description *points,
                                  const pencil_sample_options *options) {
    if (!points && (!options->points || options->count < 1 || options->count > MAX_AXIS_POINTS))
        return FAIL_PARAM("points",
                          "there are %" PRId64 " points; give 1 to %d, or a field of them",
                          options->points ? options->count : 0, MAX_AXIS_POINTS);
    if (points && options->points)
        return FAIL_PARAM("points", "there are both a list and a field of points; give one");
    if (points && points->settings.dtype.lanes != 3)
        return FAIL_PARAM("points",
                          "the field of points is %s; give one with three lanes, such as f64x3",
                          dtype_name(points->settings.dtype).text);
    return PENCIL_OK;
}

static pencil_status check_coordinates(const double *at, int64_t count, int dim) {
    for (int64_t i = 1; at && i < count; i++)
        if (!isfinite(at[i] - at[i - 1]) ||
            !(at[1] > at[0] ? at[i] > at[i - 1] : at[i] < at[i - 1]))
            return FAIL_PARAM("physical",
                              "the coordinates along %s go from %.15g to %.15g at index %" PRId64
                              ", and must rise or fall throughout; give the points as indices",
                              AXIS_NAMES[dim], at[i - 1], at[i], i);
    return PENCIL_OK;
}

/* The nearest of integers keeps their type, which cannot hold every rule's values. */
static pencil_status check_whole_rule(pencil_scalar scalar, pencil_rule rule) {
    bool is_signed = scalar_kind(scalar) == 'i';
    double end = ldexp(1, 8 * scalar_bytes(scalar) - is_signed);
    bool fits =
        rule.value == floor(rule.value) && rule.value < end && rule.value >= (is_signed ? -end : 0);
    if (rule.kind == PENCIL_BEYOND_WALL || (rule.kind == PENCIL_BEYOND_CONSTANT && !fits))
        return FAIL_PARAM(
            "boundary",
            "the nearest values are %s, which cannot hold those of this boundary; give "
            "another rule, or the method linear",
            dtype_name((pencil_dtype){scalar, 1}).text);
    return PENCIL_OK;
}

pencil_status sample_result(const pencil_description *from, const pencil_description *points,
                            const pencil_sample_options *options, int ranks,
                            pencil_description *result) {
    if ((unsigned)options->method > PENCIL_SAMPLE_NEAREST)
        return FAIL_PARAM("method", "%d is not a method", (int)options->method);
    TRY(check_points(points, options));
    TRY(boundary_check(&options->boundary));
    pencil_dtype dtype = from->settings.dtype;
    bool is_whole = scalar_kind(dtype.scalar) == 'i' || scalar_kind(dtype.scalar) == 'u';
    bool stays_whole = is_whole && options->method == PENCIL_SAMPLE_NEAREST;
    for (int dim = 0; dim < 3; dim++) {
        TRY(check_coordinates(options->coordinates[dim], from->grid.gdims[dim], dim));
        for (int side = 0; side < 2 && stays_whole; side++)
            TRY(check_whole_rule(dtype.scalar, options->boundary.rules[dim][side]));
    }
    if (is_whole && !stays_whole)
        dtype.scalar = PENCIL_F64;
    *result = (pencil_description){.grid.gdims = {options->count, 1, 1}, .settings.dtype = dtype};
    if (points) {
        result->grid = points->grid;
        result->settings.axis = points->settings.axis;
    }
    return description_resolve(result, ranks);
}
