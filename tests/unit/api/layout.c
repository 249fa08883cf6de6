#include "groups.h"

#include "elements/dtype.h"
#include "geometry/decomposition.h"
#include "geometry/layout.h"

#include <string.h>

static bool holds(Box box, const int64_t point[3]) {
    for (int axis = 0; axis < 3; axis++)
        if (point[axis] < box.start[axis] || point[axis] >= box.start[axis] + box.count[axis])
            return false;
    return true;
}

static void point_in_order(Box box, const int order[3], int64_t n, int64_t point[3]) {
    int64_t steps[3];
    nth_point((int64_t[3]){box.count[order[0]], box.count[order[1]], box.count[order[2]]}, n,
              steps);
    for (int i = 0; i < 3; i++)
        point[order[i]] = box.start[order[i]] + steps[i];
}

TEST(at_most_five_runs_cover_any_range_in_order) {
    for (int trial = 0; trial < 2000; trial++) {
        Box box;
        for (int axis = 0; axis < 3; axis++) {
            box.start[axis] = random_between(-3, 3);
            box.count[axis] = random_between(1, 6);
        }
        const int *order = PICK(ORDERS);
        int64_t at = random_between(0, volume(box.count) - 1), expected[3], actual[3];
        int64_t end = random_between(at + 1, volume(box.count));
        for (int runs = 0; at < end; runs++) {
            assert_true(runs < 5);
            Box run = box_next_run(box, order, at, end - at);
            for (int64_t n = 0; n < volume(run.count); n++) {
                point_in_order(box, order, at++, expected);
                point_in_order(run, order, n, actual);
                assert_memory_equal(actual, expected, sizeof actual);
            }
        }
        assert_int_equal(at, end);
    }
}

TEST(a_pencil_has_its_halos_padding_and_pitch) {
    pencil_grid_settings grid = resolved_grid(10, 7, 5, 2, 1);
    memcpy(grid.mem_order[1], (int[3]){1, 2, 0}, sizeof *ORDERS);
    pencil_field_settings field = {.dtype = {PENCIL_F32, 3},
                                   .axis = 1,
                                   .halo = {1, 2, 0},
                                   .padding = {0, 1, 3},
                                   .row_align = 64};
    pencil_info info = field_pencil(&grid, &field, 1);
    assert_memory_equal(info.start, ((int64_t[3]){5, 0, 0}), sizeof info.start);
    assert_memory_equal(info.shape, ((int64_t[3]){7, 12, 8}), sizeof info.shape);
    assert_memory_equal(info.stride, ((int64_t[3]){1536, 12, 192}), sizeof info.stride);
    assert_int_equal(info.pitch, 192);
    assert_int_equal(info.size, 672);
    assert_int_equal(info.bytes, 10752);
    assert_int_equal(field_layout(&grid, &field, 1).origin, 1560);
}

static pencil_field_settings random_field(void) {
    pencil_field_settings field = {.dtype = dtype_at((int)random_between(0, DTYPE_COUNT - 1))};
    field.axis = (int)random_between(0, 2);
    field.row_align = one_in(2) ? 1 << random_between(0, 9) : 0;
    for (int axis = 0; axis < 3; axis++) {
        field.halo[axis] = random_between(0, 2);
        field.padding[axis] = random_between(0, 1);
    }
    return field;
}

static void check_cells(const Layout *layout, const int order[3], int bytes) {
    Box extent = layout_extent(layout), margins[6];
    int margin_count = layout_margins(layout, margins);
    int64_t end = 0, point[3] = {0};
    for (int64_t n = 0; n < volume(extent.count); n++) {
        point_in_order(extent, order, n, point);
        int holders = holds(layout->owned, point);
        for (int i = 0; i < margin_count; i++)
            holders += holds(margins[i], point);
        assert_int_equal(holders, 1);
        assert_true(layout_offset(layout, point) >= end);
        end = layout_offset(layout, point) + bytes;
    }
    assert_true(end <= layout->bytes);
}

