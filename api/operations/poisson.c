#include "poisson.h"

#include "base/failure.h"
#include "base/names.h"
#include "transforms.h"

#include <inttypes.h>

pencil_basis_kind poisson_kind(const pencil_wall walls[2]) {
    if (walls[0] == PENCIL_WALL_NONE)
        return PENCIL_BASIS_FOURIER;
    if (walls[0] == PENCIL_WALL_NEUMANN)
        return walls[1] == walls[0] ? PENCIL_BASIS_DCT2 : PENCIL_BASIS_DCT4;
    return walls[1] == walls[0] ? PENCIL_BASIS_DST2 : PENCIL_BASIS_DST4;
}

bool poisson_removes_mean(const pencil_poisson_options *options) {
    for (int dim = 0; dim < 3; dim++)
        for (int side = 0; side < 2; side++)
            if (options->walls[dim][side] == PENCIL_WALL_DIRICHLET)
                return false;
    return options->shift == 0;
}

pencil_status check_walls(const pencil_poisson_options *options) {
    for (int dim = 0; dim < 3; dim++) {
        const pencil_wall *walls = options->walls[dim];
        if ((unsigned)walls[0] > PENCIL_WALL_DIRICHLET ||
            (unsigned)walls[1] > PENCIL_WALL_DIRICHLET)
            return FAIL_PARAM("boundary", "there is an unknown wall along %s", AXIS_NAMES[dim]);
        if ((walls[0] == PENCIL_WALL_NONE) != (walls[1] == PENCIL_WALL_NONE))
            return FAIL_PARAM("boundary",
                              "%s is periodic at one end only; give a wall at both, or at neither",
                              AXIS_NAMES[dim]);
    }
    return PENCIL_OK;
}

static pencil_status check_faces(const pencil_poisson_options *options, int dim, int64_t points) {
    const double *faces = options->faces[dim];
    if (options->walls[dim][0] == PENCIL_WALL_NONE)
        return FAIL_PARAM("faces",
                          "%s is periodic, and only an axis with walls can be stretched; give "
                          "neumann or dirichlet for it in boundary",
                          AXIS_NAMES[dim]);
    for (int64_t i = 0; i < points; i++)
        if (!(faces[i + 1] - faces[i] >= 1e-100 && faces[i + 1] - faces[0] <= 1e100))
            return FAIL_PARAM("faces",
                              "faces %" PRId64 " and %" PRId64 " along %s are %.17g and %.17g; "
                              "they must rise, by 1e-100 or more each and 1e100 or less in all",
                              i, i + 1, AXIS_NAMES[dim], faces[i], faces[i + 1]);
    return PENCIL_OK;
}

/* Modes can stay modes only if they are those of the axis's Laplacian. */
static pencil_status check_basis(const pencil_description *from,
                                 const pencil_poisson_options *options, int dim) {
    pencil_basis_kind has = from->basis[dim].kind, suits = poisson_kind(options->walls[dim]);
    if (has == PENCIL_BASIS_POINTS)
        return PENCIL_OK;
    if (options->faces[dim])
        return FAIL_PARAM("faces",
                          "the field holds modes along %s, and a stretched axis needs points; "
                          "take it back with an inverse fft",
                          AXIS_NAMES[dim]);
    if (has == suits || (has == PENCIL_BASIS_HALVED && suits == PENCIL_BASIS_FOURIER))
        return PENCIL_OK;
    return FAIL_PARAM("boundary",
                      "the field holds %s modes along %s, and this boundary needs %s; change it, "
                      "or take the field back with an inverse fft",
                      BASIS_NAMES[has], AXIS_NAMES[dim], BASIS_NAMES[suits]);
}

pencil_status poisson_result(const pencil_description *from, pencil_poisson_options *options,
                             pencil_description *result) {
    TRY(check_fft_dtype("field", from->settings.dtype));
    if ((unsigned)options->laplacian > PENCIL_LAPLACIAN_FD2)
        return FAIL_PARAM("operator", "%d is not a Laplacian", (int)options->laplacian);
    if (!(options->shift >= 0 && options->shift <= 1e200))
        return FAIL_PARAM("shift", "shift is %g; give 0 to 1e200", options->shift);
    TRY(check_walls(options));
    if (!!options->faces[0] + !!options->faces[1] + !!options->faces[2] > 1)
        return FAIL_PARAM("faces", "only one axis can be stretched; give faces for one");
    for (int dim = 0; dim < 3; dim++) {
        TRY(check_basis(from, options, dim));
        const double *faces = options->faces[dim];
        if (!faces)
            continue;
        TRY(check_faces(options, dim, from->grid.gdims[dim]));
        options->lengths[dim] = faces[from->grid.gdims[dim]] - faces[0];
        options->laplacian = PENCIL_LAPLACIAN_FD2;
    }
    *result = *from;
    return resolve_lengths(options->lengths);
}
