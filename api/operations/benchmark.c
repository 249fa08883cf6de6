#include "benchmark.h"

#include "base/failure.h"
#include "geometry/decomposition.h"
#include "geometry/layout.h"
#include "operations/halo.h"
#include "transforms.h"

#include <string.h>

pencil_workload default_workload(void) {
    pencil_workload workload = {.dtype = {PENCIL_F64, 1}, .warmup = 3, .trials = 10};
    for (int step = 0; step < PENCIL_CYCLE_STEPS; step++)
        workload.transposes[step].weight = 1;
    return workload;
}

static const int CYCLE_AXES[PENCIL_CYCLE_STEPS + 1] = {0, 1, 2, 1, 0};

static pencil_field_settings scratch_field(const pencil_workload *workload, int axis,
                                           const int64_t halo[3], const int64_t padding[3]) {
    pencil_field_settings field = {.dtype = workload->dtype, .axis = axis};
    memcpy(field.halo, halo, sizeof field.halo);
    memcpy(field.padding, padding, sizeof field.padding);
    return field;
}

pencil_field_settings workload_input(const pencil_workload *workload, int step) {
    const pencil_transpose_step *transpose = &workload->transposes[step];
    return scratch_field(workload, CYCLE_AXES[step], transpose->input_halo,
                         transpose->input_padding);
}

pencil_field_settings workload_output(const pencil_workload *workload, int step) {
    const pencil_transpose_step *transpose = &workload->transposes[step];
    return scratch_field(workload, CYCLE_AXES[step + 1], transpose->output_halo,
                         transpose->output_padding);
}

pencil_field_settings workload_halo_field(const pencil_workload *workload) {
    return scratch_field(workload, workload->halo_axis, workload->halo, workload->halo_padding);
}

pencil_halo_options workload_halo_options(const pencil_workload *workload) {
    pencil_halo_options options = {0};
    memcpy(options.periodic, workload->periodic, sizeof options.periodic);
    return options;
}

pencil_status check_transpose_workload(const pencil_workload *workload) {
    double total_weight = 0;
    for (int step = 0; step < PENCIL_CYCLE_STEPS; step++) {
        double weight = workload->transposes[step].weight;
        if (!(weight >= 0 && weight <= 1e100))
            return FAIL_PARAM("transpose_op_weights", "a weight is %g; give 0 to 1e100", weight);
        total_weight += weight;
        pencil_field_settings input = workload_input(workload, step);
        pencil_field_settings output = workload_output(workload, step);
        TRY(field_check(&workload->grid, &input));
        TRY(field_check(&workload->grid, &output));
    }
    if (total_weight == 0)
        return FAIL_PARAM("transpose_op_weights",
                          "all weights are 0, which leaves nothing to time");
    return PENCIL_OK;
}

pencil_status check_halo_workload(const pencil_workload *workload) {
    pencil_field_settings field = workload_halo_field(workload);
    pencil_halo_options options = workload_halo_options(workload);
    TRY(field_check(&workload->grid, &field));
    if (field.halo[0] == 0 && field.halo[1] == 0 && field.halo[2] == 0)
        return FAIL_PARAM("halo", "the halo workload needs a halo of at least 1 on some axis");
    return check_halo(&workload->grid, &field, &options);
}

pencil_field_settings workload_fft_input(const pencil_workload *workload) {
    return scratch_field(workload, 0, workload->halo, workload->halo_padding);
}

pencil_field_settings workload_fft_output(const pencil_workload *workload,
                                          pencil_grid_settings *grid) {
    Fft fft = fft_of_whole(&workload->grid, workload->dtype);
    pencil_field_settings field = workload_fft_input(workload);
    field.dtype = fft_result_dtype(&fft, field.dtype);
    field.axis = fft_result_axis(&fft, &workload->grid, field.axis);
    *grid = fft_result_grid(&fft, &workload->grid);
    return field;
}

static pencil_status check_fft_workload(const pencil_workload *workload) {
    pencil_field_settings field = workload_fft_input(workload);
    TRY(field_check(&workload->grid, &field));
    TRY(check_fft_dtype("dtype", workload->dtype));
    pencil_grid_settings grid;
    field = workload_fft_output(workload, &grid);
    return field_check(&grid, &field);
}

pencil_status check_rounds(int warmup, int trials) {
    if (warmup < 0 || warmup > PENCIL_MAX_TRIALS)
        return FAIL_PARAM("warmup", "warmup is %d; give 0 to %d", warmup, PENCIL_MAX_TRIALS);
    if (trials < 1 || trials > PENCIL_MAX_TRIALS)
        return FAIL_PARAM("trials", "trials is %d; give 1 to %d", trials, PENCIL_MAX_TRIALS);
    return PENCIL_OK;
}

pencil_status resolve_workload(pencil_workload *workload, int ranks) {
    TRY(check_rounds(workload->warmup, workload->trials));
    TRY(grid_resolve(&workload->grid, ranks));
    switch (workload->kind) {
    case PENCIL_WORKLOAD_TRANSPOSE:
        return check_transpose_workload(workload);
    case PENCIL_WORKLOAD_HALO:
        return check_halo_workload(workload);
    case PENCIL_WORKLOAD_FFT:
        return check_fft_workload(workload);
    }
    return FAIL_PARAM("workload", "%d is not a workload", (int)workload->kind);
}