TEST(each_cell_is_owned_or_in_one_margin_and_has_its_own_bytes) {
    for (int trial = 0; trial < 300; trial++) {
        pencil_grid_settings grid = random_grid();
        pencil_field_settings field = random_field();
        assert_ok(field_check(&grid, &field));
        for (int rank = 0; rank < grid_ranks(&grid); rank++) {
            Layout layout = field_layout(&grid, &field, rank);
            check_cells(&layout, grid.mem_order[field.axis], dtype_bytes(field.dtype));
        }
    }
}

TEST(only_its_rank_holds_a_single_rank_array) {
    Box box = {{3, 4, 5}, {2, 3, 4}};
    Distribution distribution = single_rank_distribution(2, box, ORDERS[0], 8);
    int parts[3];
    for (int rank = 0; rank < 5; rank++)
        assert_int_equal(distribution_parts(&distribution, rank, parts), rank == 2);
    Layout layout = distribution_layout(&distribution, (int[3]){0});
    assert_memory_equal(&layout.owned, &box, sizeof box);
    assert_int_equal(layout_offset(&layout, (int64_t[3]){4, 6, 8}), 23 * 8);
}

TEST(large_pencils_are_counted_in_64_bits) {
    pencil_field_settings field = {.dtype = {PENCIL_F64, 1}};
    pencil_grid_settings grid = resolved_grid(2048, 1024, 1024, 1, 1);
    assert_int_equal(field_pencil(&grid, &field, 0).size, 2147483648);
    grid = resolved_grid(2048, 2048, 2048, 1, 1);
    assert_int_equal(field_pencil(&grid, &field, 0).bytes, 68719476736);
}

TEST(a_bad_field_is_refused_by_name) {
    static const struct {
        pencil_field_settings field;
        const char *param;
    } ROWS[] = {
        {{.dtype = {PENCIL_F32, 5}}, "dtype"},
        {{.dtype.lanes = 1, .axis = 3}, "axis"},
        {{.dtype.lanes = 1, .memory = 2}, "memory"},
        {{.dtype.lanes = 1, .halo = {0, -1, 0}}, "halo"},
        {{.dtype.lanes = 1, .halo = {INT32_MAX}}, "halo"},
        {{.dtype.lanes = 1, .halo = {INT64_MAX}}, "halo"},
        {{.dtype.lanes = 1, .halo = {1 << 29, 1 << 29, 1 << 29}}, "halo"},
        {{.dtype.lanes = 1, .padding = {0, 0, -1}}, "padding"},
        {{.dtype.lanes = 1, .padding = {INT32_MAX}}, "padding"},
        {{.dtype.lanes = 1, .row_align = 48}, "row_align"},
        {{.dtype.lanes = 1, .row_align = 8192}, "row_align"},
    };
    pencil_grid_settings grid = resolved_grid(8, 8, 8, 2, 2);
    for (int i = 0; i < LENGTH(ROWS); i++)
        assert_refused(field_check(&grid, &ROWS[i].field), ROWS[i].param);
    grid = resolved_grid(1, 1 << 30, 1 << 30, 1, 1);
    assert_refused(field_check(&grid, &(pencil_field_settings){.dtype = {PENCIL_F64, 1}}), "gdims");
    assert_refused(field_check(&grid, &(pencil_field_settings){.dtype.lanes = 1, .row_align = 64}),
                   "row_align");
}

int run_layout_tests(void) {
    const struct CMUnitTest layouts[] = {
        SEEDED_TEST(at_most_five_runs_cover_any_range_in_order),
        SEEDED_TEST(a_pencil_has_its_halos_padding_and_pitch),
        SEEDED_TEST(each_cell_is_owned_or_in_one_margin_and_has_its_own_bytes),
        SEEDED_TEST(only_its_rank_holds_a_single_rank_array),
        SEEDED_TEST(large_pencils_are_counted_in_64_bits),
        SEEDED_TEST(a_bad_field_is_refused_by_name),
    };
    return cmocka_run_group_tests(layouts, NULL, NULL);
}
