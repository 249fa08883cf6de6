#include "groups.h"

#include "geometry/decomposition.h"
#include "geometry/layout.h"

TEST(each_remainder_rule_splits_ten_points_in_four) {
    static const int64_t COUNTS[3][4] = {{3, 3, 2, 2}, {2, 2, 3, 3}, {2, 3, 2, 3}};
    for (int rule = 0; rule < 3; rule++)
        for (int part = 0; part < 4; part++)
            assert_int_equal(
                split_count(&(Split){.points = 10, .shared = 10, .parts = 4, .remainder = rule},
                            part),
                COUNTS[rule][part]);
}

TEST(the_surplus_goes_to_the_last_part_with_points) {
    Split split = {.points = 7, .shared = 2, .parts = 4};
    static const int64_t COUNTS[] = {1, 6, 0, 0};
    for (int part = 0; part < 4; part++)
        assert_int_equal(split_count(&split, part), COUNTS[part]);
}

TEST(parts_tile_the_axis_and_own_their_points) {
    for (int trial = 0; trial < 3000; trial++) {
        Split split = {.origin = random_between(-5, 5), .remainder = trial % 3};
        split.points = random_between(1, one_in(4) ? MAX_AXIS_POINTS : 40);
        split.shared = one_in(2) ? split.points : random_between(1, split.points);
        split.parts = (int)random_between(1, 50);
        int64_t next = split.origin, largest = 0;
        for (int part = 0; part < split.parts; part++) {
            int64_t count = split_count(&split, part);
            assert_int_equal(split_start(&split, part), next);
            assert_true(count >= 0);
            if (count > 0) {
                assert_int_equal(split_owner(&split, next), part);
                assert_int_equal(split_owner(&split, next + count - 1), part);
            }
            next += count;
            largest = max64(largest, count);
        }
        assert_int_equal(next, split.origin + split.points);
        assert_int_equal(split_largest(&split), largest);
    }
}

static Box pencil_of(const pencil_grid_settings *grid, int axis, int rank) {
    pencil_field_settings field = {.dtype = {PENCIL_U8, 1}, .axis = axis};
    return field_layout(grid, &field, rank).owned;
}

TEST(pencils_tile_the_grid) {
    for (int trial = 0; trial < 500; trial++) {
        pencil_grid_settings grid = random_grid();
        int64_t points = 0, largest = 0;
        bool any_empty = false;
        for (int i = 0; i < 3 * grid_ranks(&grid); i++) {
            int axis = i % 3, rank = i / 3;
            Box pencil = pencil_of(&grid, axis, rank);
            assert_int_equal(pencil.count[axis], grid.gdims[axis]);
            for (int other = 0; other < rank; other++)
                assert_int_equal(volume(box_intersect(pencil, pencil_of(&grid, axis, other)).count),
                                 0);
            points += volume(pencil.count);
            largest = max64(largest, volume(pencil.count));
            any_empty |= volume(pencil.count) == 0;
        }
        assert_int_equal(points, 3 * volume(grid.gdims));
        assert_int_equal(grid_largest_pencil(&grid), largest);
        assert_int_equal(grid_has_empty_pencil(&grid), any_empty);
    }
}

TEST(ranks_are_numbered_by_row_or_by_column) {
    pencil_grid_settings grid = resolved_grid(12, 12, 12, 2, 3);
    int coords[2];
    grid_coords(&grid, 4, coords);
    assert_true(coords[0] == 1 && coords[1] == 1);
    assert_memory_equal(pencil_of(&grid, 0, 2).start, ((int64_t[3]){0, 0, 8}), sizeof grid.gdims);
    assert_memory_equal(pencil_of(&grid, 2, 5).start, ((int64_t[3]){6, 8, 0}), sizeof grid.gdims);
    grid.rank_order = PENCIL_RANKS_BY_COL;
    grid_coords(&grid, 4, coords);
    assert_true(coords[0] == 0 && coords[1] == 2);
}

