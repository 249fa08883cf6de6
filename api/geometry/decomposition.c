#include "decomposition.h"

#include "base/failure.h"
#include "base/names.h"
#include "box.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Which side of the process grid divides `dim` in the pencils of `axis`: 0 rows, 1 columns. */
static int process_side(int axis, int dim) {
    return dim > 3 - axis - dim;
}

Split grid_split(const pencil_grid_settings *grid, int axis, int dim) {
    return (Split){.points = grid->gdims[dim],
                   .shared = grid->gdims_dist[dim],
                   .parts = dim == axis ? 1 : grid->pdims[process_side(axis, dim)],
                   .remainder = grid->remainder};
}

static int side_step(const pencil_grid_settings *grid, int side) {
    int fast_side = grid->rank_order == PENCIL_RANKS_BY_ROW;
    return side == fast_side ? 1 : grid->pdims[fast_side];
}

int grid_rank_step(const pencil_grid_settings *grid, int axis, int dim) {
    return dim == axis ? 1 : side_step(grid, process_side(axis, dim));
}

int grid_ranks(const pencil_grid_settings *grid) {
    return grid->pdims[0] * grid->pdims[1];
}

void grid_coords(const pencil_grid_settings *grid, int rank, int coords[2]) {
    for (int side = 0; side < 2; side++)
        coords[side] = rank / side_step(grid, side) % grid->pdims[side];
}

int grid_neighbor(const pencil_grid_settings *grid, int rank, int axis, int dim, int64_t shift,
                  bool periodic) {
    int parts = grid_split(grid, axis, dim).parts, step = grid_rank_step(grid, axis, dim);
    int part = rank / step % parts;
    if (!periodic && (shift < -part || shift >= parts - part))
        return -1;
    int64_t target = (part + shift % parts + parts) % parts;
    return (int)(rank + (target - part) * step);
}

bool grid_has_empty_pencil(const pencil_grid_settings *grid) {
    const int64_t *shared = grid->gdims_dist;
    return grid->pdims[0] > min64(shared[0], shared[1]) ||
           grid->pdims[1] > min64(shared[1], shared[2]);
}

bool grid_is_even(const pencil_grid_settings *grid) {
    const int64_t *shared = grid->gdims_dist;
    return shared[0] % grid->pdims[0] == 0 && shared[1] % grid->pdims[0] == 0 &&
           shared[1] % grid->pdims[1] == 0 && shared[2] % grid->pdims[1] == 0;
}

int64_t grid_largest_pencil(const pencil_grid_settings *grid) {
    int64_t largest = 0;
    for (int axis = 0; axis < 3; axis++) {
        int64_t points = 1;
        for (int dim = 0; dim < 3; dim++) {
            Split split = grid_split(grid, axis, dim);
            points *= split_largest(&split);
        }
        largest = max64(largest, points);
    }
    return largest;
}

double grid_imbalance(const pencil_grid_settings *grid) {
    return (double)grid_largest_pencil(grid) * grid_ranks(grid) / (double)volume(grid->gdims);
}

bool grid_equal(const pencil_grid_settings *a, const pencil_grid_settings *b) {
    return memcmp(a->gdims, b->gdims, sizeof a->gdims) == 0 &&
           memcmp(a->gdims_dist, b->gdims_dist, sizeof a->gdims_dist) == 0 &&
           memcmp(a->pdims, b->pdims, sizeof a->pdims) == 0 &&
           memcmp(a->mem_order, b->mem_order, sizeof a->mem_order) == 0 &&
           a->rank_order == b->rank_order && a->remainder == b->remainder &&
           a->transpose_backend == b->transpose_backend && a->halo_backend == b->halo_backend;
}

int process_grids(int ranks, int pdims[MAX_PROCESS_GRIDS][2]) {
    int count = 0;
    for (int rows = 1; rows <= ranks / rows; rows++)
        if (ranks % rows == 0) {
            pdims[count][0] = rows;
            pdims[count++][1] = ranks / rows;
        }
    for (int i = count - 1; i >= 0; i--)
        if (pdims[i][0] != pdims[i][1]) {
            pdims[count][0] = pdims[i][1];
            pdims[count++][1] = pdims[i][0];
        }
    return count;
}

