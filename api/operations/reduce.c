#include "reduce.h"

#include "base/failure.h"
#include "elements/dtype.h"
#include "geometry/decomposition.h"

pencil_status check_reduction(pencil_dtype dtype, const pencil_reduction *reduction) {
    const bool *keep = reduction->keep;
    if ((unsigned)reduction->op > PENCIL_NORM2)
        return FAIL_PARAM("op", "%d is not a reduction", (int)reduction->op);
    if (reduction->op == PENCIL_PROD && scalar_kind(dtype.scalar) == 'c')
        return FAIL_PARAM("op", "reductions work lane by lane, so prod would not be the complex "
                                "product; use a real field");
    if (keep[0] && keep[1] && keep[2])
        return FAIL_PARAM("axes", "axes is empty; name at least one axis to reduce");
    if (reduction->per_rank && (keep[0] || keep[1] || keep[2]))
        return FAIL_PARAM("axes", "a reduction per rank covers all three axes; leave axes out");
    return PENCIL_OK;
}

int reduction_list_axis(const pencil_reduction *reduction) {
    return !reduction->keep[0] && !reduction->per_rank ? 0 : !reduction->keep[1] ? 1 : 2;
}

void reduction_shape(const pencil_grid_settings *grid, const pencil_reduction *reduction,
                     int listed, int64_t shape[3]) {
    for (int dim = 0; dim < 3; dim++)
        shape[dim] = reduction->keep[dim] ? grid->gdims[dim] : 1;
    if (reduction->per_rank)
        shape[0] = grid_ranks(grid);
    if (listed > 0)
        shape[reduction_list_axis(reduction)] = listed;
}

pencil_status reduce_result(const pencil_description *from, const pencil_reduction *reduction,
                            int listed, pencil_description *result) {
    TRY(check_reduction(from->settings.dtype, reduction));
    *result =
        (pencil_description){.settings.dtype = dtype_reduced(from->settings.dtype, reduction->op)};
    reduction_shape(&from->grid, reduction, listed, result->grid.gdims);
    for (int dim = 0; dim < 3; dim++)
        if (reduction->keep[dim])
            result->basis[dim] = from->basis[dim];
    return PENCIL_OK;
}
