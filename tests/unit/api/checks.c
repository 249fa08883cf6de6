#include "groups.h"
#include "operations/autotune.h"
#include "operations/benchmark.h"
#include "operations/copy.h"
#include "operations/halo.h"
#include "operations/reduce.h"

#include <math.h>

static const pencil_dtype F32 = {PENCIL_F32, 1}, C64 = {PENCIL_C64, 1};

TEST(a_periodic_halo_may_wrap_only_so_often) {
    pencil_grid_settings grid = resolved_grid(2, 8, 8, 1, 1);
    pencil_field_settings field = {.dtype = F32, .halo = {2L * MAX_HALO_WRAPS}};
    pencil_halo_options options = {.periodic = {true}};
    assert_ok(check_halo(&grid, &field, &options));
    field.halo[0]++;
    assert_refused(check_halo(&grid, &field, &options), "halo");
    assert_ok(check_halo(&grid, &field, &(pencil_halo_options){0}));
    assert_refused(check_halo(&grid, &field, &(pencil_halo_options){.sides = {4}}), "sides");
    options.backend = PENCIL_HALO_BACKEND_COUNT;
    assert_refused(check_halo(&grid, &field, &options), "backend");
}

static pencil_status check_copy(const pencil_grid_settings *from_grid, pencil_dtype from,
                                const pencil_grid_settings *to_grid, pencil_dtype to,
                                const pencil_copy_box *box) {
    Copy copy = {.slice = slice_of_all(box->count)};
    for (int dim = 0; dim < 3; dim++) {
        copy.slice.start[dim] = box->start[dim];
        copy.out_start[dim] = box->out_start[dim];
    }
    return copy_result(&(pencil_description){.grid = *from_grid, .settings.dtype = from},
                       &(pencil_description){.grid = *to_grid, .settings.dtype = to}, &copy,
                       &(pencil_description){0});
}

TEST(a_copy_must_fit_both_grids_and_lose_no_lane) {
    static const struct {
        pencil_copy_box box;
        const char *param;
    } ROWS[] = {
        {{.start = {-1}}, "start"},
        {{.start = {9}}, "start"},
        {{.start = {6}, .count = {3}}, "count"},
        {{.start = {1}, .count = {INT64_MAX}}, "count"},
        {{.count = {-1}}, "count"},
        {{.count = {5}}, "count"},
        {{.count = {4}, .out_start = {1}}, "out_start"},
        {{.out_start = {INT64_MIN}}, "out_start"},
    };
    pencil_grid_settings from = resolved_grid(8, 8, 8, 1, 1), to = resolved_grid(4, 4, 4, 1, 1);
    for (int i = 0; i < LENGTH(ROWS); i++)
        assert_refused(check_copy(&from, F32, &to, F32, &ROWS[i].box), ROWS[i].param);
    pencil_copy_box corner = {.start = {4, 4, 4}, .count = {4, 4, 4}};
    assert_ok(check_copy(&from, F32, &to, C64, &corner));
    assert_refused(check_copy(&from, C64, &to, F32, &corner), "dtype");
    assert_refused(check_copy(&from, F32, &to, (pencil_dtype){PENCIL_F32, 2}, &corner), "dtype");
}

TEST(a_reduction_needs_an_axis_and_a_meaning) {
    assert_ok(check_reduction(C64, &(pencil_reduction){.keep = {true, true}}));
    assert_refused(check_reduction(C64, &(pencil_reduction){.op = PENCIL_PROD}), "op");
    assert_refused(check_reduction(F32, &(pencil_reduction){.op = PENCIL_NORM2 + 1}), "op");
    assert_refused(check_reduction(F32, &(pencil_reduction){.keep = {true, true, true}}), "axes");
    assert_refused(check_reduction(F32, &(pencil_reduction){.keep = {true}, .per_rank = true}),
                   "axes");
    pencil_grid_settings grid = resolved_grid(4, 5, 6, 3, 1);
    int64_t shape[3];
    reduction_shape(&grid, &(pencil_reduction){.keep = {false, true}}, 0, shape);
    assert_memory_equal(shape, ((int64_t[3]){1, 5, 1}), sizeof shape);
    reduction_shape(&grid, &(pencil_reduction){.per_rank = true}, 0, shape);
    assert_memory_equal(shape, ((int64_t[3]){3, 1, 1}), sizeof shape);
}

static pencil_tuning valid_tuning(void) {
    pencil_tuning tuning = {.workload = default_workload()};
    tuning.workload.grid = (pencil_grid_settings){.gdims = {8, 8, 8}};
    return tuning;
}

#define assert_spoilt_by(change, param)                                                            \
    do {                                                                                           \
        pencil_tuning tuning = valid_tuning();                                                     \
        tuning.change;                                                                             \
        assert_refused(check_tuning(&tuning, 4), param);                                           \
    } while (0)

TEST(a_bad_workload_or_tuning_is_refused_by_name) {
    pencil_tuning valid = valid_tuning();
    assert_ok(check_tuning(&valid, 4));
    assert_spoilt_by(workload.trials = 0, "trials");
    assert_spoilt_by(workload.warmup = -1, "warmup");
    assert_spoilt_by(workload.transposes[2].weight = NAN, "transpose_op_weights");
    assert_spoilt_by(workload.transposes[3].output_halo[1] = -1, "halo");
    assert_spoilt_by(workload.kind = PENCIL_WORKLOAD_HALO, "halo");
    assert_spoilt_by(tune_halo_backend = true, "halo");
    assert_spoilt_by(skip_threshold = -1, "skip_threshold");
    assert_spoilt_by(time_limit_s = INFINITY, "time_limit_s");
    for (int step = 0; step < PENCIL_CYCLE_STEPS; step++)
        valid.workload.transposes[step].weight = 0;
    assert_refused(check_tuning(&valid, 4), "transpose_op_weights");
}

int run_check_tests(void) {
    const struct CMUnitTest checks[] = {
        cmocka_unit_test(a_periodic_halo_may_wrap_only_so_often),
        cmocka_unit_test(a_copy_must_fit_both_grids_and_lose_no_lane),
        cmocka_unit_test(a_reduction_needs_an_axis_and_a_meaning),
        cmocka_unit_test(a_bad_workload_or_tuning_is_refused_by_name),
    };
    return cmocka_run_group_tests(checks, NULL, NULL);
}
