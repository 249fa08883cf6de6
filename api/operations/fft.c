#include "fft.h"

#include "base/failure.h"
#include "base/names.h"
#include "elements/dtype.h"
#include "geometry/basis_kinds.h"
#include "geometry/description.h"
#include "geometry/layout.h"
#include "transforms.h"

#include <inttypes.h>

pencil_status check_fft_options(const pencil_fft_options *options) {
    if (options->skip[0] && options->skip[1] && options->skip[2])
        return FAIL_PARAM("axes", "axes is empty; name at least one axis to transform");
    if ((unsigned)options->norm > PENCIL_NORM_FORWARD)
        return FAIL_PARAM("norm", "%d is not a norm", (int)options->norm);
    if (options->real_nx != 0 && (!options->inverse || options->skip[0]))
        return FAIL_PARAM("real_nx",
                          "real_nx is for an inverse with x among its axes; leave it out");
    for (int dim = 0; dim < 3; dim++)
        if ((unsigned)options->kinds[dim] > PENCIL_BASIS_DST4 ||
            options->kinds[dim] == PENCIL_BASIS_HALVED)
            return FAIL_PARAM("kinds", "%d is not a kind of transform", (int)options->kinds[dim]);
    return PENCIL_OK;
}

static pencil_status resolve_kinds(const pencil_description *from, const pencil_basis_kind given[3],
                                   Fft *fft) {
    for (int dim = 0; dim < 3; dim++) {
        pencil_basis_kind kind =
            !given[dim] && fft->is_inverse ? from->basis[dim].kind : given[dim];
        if (fft->axes[dim] && kind_is_cosine(kind))
            fft->cosines[dim] = kind;
        if (fft->cosines[dim] == PENCIL_BASIS_DCT1 && from->grid.gdims[dim] < 2)
            return FAIL_PARAM("kinds",
                              "dct1 needs two points, and %s has one; leave it out of axes",
                              AXIS_NAMES[dim]);
    }
    return PENCIL_OK;
}

/* One point is its own mode. */
static bool holds_fourier_modes(const pencil_description *field, int dim) {
    return field->basis[dim].kind == PENCIL_BASIS_FOURIER && field->grid.gdims[dim] > 1;
}

static void resolve_own_real_nx(const pencil_description *from, bool is_real, Fft *fft) {
    if (!fft->is_inverse) {
        /* Real modes may be those of complex points, whose transform needs all of x. */
        bool halves = is_real && !holds_fourier_modes(from, 1) && !holds_fourier_modes(from, 2);
        fft->real_nx = halves ? from->grid.gdims[0] : 0;
        return;
    }
    fft->real_nx = description_real_nx(from);
    for (int dim = 1; dim < 3 && fft->real_nx > 0; dim++)
        if (!fft->axes[dim] && holds_fourier_modes(from, dim))
            fft->axes[dim] = fft->redone[dim] = true;
}

static pencil_status resolve_real_nx(const pencil_description *from, int64_t given, Fft *fft) {
    bool is_real = scalar_kind(from->settings.dtype.scalar) != 'c';
    int64_t nx = from->grid.gdims[0];
    if (given > 0 && fft->cosines[0])
        return FAIL_PARAM("real_nx",
                          "real_nx is for a Fourier transform along x, and this is %s; "
                          "leave it out",
                          BASIS_NAMES[fft->cosines[0]]);
    if (given == PENCIL_COMPLEX_INVERSE || !fft->axes[0] || fft->cosines[0])
        return PENCIL_OK;
    if (given == 0) {
        resolve_own_real_nx(from, is_real, fft);
        return PENCIL_OK;
    }
    if (is_real && from->basis[0].kind != PENCIL_BASIS_HALVED)
        return FAIL_PARAM("real_nx", "real_nx is for a complex field, and this one is %s",
                          dtype_name(from->settings.dtype).text);
    if (given < 0 || given / 2 + 1 != nx)
        return FAIL_PARAM("real_nx",
                          "real_nx is %" PRId64 ", and the field has %" PRId64
                          " points along x; give %" PRId64 " or %" PRId64,
                          given, nx, 2 * nx - 2, 2 * nx - 1);
    fft->real_nx = given;
    return PENCIL_OK;
}

static pencil_basis basis_after(const Fft *fft, int dim, pencil_basis before) {
    if (!fft->axes[dim] || fft->redone[dim])
        return before;
    if (fft->is_inverse)
        return (pencil_basis){0};
    if (dim == 0 && fft->real_nx > 0)
        return (pencil_basis){PENCIL_BASIS_HALVED, fft->norm, fft->real_nx};
    return (pencil_basis){fft->cosines[dim] ? fft->cosines[dim] : PENCIL_BASIS_FOURIER, fft->norm,
                          0};
}

bool fft_redo(const Fft *fft, Fft *forward) {
    *forward = (Fft){.axes = {false, fft->redone[1], fft->redone[2]}, .norm = fft->norm};
    return fft->redone[1] || fft->redone[2];
}

static void lay_out_result(const Fft *fft, pencil_description *field) {
    field->settings.axis = fft_result_axis(fft, &field->grid, field->settings.axis);
    field->settings.dtype = fft_result_dtype(fft, field->settings.dtype);
    field->grid = fft_result_grid(fft, &field->grid);
}

pencil_status fft_result(const pencil_description *from, const pencil_fft_options *options,
                         Fft *fft, pencil_description *result) {
    const bool *skip = options->skip;
    *fft = (Fft){.axes = {!skip[0], !skip[1], !skip[2]},
                 .is_inverse = options->inverse,
                 .norm = options->norm};
    TRY(check_fft_dtype("field", from->settings.dtype));
    TRY(check_fft_options(options));
    TRY(resolve_kinds(from, options->kinds, fft));
    TRY(resolve_real_nx(from, options->real_nx, fft));
    *result = *from;
    lay_out_result(fft, result);
    Fft forward;
    if (fft_redo(fft, &forward))
        lay_out_result(&forward, result);
    for (int dim = 0; dim < 3; dim++)
        result->basis[dim] = basis_after(fft, dim, from->basis[dim]);
    return field_check(&result->grid, &result->settings);
}
