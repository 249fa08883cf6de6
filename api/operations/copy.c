#include "copy.h"

#include "base/failure.h"
#include "base/names.h"
#include "elements/dtype.h"
#include "geometry/box.h"

#include <inttypes.h>

static pencil_status check_range(const char *start_param, const char *count_param, int dim,
                                 int64_t start, int64_t count, int64_t points) {
    if (start < 0 || start > points)
        return FAIL_PARAM(start_param,
                          "%s is %" PRId64 " along %s, where the grid has %" PRId64 " points",
                          start_param, start, AXIS_NAMES[dim], points);
    if (count < 0 || count > points - start)
        return FAIL_PARAM(count_param,
                          "a count of %" PRId64 " from %s %" PRId64
                          " along %s does not fit in the grid's %" PRId64
                          " points; at most %" PRId64 " would",
                          count, start_param, start, AXIS_NAMES[dim], points, points - start);
    return PENCIL_OK;
}

static pencil_status check_types(pencil_dtype from, pencil_dtype to) {
    if (from.lanes != to.lanes)
        return FAIL_PARAM("dtype", "%s cannot become %s; the number of lanes must be the same",
                          dtype_name(from).text, dtype_name(to).text);
    if (scalar_kind(from.scalar) == 'c' && scalar_kind(to.scalar) != 'c')
        return FAIL_PARAM("dtype",
                          "%s cannot become %s without losing the imaginary part; use c64 or c128",
                          dtype_name(from).text, dtype_name(to).text);
    return PENCIL_OK;
}

pencil_basis basis_of_slice(const pencil_description *from, const Slice *slice, int dim) {
    pencil_basis basis = from->basis[dim];
    int64_t left_out = from->grid.gdims[dim] - slice->count[dim];
    if (left_out == 0)
        return basis;
    basis.real_points -= 2 * left_out;
    bool stays_halved = basis.kind == PENCIL_BASIS_HALVED && slice->start[dim] == 0 &&
                        slice->stride[dim] == 1 && basis.real_points > 0;
    return stays_halved ? basis : (pencil_basis){0};
}

pencil_status copy_result(const pencil_description *from, const pencil_description *to, Copy *copy,
                          pencil_description *result) {
    TRY(check_types(from->settings.dtype, to->settings.dtype));
    Slice *slice = &copy->slice;
    for (int dim = 0; dim < 3; dim++) {
        int64_t points = from->grid.gdims[dim], count = slice->count[dim];
        TRY(check_range("start", "count", dim, slice->start[dim], count, points));
        TRY(check_range("out_start", copy->out_start[dim] == 0 ? "count" : "out_start", dim,
                        copy->out_start[dim], count, to->grid.gdims[dim]));
        TRY(slice_check_count(dim, slice->start[dim], slice->stride[dim], count, points));
        slice->stride[dim] = count > 1 ? slice->stride[dim] : 1;
    }
    *result = *to;
    /* Where some of `to` survives, it is an input too, and the box is a patch on it. */
    if (volume(slice->count) == volume(to->grid.gdims))
        for (int dim = 0; dim < 3; dim++)
            result->basis[dim] = basis_of_slice(from, slice, dim);
    return PENCIL_OK;
}