static bool is_better_grid(const pencil_grid_settings *a, const pencil_grid_settings *b) {
    if (grid_has_empty_pencil(a) != grid_has_empty_pencil(b))
        return !grid_has_empty_pencil(a);
    if (grid_largest_pencil(a) != grid_largest_pencil(b))
        return grid_largest_pencil(a) < grid_largest_pencil(b);
    return abs(a->pdims[0] - a->pdims[1]) < abs(b->pdims[0] - b->pdims[1]);
}

static void choose_pdims(pencil_grid_settings *grid, int ranks) {
    int choices[MAX_PROCESS_GRIDS][2];
    int count = process_grids(ranks, choices);
    pencil_grid_settings candidate = *grid;
    for (int i = 0; i < count; i++) {
        memcpy(candidate.pdims, choices[i], sizeof candidate.pdims);
        if (i == 0 || is_better_grid(&candidate, grid))
            *grid = candidate;
    }
}

static pencil_status resolve_pdims(pencil_grid_settings *grid, int ranks) {
    int rows = grid->pdims[0], cols = grid->pdims[1];
    if (rows == 0 && cols == 0) {
        choose_pdims(grid, ranks);
        return PENCIL_OK;
    }
    int64_t all_rows = rows ? rows : ranks / cols, all_cols = cols ? cols : ranks / rows;
    if (rows < 0 || cols < 0 || all_rows * all_cols != ranks)
        return FAIL_PARAM("pdims",
                          "pdims [%d,%d] does not make %d ranks; give two positive numbers with "
                          "that product, such as [1,%d], or 0 to have one chosen",
                          rows, cols, ranks, ranks);
    grid->pdims[0] = (int)all_rows;
    grid->pdims[1] = (int)all_cols;
    return PENCIL_OK;
}

static pencil_status resolve_sizes(pencil_grid_settings *grid) {
    int64_t points = 1;
    for (int dim = 0; dim < 3; dim++) {
        int64_t size = grid->gdims[dim], *shared = &grid->gdims_dist[dim];
        if (size < 1 || size > MAX_AXIS_POINTS)
            return FAIL_PARAM("gdims", "gdims has %" PRId64 " points along %s; give 1 to %d", size,
                              AXIS_NAMES[dim], MAX_AXIS_POINTS);
        if (__builtin_mul_overflow(points, size, &points) || points > MAX_FIELD_BYTES)
            return FAIL_PARAM("gdims", "gdims makes more than 2^61 points; use a smaller grid");
        if (*shared < 0 || *shared > size)
            return FAIL_PARAM("gdims_dist",
                              "gdims_dist is %" PRId64 " along %s; give 1 to %" PRId64
                              ", the size in gdims",
                              *shared, AXIS_NAMES[dim], size);
        if (*shared == 0)
            *shared = size;
    }
    return PENCIL_OK;
}

static pencil_status resolve_order(int order[3], int axis) {
    if (order[0] == 0 && order[1] == 0 && order[2] == 0) {
        order[1] = 1;
        order[2] = 2;
    }
    unsigned seen = 0;
    for (int i = 0; i < 3; i++)
        seen |= (unsigned)order[i] < 3 ? 1U << order[i] : 0;
    if (seen != 7)
        return FAIL_PARAM("mem_order", "the memory order of the %s pencil must name each axis once",
                          AXIS_NAMES[axis]);
    return PENCIL_OK;
}

static pencil_status check_choice(const char *param, unsigned value, unsigned choices) {
    if (value >= choices)
        return FAIL_PARAM(param, "%s is %d; give 0 to %u", param, (int)value, choices - 1);
    return PENCIL_OK;
}

pencil_status grid_resolve(pencil_grid_settings *grid, int ranks) {
    if (ranks < 1)
        return FAIL_PARAM("ranks", "ranks is %d; give at least 1", ranks);
    TRY(check_choice("rank_order", grid->rank_order, PENCIL_RANKS_BY_COL + 1));
    TRY(check_choice("remainder", grid->remainder, PENCIL_REMAINDER_SPREAD + 1));
    TRY(check_choice("transpose_backend", grid->transpose_backend, PENCIL_TRANSPOSE_BACKEND_COUNT));
    TRY(check_choice("halo_backend", grid->halo_backend, PENCIL_HALO_BACKEND_COUNT));
    TRY(resolve_sizes(grid));
    for (int axis = 0; axis < 3; axis++)
        TRY(resolve_order(grid->mem_order[axis], axis));
    return resolve_pdims(grid, ranks);
}