TEST(neighbours_lie_along_the_axis) {
    pencil_grid_settings grid = resolved_grid(12, 12, 12, 2, 3);
    assert_int_equal(grid_neighbor(&grid, 3, 0, 2, 1, false), 4);
    assert_int_equal(grid_neighbor(&grid, 3, 0, 2, -1, false), -1);
    assert_int_equal(grid_neighbor(&grid, 3, 0, 2, -1, true), 5);
    assert_int_equal(grid_neighbor(&grid, 3, 0, 2, 0, false), 3);
    assert_int_equal(grid_neighbor(&grid, 3, 0, 1, -1, false), 0);
    assert_int_equal(grid_neighbor(&grid, 3, 0, 0, 1, true), 3);
    assert_int_equal(grid_neighbor(&grid, 3, 0, 0, 1, false), -1);
    assert_int_equal(grid_neighbor(&grid, 3, 0, 2, INT64_MIN, true), 4);
    assert_int_equal(grid_neighbor(&grid, 3, 0, 2, INT64_MAX, false), -1);
}

TEST(process_grids_are_all_divisors_by_rising_rows) {
    int pdims[MAX_PROCESS_GRIDS][2];
    for (int ranks = 1; ranks < 200; ranks++) {
        int count = process_grids(ranks, pdims), found = 0;
        for (int rows = 1; rows <= ranks; rows++)
            if (ranks % rows == 0)
                assert_memory_equal(pdims[found++], ((int[2]){rows, ranks / rows}), sizeof *pdims);
        assert_int_equal(count, found);
    }
    assert_int_equal(process_grids(2095133040, pdims), MAX_PROCESS_GRIDS);
    assert_int_equal(process_grids(INT32_MAX, pdims), 2);
}

TEST(a_process_grid_is_chosen_full_even_and_square) {
    static const struct {
        pencil_grid_settings grid;
        int ranks, chosen[2];
    } ROWS[] = {{{.gdims = {64, 64, 64}}, 4, {2, 2}},
                {{.gdims = {64, 64, 64}}, 8, {2, 4}},
                {{.gdims = {64, 64, 1}}, 4, {4, 1}},
                {{.gdims = {3, 64, 64}}, 4, {1, 4}},
                {{.gdims = {64, 64, 64}, .pdims = {0, 3}}, 6, {2, 3}}};
    for (int i = 0; i < LENGTH(ROWS); i++) {
        pencil_grid_settings grid = ROWS[i].grid;
        assert_ok(grid_resolve(&grid, ROWS[i].ranks));
        assert_memory_equal(grid.pdims, ROWS[i].chosen, sizeof grid.pdims);
    }
}

TEST(a_bad_grid_is_refused_by_name) {
    static const struct {
        pencil_grid_settings grid;
        const char *param;
    } ROWS[] = {
        {{.gdims = {8, 0, 8}}, "gdims"},
        {{.gdims = {1L << 31, 1, 1}}, "gdims"},
        {{.gdims = {INT32_MAX, INT32_MAX, INT32_MAX}}, "gdims"},
        {{.gdims = {8, 8, 8}, .gdims_dist = {9, 8, 8}}, "gdims_dist"},
        {{.gdims = {8, 8, 8}, .pdims = {-2, -2}}, "pdims"},
        {{.gdims = {8, 8, 8}, .pdims = {65536, 65536}}, "pdims"},
        {{.gdims = {8, 8, 8}, .pdims = {1073741825, 4}}, "pdims"},
        {{.gdims = {8, 8, 8}, .pdims = {0, 3}}, "pdims"},
        {{.gdims = {8, 8, 8}, .mem_order = {{0, 1, 1}}}, "mem_order"},
        {{.gdims = {8, 8, 8}, .mem_order = {{0, 1, 34}}}, "mem_order"},
        {{.gdims = {8, 8, 8}, .remainder = 3}, "remainder"},
    };
    for (int i = 0; i < LENGTH(ROWS); i++) {
        pencil_grid_settings grid = ROWS[i].grid;
        assert_refused(grid_resolve(&grid, 4), ROWS[i].param);
    }
}

int run_decomposition_tests(void) {
    const struct CMUnitTest decompositions[] = {
        SEEDED_TEST(each_remainder_rule_splits_ten_points_in_four),
        SEEDED_TEST(the_surplus_goes_to_the_last_part_with_points),
        SEEDED_TEST(parts_tile_the_axis_and_own_their_points),
        SEEDED_TEST(pencils_tile_the_grid),
        SEEDED_TEST(ranks_are_numbered_by_row_or_by_column),
        SEEDED_TEST(neighbours_lie_along_the_axis),
        SEEDED_TEST(process_grids_are_all_divisors_by_rising_rows),
        SEEDED_TEST(a_process_grid_is_chosen_full_even_and_square),
        SEEDED_TEST(a_bad_grid_is_refused_by_name),
    };
    return cmocka_run_group_tests(decompositions, NULL, NULL);
}
