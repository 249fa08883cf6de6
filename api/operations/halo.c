#include "halo.h"

#include "base/failure.h"
#include "base/names.h"
#include "geometry/decomposition.h"
#include "geometry/layout.h"

#include <inttypes.h>

pencil_status check_halo(const pencil_grid_settings *grid, const pencil_field_settings *field,
                         const pencil_halo_options *options) {
    if ((unsigned)options->backend >= PENCIL_HALO_BACKEND_COUNT)
        return FAIL_PARAM("backend", "%d is not a halo backend", (int)options->backend);
    for (int dim = 0; dim < 3; dim++) {
        if ((unsigned)options->sides[dim] > PENCIL_SIDES_NONE)
            return FAIL_PARAM("sides", "sides must be both, low, high or none");
        bool wraps = options->periodic[dim] && options->sides[dim] != PENCIL_SIDES_NONE;
        if (wraps && field->halo[dim] > MAX_HALO_WRAPS * grid->gdims[dim])
            return FAIL_PARAM("halo",
                              "a periodic halo of %" PRId64 " along %s wraps around its %" PRId64
                              " points more than %d times; use a narrower one",
                              field->halo[dim], AXIS_NAMES[dim], grid->gdims[dim], MAX_HALO_WRAPS);
    }
    return PENCIL_OK;
}

pencil_status check_halo_companion(const pencil_description *first, const pencil_description *other,
                                   int index) {
    if (grid_equal(&first->grid, &other->grid) && field_equal(&first->settings, &other->settings))
        return PENCIL_OK;
    return FAIL_PARAM(
        "fields",
        "fields[%d] differs from the first in its grid, type, axis, halos, padding or "
        "memory; update it separately",
        index);
}
