#include "spectrum.h"

#include "base/failure.h"
#include "base/names.h"
#include "geometry/basis_kinds.h"
#include "geometry/description.h"
#include "transforms.h"

#include <limits.h>

double spectrum_square(const pencil_spectrum_options *options, int dim, double waves) {
    double widths = waves * (2 * M_PI / options->lengths[dim] / options->shell_width);
    return options->skip[dim] ? 0 : widths * widths;
}

static double count_shells(const pencil_description *field,
                           const pencil_spectrum_options *options) {
    int64_t points[3];
    description_points(field, points);
    double square = 0;
    for (int dim = 0; dim < 3; dim++) {
        pencil_basis_kind kind = field->basis[dim].kind;
        int64_t highest = kind_is_periodic(kind) ? points[dim] / 2 : points[dim] - 1;
        square += spectrum_square(options, dim, kind_waves(kind, highest, points[dim]));
    }
    return shell_of(square) + 1;
}

pencil_status spectrum_result(const pencil_description *field, const char *param,
                              pencil_spectrum_options *options, SpectrumSize *size) {
    TRY(check_fft_dtype(param, (pencil_dtype){field->settings.dtype.scalar, 1}));
    TRY(resolve_lengths(options->lengths));
    if (options->shell_width == 0)
        options->shell_width = 1;
    if (!(options->shell_width >= 1e-100 && options->shell_width <= 1e100))
        return FAIL_PARAM("shell_width", "shell_width is %g; give 1e-100 to 1e100",
                          options->shell_width);
    size->spectra = 1;
    for (int dim = 0; dim < 3; dim++) {
        if (!options->keep[dim])
            continue;
        if (field->basis[dim].kind != PENCIL_BASIS_POINTS)
            return FAIL_PARAM("keep",
                              "the field holds modes along %s, which has no points to keep; take "
                              "that axis back with an inverse fft",
                              AXIS_NAMES[dim]);
        options->skip[dim] = true;
        size->spectra *= field->grid.gdims[dim];
    }
    if (options->skip[0] && options->skip[1] && options->skip[2])
        return FAIL_PARAM("axes", "no axis is left to transform; name one that is not kept");
    size->shells = count_shells(field, options);
    return PENCIL_OK;
}

pencil_status spectrum_check_size(SpectrumSize size) {
    if (size.shells * (double)size.spectra > INT_MAX)
        return FAIL_PARAM("lengths",
                          "these lengths and points make %.15g shells in all; give a larger "
                          "shell_width, or keep fewer axes",
                          size.shells * (double)size.spectra);
    return PENCIL_OK;
}
