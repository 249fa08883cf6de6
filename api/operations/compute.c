#include "compute.h"

#include "base/failure.h"
#include "base/names.h"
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

pencil_basis formula_basis(const Formula *formula, int dim) {
    for (int i = 0; i < formula->input_count; i++) {
        const pencil_description *input = &formula->inputs[i].variable.description;
        if (input->basis[dim].kind != PENCIL_BASIS_POINTS &&
            input->grid.gdims[dim] == formula->points[dim])
            return input->basis[dim];
    }
    return (pencil_basis){0};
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

pencil_status compute_result(const Formula *formula, const pencil_description *out,
                             const char *param, pencil_description *result) {
    TRY(check_points(formula, out->grid.gdims, param));
    pencil_dtype dtype = out->settings.dtype;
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
