#include "compute.h"

#include "base/failure.h"
#include "base/names.h"
#include "base/phrase.h"
#include "elements/dtype.h"
#include "expression/formula.h"
#include "geometry/description.h"

#include <inttypes.h>
#include <string.h>

const Input *formula_full_input(const Formula *formula, const int64_t points[3]) {
    for (int i = 0; i < formula->input_count; i++) {
        const Variable *variable = &formula->inputs[i].variable;
        if (variable->kind == VARIABLE_FIELD &&
            memcmp(variable->description.grid.gdims, points, sizeof formula->points) == 0)
            return &formula->inputs[i];
    }
    return NULL;
}

static pencil_status check_points(const Formula *formula, const int64_t points[3],
                                  const char *param) {
    for (int dim = 0; dim < 3; dim++)
        if (formula->points[dim] != 1 && formula->points[dim] != points[dim])
            return FAIL_PARAM(param,
                              "%s has %" PRId64 " points along %s, and the expression has %" PRId64
                              "; give another, or leave it to be made",
                              param, points[dim], AXIS_NAMES[dim], formula->points[dim]);
    return PENCIL_OK;
}

static pencil_status check_dtype(const Formula *formula, pencil_dtype dtype) {
    bool is_complex = scalar_kind(dtype.scalar) == 'c';
    if (dtype.lanes > 1)
        return FAIL_PARAM("dtype", "an expression has one lane, and cannot become %s; use a scalar",
                          dtype_name(dtype).text);
    if (formula->is_complex && !is_complex)
        return FAIL_PARAM(
            "dtype",
            "the result is complex, and cannot become %s without losing the imaginary "
            "part; use c64 or c128, or take its abs, real or imag",
            dtype_name(dtype).text);
    return PENCIL_OK;
}

pencil_status compute_result(const Formula *formula, const pencil_description *out,
                             const char *param, pencil_description *result) {
    TRY(check_points(formula, out->grid.gdims, param));
    TRY(check_dtype(formula, out->settings.dtype));
    *result = *out;
    for (int dim = 0; dim < 3; dim++) {
        bool is_broadcast = formula->points[dim] != out->grid.gdims[dim];
        result->basis[dim] = is_broadcast ? (pencil_basis){0} : formula_basis(formula, dim);
    }
    return PENCIL_OK;
}

pencil_status formula_result(const Formula *formula, const pencil_grid_settings *grid, int ranks,
                             pencil_description *result) {
    if (!grid && formula->input_count == 0)
        return FAIL_PARAM("grid", "the expression names no field, and so has no size; give a grid");
    const Input *full = formula_full_input(formula, grid ? grid->gdims : formula->points);
    pencil_description out = {0};
    if (full)
        out = full->variable.description;
    else
        memcpy(out.grid.gdims, formula->points, sizeof out.grid.gdims);
    if (grid)
        out.grid = *grid;
    const pencil_scalar scalars[2][2] = {{PENCIL_F64, PENCIL_F32}, {PENCIL_C128, PENCIL_C64}};
    out.settings.dtype = (pencil_dtype){scalars[formula->is_complex][formula->is_single], 1};
    TRY(compute_result(formula, &out, "grid", result));
    return description_resolve(result, ranks);
}

pencil_status compute_box_result(const pencil_description *values, const pencil_slice *box,
                                 Slice *taken, pencil_description *result) {
    TRY(slice_resolve(box, values->grid.gdims, taken));
    *result = (pencil_description){.settings.dtype = values->settings.dtype};
    for (int dim = 0; dim < 3; dim++) {
        if (taken->count[dim] == 0)
            return FAIL_PARAM("count",
                              "count is 0 along %s, and a field cannot be empty; give 1 or more",
                              AXIS_NAMES[dim]);
        result->grid.gdims[dim] = taken->count[dim];
        if (taken->count[dim] == values->grid.gdims[dim])
            result->basis[dim] = values->basis[dim];
    }
    return PENCIL_OK;
}

pencil_status compute_box_into(const Formula *formula, const pencil_description *box,
                               const pencil_description *out, pencil_description *result) {
    if (memcmp(box->grid.gdims, out->grid.gdims, sizeof box->grid.gdims) != 0)
        return FAIL_PARAM(
            "out", "out has %s points, and the box has %s; give another, or leave it to be made",
            phrase_triple(out->grid.gdims).text, phrase_triple(box->grid.gdims).text);
    TRY(check_dtype(formula, out->settings.dtype));
    *result = *out;
    memcpy(result->basis, box->basis, sizeof result->basis);
    return PENCIL_OK;
}
