/* What cuDecomp accepts although it looks wrong. Solvers rely on it, and ignore the status. */
#include "cudecomp_tests.h"

#include <stdlib.h>
#include <string.h>

static cudecompGridDescAutotuneOptions_t quick_options(void) {
    cudecompGridDescAutotuneOptions_t options;
    OK(cudecompGridDescAutotuneOptionsSetDefaults(&options));
    options.n_warmup_trials = 0;
    options.n_trials = 1;
    options.disable_nccl_backends = options.disable_nvshmem_backends = true;
    return options;
}

/* Whatever went in, a configuration comes back that can be used again without tuning. */
static void expect_accepted(cudecompHandle_t handle, cudecompGridDescConfig_t config,
                            const cudecompGridDescAutotuneOptions_t *options) {
    cudecompGridDesc_t grid;
    OK(cudecompGridDescCreate(handle, &grid, &config, options));
    OK(cudecompGridDescDestroy(handle, grid));
    OK(cudecompGridDescCreate(handle, &grid, &config, NULL));
    OK(cudecompGridDescDestroy(handle, grid));
}

#define ACCEPTS(...)                                                                               \
    do {                                                                                           \
        cudecompGridDescConfig_t config = small_config();                                          \
        cudecompGridDescAutotuneOptions_t options = quick_options();                               \
        __VA_ARGS__;                                                                               \
        expect_accepted(handle, config, &options);                                                 \
    } while (0)

void what_is_tuned_or_unused_is_not_checked(void) {
    cudecompHandle_t handle;
    OK(cudecompInit(&handle, MPI_COMM_WORLD));
    ACCEPTS(config.transpose_comm_backend = 0, options.autotune_transpose_backend = true);
    ACCEPTS(config.transpose_comm_backend = 99, options.autotune_transpose_backend = true);
    ACCEPTS(config.halo_comm_backend = 0, options.autotune_halo_backend = true);
    ACCEPTS(config.halo_comm_backend = CUDECOMP_HALO_COMM_NCCL,
            options.autotune_halo_backend = true);
    ACCEPTS(config.halo_comm_backend = 0, options.autotune_halo_backend = true,
            options.halo_extents[1] = 1);
    ACCEPTS(options.dtype = 0, options.grid_mode = 7, options.halo_axis = -1);
    ACCEPTS(options.autotune_transpose_backend = true, options.grid_mode = 7,
            options.halo_axis = -1, options.halo_extents[0] = -1);
    ACCEPTS(options.autotune_transpose_backend = true, options.n_trials = 0,
            options.n_warmup_trials = -1, options.skip_threshold = -1,
            memset(options.transpose_op_weights, 0, sizeof options.transpose_op_weights));
    ACCEPTS(options.autotune_transpose_backend = true, options.transpose_op_weights[1] = -1);

    setenv("CUDECOMP_AUTOTUNE_P_ROW_RANGE", "many", true);
    setenv("CUDECOMP_AUTOTUNE_P_COL_RANGE", "2", true);
    setenv("CUDECOMP_AUTOTUNE_HALO_BACKENDS", "fastest", true);
    ACCEPTS(options.autotune_transpose_backend = true);
    setenv("CUDECOMP_AUTOTUNE_P_ROW_RANGE", " 2 , 2 ", true);
    setenv("CUDECOMP_AUTOTUNE_P_COL_RANGE", "0,99999999999", true);
    setenv("CUDECOMP_AUTOTUNE_TRANSPOSE_BACKENDS", "fastest", true);
    ACCEPTS(config.pdims[0] = config.pdims[1] = 0);
    unsetenv("CUDECOMP_AUTOTUNE_P_ROW_RANGE");
    unsetenv("CUDECOMP_AUTOTUNE_P_COL_RANGE");
    unsetenv("CUDECOMP_AUTOTUNE_HALO_BACKENDS");
    unsetenv("CUDECOMP_AUTOTUNE_TRANSPOSE_BACKENDS");
    OK(cudecompFinalize(handle));
}

void any_negative_memory_order_is_unset(void) {
    cudecompHandle_t handle;
    cudecompGridDesc_t grid;
    cudecompPencilInfo_t info;
    cudecompGridDescConfig_t config = small_config();
    for (int i = 0; i < 9; i++)
        config.transpose_mem_order[i / 3][i % 3] = -1 - i;
    config.transpose_axis_contiguous[1] = true;
    OK(cudecompInit(&handle, MPI_COMM_WORLD));
    OK(cudecompGridDescCreate(handle, &grid, &config, NULL));
    OK(cudecompGetPencilInfo(handle, grid, &info, 1, NULL, NULL));
    EXPECT(info.order[0] == 1 && info.order[1] == 2 && info.order[2] == 0);
    OK(cudecompFinalize(handle));
}

/* nvfortran and Intel's compiler store 0xFF. */
static void make_true(bool *flags, size_t count) {
    memset(flags, 0xFF, count);
}

void any_byte_but_zero_is_true(void) {
    cudecompHandle_t handle;
    cudecompGridDesc_t grid;
    cudecompPencilInfo_t info;
    cudecompGridDescConfig_t config = small_config();
    cudecompGridDescAutotuneOptions_t options = quick_options();
    config.gdims[0] = config.gdims[1] = config.gdims[2] = 11; /* no process grid is even */
    config.pdims[0] = config.pdims[1] = 0;
    config.transpose_comm_backend = 0;
    config.halo_comm_backend = 0;
    make_true(config.transpose_axis_contiguous, 3);
    make_true(&options.allow_uneven_decompositions, 1);
    make_true(&options.disable_nccl_backends, 1);
    make_true(&options.autotune_transpose_backend, 1);
    make_true(&options.autotune_halo_backend, 1);
    make_true(options.transpose_use_inplace_buffers, 4);
    make_true(options.halo_periods, 3);
    options.halo_extents[0] = 1;
    OK(cudecompInit(&handle, MPI_COMM_WORLD));
    OK(cudecompGridDescCreate(handle, &grid, &config, &options));
    OK(cudecompGetPencilInfo(handle, grid, &info, 2, NULL, NULL));
    EXPECT(info.order[0] == 2 && info.order[1] == 0 && info.order[2] == 1);

    OK(cudecompGetPencilInfo(handle, grid, &info, 0, options.halo_extents, NULL));
    float row[13] = {-1, 1, [11] = 11, -1}, *data = device_alloc(info.size * sizeof *data, false);
    upload(data, row, sizeof row);
    OK(cudecompUpdateHalosX(handle, grid, data, NULL, CUDECOMP_FLOAT, options.halo_extents,
                            options.halo_periods, 0, NULL, own_stream()));
    download(row, data, sizeof row);
    EXPECT(row[0] == 11 && row[12] == 1);
    device_free(data);
    OK(cudecompFinalize(handle));
}
