/* cudecomp.h as programs written for cuDecomp use it. Needs an even number of ranks. */
#include "cudecomp_tests.h"

#include <stdlib.h>
#include <string.h>

const Transpose CYCLE[4] = {cudecompTransposeXToY, cudecompTransposeYToZ, cudecompTransposeZToY,
                            cudecompTransposeYToX};
const int CYCLE_AXES[5] = {0, 1, 2, 1, 0};

int64_t point_index(const cudecompPencilInfo_t *info, const int32_t gdims[3], int64_t cell) {
    int64_t point[3];
    for (int i = 0; i < 3; cell /= info->shape[i++]) {
        int dim = info->order[i];
        point[dim] = info->lo[i] + cell % info->shape[i] - info->halo_extents[dim];
        if (point[dim] < info->lo[i] || point[dim] > info->hi[i])
            return -1;
    }
    return point[0] + gdims[0] * (point[1] + gdims[1] * point[2]);
}

cudecompGridDescConfig_t small_config(void) {
    cudecompGridDescConfig_t config;
    OK(cudecompGridDescConfigSetDefaults(&config));
    memcpy(config.gdims, (int32_t[]){12, 10, 14}, sizeof config.gdims);
    config.pdims[0] = 2;
    config.pdims[1] = world_size / 2;
    return config;
}

static void names_values_and_defaults_are_cudecomps(void) {
    EXPECT(CUDECOMP_MAJOR == 0 && CUDECOMP_MINOR == 7 && CUDECOMP_RESULT_NVML_ERROR == 9);
    const char *transposes[] = {"ERROR",
                                "MPI_P2P",
                                "MPI_P2P (pipelined)",
                                "MPI_A2A",
                                "NCCL",
                                "NCCL (pipelined)",
                                "NVSHMEM",
                                "NVSHMEM (pipelined)",
                                "NVSHMEM_SM",
                                "DIRECT",
                                "ERROR"};
    const char *halos[] = {"ERROR",  "MPI",     "MPI (blocking)",
                           "NCCL",   "NVSHMEM", "NVSHMEM (blocking)",
                           "DIRECT", "ERROR"};
    for (int i = 0; i < 11; i++)
        EXPECT(strcmp(cudecompTransposeCommBackendToString(i), transposes[i]) == 0);
    for (int i = 0; i < 8; i++)
        EXPECT(strcmp(cudecompHaloCommBackendToString(i), halos[i]) == 0);
    for (int i = 0; i < 4; i++) {
        int64_t bytes;
        OK(cudecompGetDataTypeSize(-1 - i, &bytes));
        EXPECT(bytes == ((int[]){4, 8, 8, 16})[i]);
    }
    cudecompGridDescConfig_t config = small_config();
    EXPECT(config.transpose_comm_backend == 1 && config.halo_comm_backend == 1 &&
           config.transpose_mem_order[2][2] == -1);
    cudecompGridDescAutotuneOptions_t options;
    OK(cudecompGridDescAutotuneOptionsSetDefaults(&options));
    EXPECT(options.n_warmup_trials == 3 && options.n_trials == 5 &&
           options.dtype == CUDECOMP_DOUBLE);
    EXPECT(options.allow_uneven_decompositions && options.transpose_op_weights[3] == 1 &&
           !options.autotune_halo_backend);
}

/* Queues a whole cycle of complex floats behind a delay that differs between ranks, and only then
   waits. Any step that runs ahead of its own or a peer's stream reads stale data. */
static void expect_cycle_in_stream_order(cudecompHandle_t handle, cudecompGridDescConfig_t config,
                                         bool in_place, bool mapped) {
    cudecompGridDesc_t grid;
    cudecompPencilInfo_t info;
    int64_t work_size;
    OK(cudecompGridDescCreate(handle, &grid, &config, NULL));
    OK(cudecompGetPencilInfo(handle, grid, &info, 0, NULL, NULL));
    OK(cudecompGetTransposeWorkspaceSize(handle, grid, &work_size));
    size_t room = work_size * 8, bytes = info.size * 8;
    void *memory = mapped ? NULL : device_alloc(4 * room, false);
    if (mapped)
        OK(cudecompMalloc(handle, grid, &memory, 4 * room));
    char *source = memory, *work = source + room,
         *pencils[2] = {work + room, work + (in_place ? 1 : 2) * room};
    float *expected = malloc(bytes + 1), *actual = malloc(bytes + 1);
    for (int turn = 0; turn < 3; turn++) {
        for (int64_t i = 0; i < 2 * info.size; i++)
            expected[i] = (float)(2 * point_index(&info, config.gdims, i / 2) + i % 2 + turn);
        upload(source, expected, bytes);
        for (int step = 0; step < 4; step++) {
            if ((step + turn) % world_size == world_rank)
                delay_stream();
            if (step == 0)
                upload(pencils[0], source, bytes);
            OK(CYCLE[step](handle, grid, pencils[step % 2], pencils[1 - step % 2], work,
                           CUDECOMP_FLOAT_COMPLEX, NULL, NULL, NULL, NULL, own_stream()));
            upload(work, source, room);
        }
        download(actual, pencils[0], bytes);
        EXPECT(memcmp(actual, expected, bytes) == 0);
    }
    free(expected);
    free(actual);
    if (mapped)
        OK(cudecompFree(handle, grid, memory));
    else
        device_free(memory);
    OK(cudecompGridDescDestroy(handle, grid));
}

