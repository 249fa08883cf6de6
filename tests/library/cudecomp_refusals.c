/* Every cause of CUDECOMP_RESULT_INVALID_USAGE. */
#include "cudecomp_tests.h"

#include <stdlib.h>
#include <string.h>

static const int32_t ONE[3] = {1, 1, 1}, NEGATIVE[3] = {0, -1, 0}, HUGE[3] = {0, 0, INT32_MAX};
static const HaloUpdate UPDATES[] = {cudecompUpdateHalosX, cudecompUpdateHalosY,
                                     cudecompUpdateHalosZ};

static void expect_all_refuse(cudecompHandle_t handle, cudecompGridDesc_t grid, void *data) {
    cudecompGridDescConfig_t config;
    cudecompPencilInfo_t info;
    int64_t size;
    int32_t rank;
    void *pointer;
    REFUSED(cudecompGridDescDestroy(handle, grid));
    REFUSED(cudecompGetGridDescConfig(handle, grid, &config));
    REFUSED(cudecompGetPencilInfo(handle, grid, &info, 0, NULL, NULL));
    REFUSED(cudecompGetTransposeWorkspaceSize(handle, grid, &size));
    REFUSED(cudecompGetHaloWorkspaceSize(handle, grid, 0, ONE, &size));
    REFUSED(cudecompGetShiftedRank(handle, grid, 0, 1, 1, true, &rank));
    REFUSED(cudecompMalloc(handle, grid, &pointer, 8));
    REFUSED(cudecompFree(handle, grid, NULL));
    for (int i = 0; i < 4; i++)
        REFUSED(
            CYCLE[i](handle, grid, data, data, data, CUDECOMP_FLOAT, NULL, NULL, NULL, NULL, 0));
    for (int i = 0; i < 3; i++)
        REFUSED(UPDATES[i](handle, grid, data, data, CUDECOMP_FLOAT, ONE, NULL, 0, NULL, 0));
}

void null_and_foreign_handles_are_refused(void) {
    cudecompHandle_t handle, other;
    cudecompGridDesc_t grid, destroyed;
    cudecompGridDescConfig_t config = small_config();
    REFUSED(cudecompInit(NULL, MPI_COMM_WORLD));
    REFUSED(cudecompInit(&handle, MPI_COMM_NULL));
    OK(cudecompInit(&handle, MPI_COMM_WORLD));
    OK(cudecompInit_F(&other, MPI_Comm_c2f(MPI_COMM_WORLD)));
    OK(cudecompGridDescCreate(handle, &grid, &config, NULL));
    OK(cudecompGridDescCreate(handle, &destroyed, &config, NULL));
    OK(cudecompGridDescDestroy(handle, destroyed));
    void *data = device_alloc(1 << 16, false);
    expect_all_refuse(NULL, grid, data);
    expect_all_refuse(handle, NULL, data);
    expect_all_refuse(other, grid, data);
    expect_all_refuse(handle, destroyed, data);
    expect_all_refuse((cudecompHandle_t)&config, grid, data);
    OK(cudecompFinalize(other));
    REFUSED(cudecompFinalize(other));
    REFUSED(cudecompFinalize(NULL));
    REFUSED(cudecompGridDescCreate(other, &destroyed, &config, NULL));
    REFUSED(cudecompGridDescCreate(handle, NULL, &config, NULL));
    REFUSED(cudecompGridDescCreate(handle, &destroyed, NULL, NULL));
    REFUSED(cudecompGridDescConfigSetDefaults(NULL));
    REFUSED(cudecompGridDescAutotuneOptionsSetDefaults(NULL));
    device_free(data);
    OK(cudecompFinalize(handle));
}

#define REFUSES_CONFIG(...)                                                                        \
    do {                                                                                           \
        cudecompGridDescConfig_t config = small_config();                                          \
        __VA_ARGS__;                                                                               \
        REFUSED(cudecompGridDescCreate(handle, &grid, &config, NULL));                             \
    } while (0)

