#include "grid.h"

#include "context.h"
#include "geometry/decomposition.h"

#include <stdlib.h>

uint64_t grid_fingerprint(const pencil_grid_settings *grid) {
    /* All but the padding at its end. */
    return fingerprint(0, grid,
                       offsetof(pencil_grid_settings, halo_backend) + sizeof grid->halo_backend);
}

static pencil_status check_backends(const pencil_context *context,
                                    const pencil_grid_settings *grid) {
    TRY(pencil_check_transpose_backend(context, grid->transpose_backend));
    return pencil_check_halo_backend(context, grid->halo_backend);
}

pencil_status grid_agree(pencil_context *context, const pencil_grid_settings *grid) {
    return team_vote_alike(&context->team, check_backends(context, grid), grid_fingerprint(grid),
                           "the grid's settings");
}

pencil_status pencil_grid_create(pencil_context *context, const pencil_grid_settings *settings,
                                 pencil_grid **grid) {
    REQUIRE(context);
    REQUIRE_ON_ALL(context, settings);
    REQUIRE_ON_ALL(context, grid);
    pencil_grid_settings resolved = *settings;
    TRY(team_object(&context->team, grid_resolve(&resolved, context->team.size)));
    TRY(grid_agree(context, &resolved));
    pencil_status status;
    *grid = team_calloc(&context->team, 1, sizeof **grid, &status);
    if (*grid)
        **grid = (pencil_grid){context, resolved};
    return status;
}

void pencil_grid_destroy(pencil_grid *grid) {
    ON_DEVICE_OF(grid);
    free(grid);
}

pencil_status pencil_grid_describe(const pencil_grid *grid, pencil_grid_settings *settings) {
    REQUIRE(grid);
    REQUIRE(settings);
    *settings = grid->settings;
    return PENCIL_OK;
}

static pencil_status check_index(const char *param, int value, int count) {
    if (value < 0 || value >= count)
        return FAIL_PARAM(param, "%s is %d; give 0 to %d", param, value, count - 1);
    return PENCIL_OK;
}

pencil_status pencil_grid_pencil(const pencil_grid *grid, const pencil_field_settings *settings,
                                 int rank, pencil_info *info) {
    REQUIRE(grid);
    REQUIRE(settings);
    REQUIRE(info);
    TRY(check_index("rank", rank, grid->context->team.size));
    TRY(field_check(&grid->settings, settings));
    *info = field_pencil(&grid->settings, settings, rank);
    return PENCIL_OK;
}

pencil_status pencil_grid_coords(const pencil_grid *grid, int rank, int coords[2]) {
    REQUIRE(grid);
    REQUIRE(coords);
    TRY(check_index("rank", rank, grid->context->team.size));
    grid_coords(&grid->settings, rank, coords);
    return PENCIL_OK;
}

pencil_status pencil_grid_neighbor(const pencil_grid *grid, int axis, int dim, int shift,
                                   bool periodic, int *neighbor) {
    REQUIRE(grid);
    REQUIRE(neighbor);
    TRY(check_index("axis", axis, 3));
    TRY(check_index("dim", dim, 3));
    *neighbor =
        grid_neighbor(&grid->settings, grid->context->team.rank, axis, dim, shift, periodic);
    return PENCIL_OK;
}
