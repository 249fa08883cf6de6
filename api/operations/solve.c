#include "solve.h"

#include "base/failure.h"
#include "elements/dtype.h"

#include <inttypes.h>
#include <math.h>

bool solve_takes_dtype(pencil_dtype dtype) {
    return dtype.scalar >= PENCIL_F32 && dtype.scalar <= PENCIL_C128;
}

/* Terms beyond the ends are left out, so their entries may be anything. */
static pencil_status check_band(const pencil_solve_options *options, int index, int64_t points) {
    const pencil_band *band = &options->bands[index];
    for (int64_t i = 0; i < points; i++) {
        int64_t column = i + index - options->band_count / 2;
        double entry = band->values ? band->values[i] : band->number;
        if (!isfinite(entry) && (options->periodic || (column >= 0 && column < points)))
            return FAIL_PARAM("bands", "band %d is %g at point %" PRId64 "; give finite numbers",
                              index, entry, i);
    }
    return PENCIL_OK;
}

pencil_status check_solve(const pencil_description *field, const char *param,
                          const pencil_solve_options *options) {
    if (!solve_takes_dtype(field->settings.dtype))
        return FAIL_PARAM(
            param, "%s cannot hold a solution; use f32, f64, c64 or c128, as a new out would",
            dtype_name(field->settings.dtype).text);
    if (options->axis < 0 || options->axis > 2)
        return FAIL_PARAM("axis", "axis is %d; give 0, 1 or 2", options->axis);
    if (options->band_count != 3 && options->band_count != 5)
        return FAIL_PARAM("bands",
                          "there are %d bands; give 3 or 5, with 0 for any that is missing",
                          options->band_count);
    for (int band = 0; band < options->band_count; band++)
        TRY(check_band(options, band, field->grid.gdims[options->axis]));
    return PENCIL_OK;
}
