#include "description.h"

#include "base/failure.h"
#include "base/names.h"
#include "base/phrase.h"
#include "decomposition.h"
#include "elements/dtype.h"
#include "layout.h"

#include <string.h>

pencil_status basis_check(const pencil_description *field) {
    for (int dim = 0; dim < 3; dim++) {
        const pencil_basis *basis = &field->basis[dim];
        if ((unsigned)basis->kind > PENCIL_BASIS_DST4 ||
            (unsigned)basis->norm > PENCIL_NORM_FORWARD)
            return FAIL_PARAM("basis", "the basis along %s has an unknown kind or norm",
                              AXIS_NAMES[dim]);
        if (basis->kind == PENCIL_BASIS_DCT1 && field->grid.gdims[dim] < 2)
            return FAIL_PARAM("basis", "dct1 has two modes or more");
        bool halves = dim == 0 && basis->real_points > 0 &&
                      basis->real_points / 2 + 1 == field->grid.gdims[0];
        if (basis->kind == PENCIL_BASIS_HALVED && !halves)
            return FAIL_PARAM("basis", "halved modes lie along x, which must then have "
                                       "real_points / 2 + 1 of them");
    }
    return PENCIL_OK;
}

pencil_status description_resolve(pencil_description *field, int ranks) {
    TRY(grid_resolve(&field->grid, ranks));
    TRY(field_check(&field->grid, &field->settings));
    return basis_check(field);
}

int64_t description_real_nx(const pencil_description *field) {
    return field->basis[0].kind == PENCIL_BASIS_HALVED ? field->basis[0].real_points : 0;
}

void description_points(const pencil_description *field, int64_t points[3]) {
    memcpy(points, field->grid.gdims, sizeof field->grid.gdims);
    if (description_real_nx(field) > 0)
        points[0] = description_real_nx(field);
}

pencil_description description_refilled(const pencil_description *field) {
    return description_real_nx(field) > 0
               ? *field
               : (pencil_description){.grid = field->grid, .settings = field->settings};
}

#define REMEDY "; delete it, or give another for out"

pencil_status check_result_fits(const pencil_description *result, const pencil_description *out,
                                const char *called) {
    const int64_t *has = out->grid.gdims, *needs = result->grid.gdims;
    if (memcmp(has, needs, sizeof out->grid.gdims) != 0)
        return FAIL_PARAM("out", "%s has gdims %s, and the result needs %s" REMEDY, called,
                          phrase_triple(has).text, phrase_triple(needs).text);
    if (!dtype_equal(out->settings.dtype, result->settings.dtype))
        return FAIL_PARAM("out", "%s has dtype %s, and the result needs %s" REMEDY, called,
                          dtype_name(out->settings.dtype).text,
                          dtype_name(result->settings.dtype).text);
    return PENCIL_OK;
}