static void work_keeps_the_streams_order(void) {
    cudecompHandle_t handle;
    OK(cudecompInit(&handle, MPI_COMM_WORLD));
    for (int variant = 0; variant < 16; variant++) {
        cudecompGridDescConfig_t config = small_config();
        config.transpose_comm_backend =
            variant & 4 ? CUDECOMP_TRANSPOSE_COMM_MPI_P2P_PL : CUDECOMP_TRANSPOSE_COMM_DIRECT;
        config.transpose_axis_contiguous[1] = config.transpose_axis_contiguous[2] = true;
        if (variant & 8) /* leaves some ranks' pencils empty */
            config.gdims[1] = 1;
        expect_cycle_in_stream_order(handle, config, variant & 1, variant & 2);
    }
    OK(cudecompFinalize(handle));
}

static cudecompGridDescConfig_t tuned(cudecompHandle_t handle,
                                      cudecompGridDescAutotuneOptions_t options) {
    cudecompGridDescConfig_t config = small_config(), stored;
    config.pdims[0] = config.pdims[1] = 0;
    cudecompGridDesc_t grid;
    OK(cudecompGridDescCreate(handle, &grid, &config, &options));
    OK(cudecompGetGridDescConfig(handle, grid, &stored));
    OK(cudecompGridDescDestroy(handle, grid));
    EXPECT(stored.pdims[0] == config.pdims[0] &&
           stored.transpose_comm_backend == config.transpose_comm_backend);
    EXPECT(stored.gdims_dist[0] == 0 && stored.transpose_mem_order[0][0] == -1 &&
           stored.rank_order == CUDECOMP_RANK_ORDER_DEFAULT);
    int mine = config.pdims[0] +
               100 * (int)(config.transpose_comm_backend + 10 * config.halo_comm_backend),
        firsts = mine;
    MPI_Bcast(&firsts, 1, MPI_INT, 0, MPI_COMM_WORLD);
    EXPECT(mine == firsts && config.pdims[0] * config.pdims[1] == world_size);
    return config;
}

static void tuning_obeys_options_and_environment(void) {
    cudecompHandle_t handle;
    OK(cudecompInit(&handle, MPI_COMM_WORLD));
    cudecompGridDescAutotuneOptions_t options;
    OK(cudecompGridDescAutotuneOptionsSetDefaults(&options));
    options.n_warmup_trials = 0;
    options.n_trials = 1;
    options.disable_nccl_backends = options.disable_nvshmem_backends = true;
    options.transpose_use_inplace_buffers[1] = true;
    options.transpose_input_halo_extents[1][2] = options.halo_extents[1] = 2;
    cudecompGridDescConfig_t config = tuned(handle, options);
    EXPECT(config.transpose_comm_backend == CUDECOMP_TRANSPOSE_COMM_MPI_P2P &&
           config.halo_comm_backend == CUDECOMP_HALO_COMM_MPI);

    options.autotune_transpose_backend = options.autotune_halo_backend = true;
    options.disable_nvshmem_backends = false;
    options.disable_mpi_backends = true;
    setenv("CUDECOMP_AUTOTUNE_TRANSPOSE_BACKENDS", "^NVSHMEM,NVSHMEM_PL,NVSHMEM_SM", true);
    setenv("CUDECOMP_AUTOTUNE_HALO_BACKENDS", "DIRECT,MPI", true);
    options.grid_mode = CUDECOMP_AUTOTUNE_GRID_HALO;
    config = tuned(handle, options);
    /* DIRECT alone is left, and takes the first number that is not ruled out, or else 1. */
    EXPECT(config.transpose_comm_backend == 1 && config.halo_comm_backend == 1);

    options.disable_mpi_backends = false;
    options.disable_nvshmem_backends = true;
    setenv("CUDECOMP_AUTOTUNE_TRANSPOSE_BACKENDS", "mpi_a2a, NCCL", true);
    setenv("CUDECOMP_AUTOTUNE_HALO_BACKENDS", "^MPI,DIRECT", true);
    setenv("CUDECOMP_AUTOTUNE_P_COL_RANGE", "1,1", true);
    config = tuned(handle, options);
    EXPECT(config.transpose_comm_backend == CUDECOMP_TRANSPOSE_COMM_MPI_A2A &&
           config.halo_comm_backend == CUDECOMP_HALO_COMM_MPI_BLOCKING && config.pdims[1] == 1);

    setenv("PENCIL_BACKEND", "direct", true);
    config = tuned(handle, options);
    EXPECT(config.transpose_comm_backend == 1 && config.halo_comm_backend == 1);
    unsetenv("PENCIL_BACKEND");
    unsetenv("CUDECOMP_AUTOTUNE_TRANSPOSE_BACKENDS");
    unsetenv("CUDECOMP_AUTOTUNE_HALO_BACKENDS");
    unsetenv("CUDECOMP_AUTOTUNE_P_COL_RANGE");
    OK(cudecompFinalize(handle));
}

