#include "groups.h"

#include "geometry/decomposition.h"

#include <string.h>

pencil_grid_settings resolved_grid(int64_t nx, int64_t ny, int64_t nz, int rows, int cols) {
    pencil_grid_settings grid = {.gdims = {nx, ny, nz}, .pdims = {rows, cols}};
    assert_ok(grid_resolve(&grid, rows * cols));
    return grid;
}

pencil_grid_settings random_grid(void) {
    pencil_grid_settings grid = {.rank_order = (pencil_rank_order)random_between(0, 1),
                                 .remainder = (pencil_remainder)random_between(0, 2)};
    for (int axis = 0; axis < 3; axis++) {
        grid.gdims[axis] = random_between(1, 9);
        grid.gdims_dist[axis] = one_in(3) ? random_between(1, grid.gdims[axis]) : 0;
        memcpy(grid.mem_order[axis], PICK(ORDERS), sizeof *ORDERS);
    }
    grid.pdims[0] = (int)random_between(1, 4);
    grid.pdims[1] = (int)random_between(1, 4);
    assert_ok(grid_resolve(&grid, grid.pdims[0] * grid.pdims[1]));
    return grid;
}

int main(void) {
    return run_dtype_tests() || run_decomposition_tests() || run_layout_tests() ||
           run_check_tests();
}
