#include "pencil_fortran.h"

#include "objects/field.h"

#include <inttypes.h>

static pencil_status check_axis(const char *param, int axis) {
    return axis >= 1 && axis <= 3
               ? PENCIL_OK
               : FAIL_PARAM(param, "%s is %d; give 1, 2 or 3 for x, y or z", param, axis);
}

const char *pencil_fortran_message(void) {
    return pencil_last_error()->message;
}

pencil_status pencil_fortran_context_create(MPI_Fint comm, int device, int use_current_gpu,
                                            int64_t memory_limit, pencil_context **context) {
    int has_begun, has_ended; /* otherwise converting the communicator would abort */
    MPI_Initialized(&has_begun);
    MPI_Finalized(&has_ended);
    pencil_context_options options = {
        .device = device, .use_current_gpu = use_current_gpu != 0, .memory_limit = memory_limit};
    return pencil_context_create(has_begun && !has_ended ? MPI_Comm_f2c(comm) : MPI_COMM_NULL,
                                 &options, context);
}

pencil_status pencil_fortran_context_device(const pencil_context *context, int *device) {
    pencil_context_info info;
    TRY(pencil_context_describe(context, &info));
    *device = (int)info.device;
    return PENCIL_OK;
}

static pencil_status take_order(const int given[3], int order[3]) {
    if (given[0] == 0 && given[1] == 0 && given[2] == 0)
        return PENCIL_OK;
    for (int i = 0; i < 3; i++) {
        TRY(check_axis("mem_order", given[i]));
        if (given[i] == given[(i + 1) % 3])
            return FAIL_PARAM("mem_order", "mem_order has %d twice; give each of 1, 2 and 3 once",
                              given[i]);
        order[i] = given[i] - 1;
    }
    return PENCIL_OK;
}

pencil_status pencil_fortran_grid_create(pencil_context *context, const int gdims[3],
                                         const int gdims_dist[3], const int pdims[2],
                                         const int mem_order[3][3], const int choices[4],
                                         pencil_grid **grid) {
    REQUIRE(context);
    pencil_grid_settings settings = {.pdims = {pdims[0], pdims[1]},
                                     .rank_order = choices[0],
                                     .remainder = choices[1],
                                     .transpose_backend = choices[2],
                                     .halo_backend = choices[3]};
    for (int dim = 0; dim < 3; dim++) {
        settings.gdims[dim] = gdims[dim];
        settings.gdims_dist[dim] = gdims_dist[dim];
        TRY(team_object(&context->team, take_order(mem_order[dim], settings.mem_order[dim])));
    }
    return pencil_grid_create(context, &settings, grid);
}

static pencil_field_settings settings_of(int scalar, int axis, const int halo[3],
                                         const int padding[3]) {
    return (pencil_field_settings){.dtype = {scalar, 1},
                                   .axis = axis - 1,
                                   .halo = {halo[0], halo[1], halo[2]},
                                   .padding = {padding[0], padding[1], padding[2]}};
}

pencil_status pencil_fortran_grid_pencil(const pencil_grid *grid, int axis, const int halo[3],
                                         const int padding[3], int rank, int info[4][3]) {
    REQUIRE(grid);
    TRY(check_axis("axis", axis));
    pencil_field_settings settings = settings_of(PENCIL_F32, axis, halo, padding);
    pencil_info found;
    TRY(pencil_grid_pencil(grid, &settings, rank == -1 ? grid->context->team.rank : rank, &found));
    for (int dim = 0; dim < 3; dim++) {
        if (found.start[dim] + found.shape[dim] >= INT32_MAX)
            return FAIL_PARAM("gdims", "the pencil's bounds do not fit in Fortran's integers");
        info[0][dim] = (int)found.start[dim] + 1;
        info[1][dim] = (int)(found.start[dim] + found.count[dim]);
        info[2][dim] = (int)found.shape[dim];
        info[3][dim] = found.order[dim] + 1;
    }
    return PENCIL_OK;
}

pencil_status pencil_fortran_field_wrap(pencil_grid *grid, void *data, int64_t bytes, int scalar,
                                        int axis, const int halo[3], const int padding[3],
                                        pencil_field **field) {
    REQUIRE(grid);
    TRY(check_axis("axis", axis));
    pencil_field_settings settings = settings_of(scalar, axis, halo, padding);
    pencil_info info;
    TRY(pencil_grid_pencil(grid, &settings, grid->context->team.rank, &info));
    if (bytes == PENCIL_FORTRAN_GAPS)
        return FAIL_PARAM("array", "the array is a section with gaps; give a contiguous one");
    if (bytes != PENCIL_FORTRAN_ANY_BYTES && bytes < info.bytes)
        return FAIL_PARAM("array",
                          "the array has %" PRId64 " bytes, and this pencil of %" PRId64
                          " x %" PRId64 " x %" PRId64 " cells with its halos takes %" PRId64,
                          bytes, info.shape[0], info.shape[1], info.shape[2], info.bytes);
    return pencil_field_wrap(grid, &settings, data, field);
}