void bad_configurations_are_refused(void) {
    static const int32_t REPEATED[3][3] = {{0, 1, 2}, {1, 2, 2}, {0, 1, 2}};
    static const int32_t BEYOND[3][3] = {{0, 1, 2}, {0, 1, 2}, {0, 1, 3}};
    cudecompHandle_t handle;
    cudecompGridDesc_t grid;
    OK(cudecompInit(&handle, MPI_COMM_WORLD));
    REFUSES_CONFIG(config.gdims[1] = 0);
    REFUSES_CONFIG(config.gdims[2] = -4);
    REFUSES_CONFIG(config.gdims_dist[0] = 13, config.gdims_dist[1] = config.gdims_dist[2] = 4);
    REFUSES_CONFIG(config.pdims[0] *= -1, config.pdims[1] *= -1);
    REFUSES_CONFIG(config.pdims[0] = 0);
    REFUSES_CONFIG(config.pdims[1] = 0);
    REFUSES_CONFIG(config.pdims[0] = config.pdims[1] = 0);
    REFUSES_CONFIG(config.pdims[0] = 3);
    REFUSES_CONFIG(config.pdims[0] = config.pdims[1] = 65536);
    REFUSES_CONFIG(config.rank_order = 3);
    REFUSES_CONFIG(config.transpose_comm_backend = 0);
    REFUSES_CONFIG(config.transpose_comm_backend = 10);
    REFUSES_CONFIG(config.halo_comm_backend = 0);
    REFUSES_CONFIG(config.halo_comm_backend = 7);
    REFUSES_CONFIG(memcpy(config.transpose_mem_order, REPEATED, sizeof *REPEATED));
    REFUSES_CONFIG(memcpy(config.transpose_mem_order, REPEATED, sizeof REPEATED));
    REFUSES_CONFIG(memcpy(config.transpose_mem_order, BEYOND, sizeof BEYOND));
    REFUSES_CONFIG(memset(config.transpose_mem_order, 0, sizeof BEYOND));
    REFUSES_CONFIG(config.transpose_mem_order[1][1] = 0);
    REFUSES_CONFIG(config.gdims[0] += world_rank);
    REFUSES_CONFIG(config.rank_order = world_rank == 1 ? 3 : 0);
    REFUSES_CONFIG(setenv("PENCIL_BACKEND", "fastest", true));
    unsetenv("PENCIL_BACKEND");
    OK(cudecompFinalize(handle));
}

static void expect_tuning_refused(cudecompHandle_t handle,
                                  const cudecompGridDescAutotuneOptions_t *options) {
    cudecompGridDescConfig_t config = small_config();
    config.gdims[1] = 11;
    config.pdims[0] = config.pdims[1] = 0;
    cudecompGridDesc_t grid;
    REFUSED(cudecompGridDescCreate(handle, &grid, &config, options));
    EXPECT(config.pdims[0] == 0);
}

#define REFUSES_OPTIONS(...)                                                                       \
    do {                                                                                           \
        cudecompGridDescAutotuneOptions_t options = both;                                          \
        __VA_ARGS__;                                                                               \
        expect_tuning_refused(handle, &options);                                                   \
    } while (0)

void bad_tuning_options_are_refused(void) {
    cudecompHandle_t handle;
    OK(cudecompInit(&handle, MPI_COMM_WORLD));
    cudecompGridDescAutotuneOptions_t both;
    OK(cudecompGridDescAutotuneOptionsSetDefaults(&both));
    both.autotune_transpose_backend = both.autotune_halo_backend = true;
    both.halo_extents[0] = 1;
    REFUSES_OPTIONS(options.dtype = 0);
    REFUSES_OPTIONS(options.grid_mode = 2);
    REFUSES_OPTIONS(options.halo_axis = 3);
    REFUSES_OPTIONS(options.halo_extents[1] = -1);
    REFUSES_OPTIONS(options.transpose_output_padding[2][0] = INT32_MAX);
    REFUSES_OPTIONS(options.allow_uneven_decompositions = false);
    REFUSES_OPTIONS(options.disable_mpi_backends = options.disable_nccl_backends =
                        options.disable_nvshmem_backends = true);
    /* As when a launcher passes a variable to its own node only. */
    if (world_rank == 0)
        setenv("PENCIL_BACKEND", "direct", true);
    cudecompGridDescConfig_t fixed = small_config();
    cudecompGridDesc_t grid;
    REFUSED(cudecompGridDescCreate(handle, &grid, &fixed, &both));
    unsetenv("PENCIL_BACKEND");
    const char *const environments[][2] = {
        {"CUDECOMP_AUTOTUNE_TRANSPOSE_BACKENDS", "MPI_P2P"},
        {"CUDECOMP_AUTOTUNE_TRANSPOSE_BACKENDS", "NCC"},
        {"CUDECOMP_AUTOTUNE_HALO_BACKENDS", "^NCCL,NVSHMEM,NVSHMEM_BLOCKING,DIRECT"},
        {"CUDECOMP_AUTOTUNE_P_ROW_RANGE", "100,200"},
        {"CUDECOMP_AUTOTUNE_P_COL_RANGE", "2"}};
    for (size_t i = 0; i < sizeof environments / sizeof *environments; i++) {
        setenv(environments[i][0], environments[i][1], true);
        REFUSES_OPTIONS(options.disable_mpi_backends = true);
        unsetenv(environments[i][0]);
    }
    OK(cudecompFinalize(handle));
}

