#include "description.h"
#include "failure.h"
#include "transforms.h"

#include <math.h>

/* From 0 to the largest rounded |k|. */
static double count_shells(const int64_t gdims[3], const double lengths[3]) {
    /* Rounded before they are added, as the kernels' tables are, so no mode lies further out. */
    volatile double squares[3];
    for (int dim = 0; dim < 3; dim++)
        squares[dim] =
            wavenumber_squared(PENCIL_LAPLACIAN_SPECTRAL, gdims[dim] / 2, gdims[dim], lengths[dim]);
    return rint(sqrt(squares[0] + squares[1] + squares[2])) + 1;
}

pencil_status spectrum_result(const pencil_description *field, const char *param,
                              pencil_spectrum_options *options, double *shells) {
    TRY(check_fft_dtype(param, (pencil_dtype){field->settings.dtype.scalar, 1}));
    TRY(resolve_lengths(options->lengths));
    int64_t points[3];
    description_points(field, points);
    *shells = count_shells(points, options->lengths);
    return PENCIL_OK;
}