pencil_status pencil_fortran_update_halos(pencil_field *field, const int periodic[3],
                                          const int sides[3], pencil_stream stream) {
    pencil_halo_options options = {
        .periodic = {periodic[0] != 0, periodic[1] != 0, periodic[2] != 0},
        .sides = {sides[0], sides[1], sides[2]}};
    return pencil_update_halos(field, &options, stream);
}

static pencil_fft_options fft_options_of(const int options[9]) {
    return (pencil_fft_options){.skip = {options[0] == 0, options[1] == 0, options[2] == 0},
                                .kinds = {options[3], options[4], options[5]},
                                .inverse = options[6] != 0,
                                .norm = options[7],
                                .real_nx = options[8]};
}

pencil_status pencil_fortran_fft_result(const pencil_field *from, const int options[9],
                                        pencil_grid **grid, int *axis) {
    REQUIRE(from);
    pencil_fft_options asked = fft_options_of(options);
    pencil_description result;
    TRY(team_object(&from->context->team, pencil_fft_result(from, &asked, &result)));
    *axis = result.settings.axis + 1;
    return pencil_grid_create(from->context, &result.grid, grid);
}

pencil_status pencil_fortran_fft(const pencil_field *from, pencil_field *to, const int options[9],
                                 pencil_stream stream) {
    pencil_fft_options asked = fft_options_of(options);
    return pencil_fft(from, to, &asked, stream);
}

static pencil_status check_faces(const pencil_field *from, int stretched, int face_count) {
    if ((stretched == 0) != (face_count < 0))
        return FAIL_PARAM("faces",
                          "give faces and stretched, the axis that they lie along, or neither");
    if (stretched == 0)
        return PENCIL_OK;
    TRY(check_axis("stretched", stretched));
    int64_t needed = from->grid.gdims[stretched - 1] + 1;
    return face_count == needed ? PENCIL_OK
                                : FAIL_PARAM("faces",
                                             "faces has %d positions; give all %" PRId64
                                             " of the whole axis, with both walls",
                                             face_count, needed);
}

pencil_status pencil_fortran_poisson(const pencil_field *from, pencil_field *to,
                                     const double lengths[3], int laplacian, const int walls[3][2],
                                     int stretched, const double *faces, int face_count,
                                     double shift, int wants_mean, double mean[2],
                                     pencil_stream stream) {
    REQUIRE_EITHER(from, to);
    TRY(team_object(&from->context->team, check_faces(from, stretched, face_count)));
    pencil_poisson_options options = {.laplacian = laplacian, .shift = shift};
    for (int dim = 0; dim < 3; dim++) {
        options.lengths[dim] = lengths[dim];
        options.walls[dim][0] = walls[dim][0];
        options.walls[dim][1] = walls[dim][1];
        options.faces[dim] = dim + 1 == stretched ? faces : NULL;
    }
    /* Without a stream, ranks may differ in whether they ask for the mean. */
    return pencil_poisson_on_stream(from, to, &options,
                                    wants_mean || stream == PENCIL_BLOCKING ? mean : NULL, stream);
}

static pencil_status check_bands(const pencil_field *from, int axis, int rows) {
    TRY(check_axis("axis", axis));
    int64_t points = from->grid.gdims[axis - 1];
    return rows == 1 || rows == points
               ? PENCIL_OK
               : FAIL_PARAM("bands",
                            "bands has %d rows; give 1, or %" PRId64 " for the whole axis, and a "
                            "column for each band",
                            rows, points);
}

pencil_status pencil_fortran_solve(const pencil_field *from, pencil_field *to, int axis,
                                   const double *bands, int rows, int band_count, int periodic,
                                   pencil_stream stream) {
    REQUIRE_EITHER(from, to);
    TRY(team_object(&from->context->team, check_bands(from, axis, rows)));
    pencil_solve_options options = {
        .axis = axis - 1, .band_count = band_count, .periodic = periodic != 0};
    for (int64_t i = 0; i < min64(band_count, PENCIL_MAX_BANDS); i++)
        options.bands[i] = (pencil_band){bands[i * rows], rows > 1 ? bands + i * rows : NULL};
    return pencil_solve(from, to, &options, stream);
}