static void default_rank_order_follows_the_environment(void) {
    cudecompHandle_t handle;
    cudecompGridDesc_t grid;
    cudecompGridDescConfig_t config = small_config();
    OK(cudecompInit(&handle, MPI_COMM_WORLD));
    setenv("CUDECOMP_USE_COL_MAJOR_RANK_ORDER", "1", true);
    OK(cudecompGridDescCreate(handle, &grid, &config, NULL));
    unsetenv("CUDECOMP_USE_COL_MAJOR_RANK_ORDER");
    int32_t neighbor;
    OK(cudecompGetShiftedRank(handle, grid, 0, 1, 1, true, &neighbor));
    EXPECT(neighbor == (world_rank ^ 1));
    OK(cudecompGetShiftedRank(handle, grid, 0, 1, 0, false, &neighbor));
    EXPECT(neighbor == world_rank);
    OK(cudecompFinalize(handle));
}

static void memory_outlives_its_descriptor(void) {
    cudecompHandle_t handle;
    cudecompGridDesc_t first, second;
    cudecompGridDescConfig_t config = small_config();
    OK(cudecompInit(&handle, MPI_COMM_WORLD));
    OK(cudecompGridDescCreate(handle, &first, &config, NULL));
    void *memory;
    OK(cudecompMalloc(handle, first, &memory, sizeof world_rank * (1 + world_rank)));
    upload(memory, &world_rank, sizeof world_rank);
    OK(cudecompGridDescDestroy(handle, first));
    OK(cudecompGridDescCreate(handle, &second, &config, NULL));
    int kept = -1;
    download(&kept, memory, sizeof kept);
    EXPECT(kept == world_rank);
    OK(cudecompFree(handle, second, memory));
    if (!on_gpu) {
        config.transpose_comm_backend = CUDECOMP_TRANSPOSE_COMM_NVSHMEM;
        EXPECT(cudecompGridDescCreate(handle, &first, &config, NULL) ==
               CUDECOMP_RESULT_NOT_SUPPORTED);
    }
    OK(cudecompFinalize(handle));
}

int main(int argc, char **argv) {
    const Test tests[] = {
        TEST(names_values_and_defaults_are_cudecomps),
        TEST(null_and_foreign_handles_are_refused),
        TEST(bad_configurations_are_refused),
        TEST(bad_tuning_options_are_refused),
        TEST(bad_arguments_are_refused),
        TEST(what_is_tuned_or_unused_is_not_checked),
        TEST(any_negative_memory_order_is_unset),
        TEST(any_byte_but_zero_is_true),
        TEST(the_report_names_each_kind_of_call),
        TEST(a_tuned_number_is_cudecomps_and_runs_as_tuned),
        TEST(work_keeps_the_streams_order),
        TEST(tuning_obeys_options_and_environment),
        TEST(default_rank_order_follows_the_environment),
        TEST(memory_outlives_its_descriptor),
        TEST(recorded_cases_match_on_direct),
        TEST(recorded_cases_match_on_mpi),
    };
    /* These run only when named: they need libraries that a GPU machine may lack, or print. */
    const Test named[] = {TEST(recorded_cases_match_on_nccl), TEST(recorded_cases_match_on_nvshmem),
                          TEST(ends_without_finalizing)};
    bool is_named = false;
    for (int i = 0; i < 3; i++)
        is_named |= strcmp(argv[argc - 1], named[i].name) == 0;
    return is_named ? run_tests(argc, argv, named, 3)
                    : run_tests(argc, argv, tests, sizeof tests / sizeof *tests);
}