static void expect_queries_refuse(cudecompHandle_t handle, cudecompGridDesc_t grid) {
    cudecompPencilInfo_t info;
    int64_t size;
    int32_t rank;
    REFUSED(cudecompGetGridDescConfig(handle, grid, NULL));
    REFUSED(cudecompGetPencilInfo(handle, grid, NULL, 0, NULL, NULL));
    REFUSED(cudecompGetTransposeWorkspaceSize(handle, grid, NULL));
    REFUSED(cudecompGetHaloWorkspaceSize(handle, grid, 0, ONE, NULL));
    REFUSED(cudecompGetHaloWorkspaceSize(handle, grid, 0, NULL, &size));
    REFUSED(cudecompGetShiftedRank(handle, grid, 0, 1, 1, true, NULL));
    REFUSED(cudecompGetDataTypeSize(CUDECOMP_FLOAT, NULL));
    REFUSED(cudecompGetDataTypeSize(0, &size));
    REFUSED(cudecompGetDataTypeSize(-5, &size));
    for (int i = 0; i < 2; i++) {
        int32_t axis = i ? 3 : -1;
        const int32_t *bad = i ? HUGE : NEGATIVE;
        REFUSED(cudecompGetPencilInfo(handle, grid, &info, axis, NULL, NULL));
        REFUSED(cudecompGetPencilInfo(handle, grid, &info, 0, bad, NULL));
        REFUSED(cudecompGetPencilInfo(handle, grid, &info, 0, NULL, bad));
        REFUSED(cudecompGetHaloWorkspaceSize(handle, grid, axis, ONE, &size));
        REFUSED(cudecompGetHaloWorkspaceSize(handle, grid, 0, bad, &size));
        REFUSED(cudecompGetShiftedRank(handle, grid, axis, 0, 1, true, &rank));
        REFUSED(cudecompGetShiftedRank(handle, grid, 0, axis, 1, true, &rank));
    }
}

void bad_arguments_are_refused(void) {
    cudecompHandle_t handle;
    cudecompGridDesc_t grid;
    cudecompGridDescConfig_t config = small_config();
    OK(cudecompInit(&handle, MPI_COMM_WORLD));
    OK(cudecompGridDescCreate(handle, &grid, &config, NULL));
    expect_queries_refuse(handle, grid);

    /* A mistake on one rank is refused on all, and leaves nobody waiting. */
    char *data = device_alloc(1 << 17, false), *work = data + (1 << 16),
         *missing = world_rank == 1 ? NULL : data;
    void *pointer;
    REFUSED(cudecompMalloc(handle, grid, &pointer, world_rank == 1 ? 0 : 8));
    REFUSED(cudecompMalloc(handle, grid, NULL, 8));
    REFUSED(cudecompFree(handle, grid, data));
    for (int i = 0; i < 4; i++) {
        const int32_t *bad = i % 2 ? HUGE : NEGATIVE;
        REFUSED(
            CYCLE[i](handle, grid, missing, data, work, CUDECOMP_FLOAT, NULL, NULL, NULL, NULL, 0));
        REFUSED(
            CYCLE[i](handle, grid, data, missing, work, CUDECOMP_FLOAT, NULL, NULL, NULL, NULL, 0));
        REFUSED(CYCLE[i](handle, grid, data, data, work, 1, NULL, NULL, NULL, NULL, 0));
        REFUSED(CYCLE[i](handle, grid, data, data, work, CUDECOMP_FLOAT, bad, NULL, NULL, NULL, 0));
        REFUSED(CYCLE[i](handle, grid, data, data, work, CUDECOMP_FLOAT, NULL, bad, NULL, NULL, 0));
        REFUSED(CYCLE[i](handle, grid, data, data, work, CUDECOMP_FLOAT, NULL, NULL, bad, NULL, 0));
        REFUSED(CYCLE[i](handle, grid, data, data, work, CUDECOMP_FLOAT, NULL, NULL, NULL, bad, 0));
        HaloUpdate update = UPDATES[i % 3];
        REFUSED(update(handle, grid, missing, work, CUDECOMP_FLOAT, ONE, NULL, 0, NULL, 0));
        REFUSED(update(handle, grid, data, work, 1, ONE, NULL, 0, NULL, 0));
        REFUSED(update(handle, grid, data, work, CUDECOMP_FLOAT, NULL, NULL, 0, NULL, 0));
        REFUSED(update(handle, grid, data, work, CUDECOMP_FLOAT, bad, NULL, 0, NULL, 0));
        REFUSED(
            update(handle, grid, data, work, CUDECOMP_FLOAT, ONE, NULL, i % 2 ? 3 : -1, NULL, 0));
        REFUSED(update(handle, grid, data, work, CUDECOMP_FLOAT, ONE, NULL, 0, bad, 0));
    }
    OK(cudecompTransposeXToY(handle, grid, data, data, work, CUDECOMP_FLOAT, NULL, NULL, NULL, NULL,
                             0));
    OK(cudecompFinalize(handle));
    device_free(data);
}
