/* Replays what was recorded from NVIDIA's cuDecomp through our cudecomp.h. */
#include "cudecomp_tests.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

typedef enum { DEVICE_MEMORY, MANAGED_MEMORY, LIBRARY_MEMORY, MEMORY_KINDS } MemoryKind;

typedef struct {
    cudecompHandle_t handle;
    cudecompGridDesc_t grid;
    cudecompGridDescConfig_t config;
    int32_t halo[3], padding[3];
    bool periodic[3];
    json_t *pencils[3]; /* this rank's */
    cudecompPencilInfo_t info[3];
    int rank;
    int64_t largest;
    double *host;
} Replay;

static int64_t number_at(const json_t *object, const char *key, int index) {
    return json_integer_value(json_array_get(json_object_get(object, key), index));
}

static void read_case(Replay *replay, const json_t *recorded) {
    const json_t *grid = json_object_get(recorded, "grid");
    cudecompGridDescConfig_t *config = &replay->config;
    OK(cudecompGridDescConfigSetDefaults(config));
    bool by_columns = strcmp(json_string_value(json_object_get(grid, "rank_order")), "col") == 0;
    config->rank_order = by_columns ? CUDECOMP_RANK_ORDER_COL_MAJOR : CUDECOMP_RANK_ORDER_ROW_MAJOR;
    const json_t *mine = json_array_get(json_object_get(recorded, "pencils"), replay->rank);
    for (int i = 0; i < 3; i++) {
        config->gdims[i] = (int32_t)number_at(grid, "gdims", i);
        config->gdims_dist[i] = (int32_t)number_at(grid, "gdims_dist", i);
        config->pdims[i % 2] = (int32_t)number_at(grid, "pdims", i % 2);
        replay->halo[i] = (int32_t)number_at(recorded, "halo", i);
        replay->padding[i] = (int32_t)number_at(recorded, "padding", i);
        replay->periodic[i] =
            json_is_true(json_array_get(json_object_get(recorded, "periodic"), i));
        replay->pencils[i] = json_object_get(mine, (char[]){(char)('x' + i), '\0'});
        for (int k = 0; k < 3; k++)
            config->transpose_mem_order[i][k] =
                json_string_value(json_array_get(json_object_get(grid, "mem_order"), i))[k] - 'x';
    }
}

static void check_geometry(Replay *replay, int axis) {
    const json_t *pencil = replay->pencils[axis];
    cudecompPencilInfo_t *info = &replay->info[axis];
    OK(cudecompGetPencilInfo(replay->handle, replay->grid, info, axis, replay->halo,
                             replay->padding));
    EXPECT(info->size == json_integer_value(json_object_get(pencil, "size")));
    replay->largest = info->size > replay->largest ? info->size : replay->largest;
    for (int i = 0; i < 3; i++) {
        int dim = json_string_value(json_object_get(pencil, "order"))[i] - 'x';
        EXPECT(info->order[i] == dim && info->shape[i] == number_at(pencil, "shape", dim));
        EXPECT(info->lo[i] == number_at(pencil, "start", dim));
        EXPECT(info->hi[i] == info->lo[i] + number_at(pencil, "count", dim) - 1);
        EXPECT(info->halo_extents[i] == replay->halo[i] && info->padding[i] == replay->padding[i]);
        for (int side = 0; side < 2; side++) {
            int32_t neighbor;
            OK(cudecompGetShiftedRank(replay->handle, replay->grid, axis, i, 2 * side - 1,
                                      replay->periodic[i], &neighbor));
            EXPECT(neighbor == json_integer_value(json_array_get(
                                   json_array_get(json_object_get(pencil, "neighbors"), i), side)));
        }
    }
}

static void expect_checksum(const Replay *replay, int axis, const char *key) {
    uLong sum = crc32(0, (const Bytef *)replay->host, replay->info[axis].size * sizeof(double));
    EXPECT((json_int_t)sum == json_integer_value(json_object_get(replay->pencils[axis], key)));
}

static void check_pencil_and_halos(Replay *replay, int axis, double *data, void *work,
                                   bool clears_margins) {
    static const HaloUpdate UPDATES[] = {cudecompUpdateHalosX, cudecompUpdateHalosY,
                                         cudecompUpdateHalosZ};
    const cudecompPencilInfo_t *info = &replay->info[axis];
    size_t bytes = info->size * sizeof(double);
    download(replay->host, data, bytes);
    for (int64_t i = 0; clears_margins && i < info->size; i++)
        if (point_index(info, replay->config.gdims, i) < 0)
            replay->host[i] = 0;
    expect_checksum(replay, axis, "crc32");
    upload(data, replay->host, bytes);
    for (int dim = 0; dim < 3; dim++)
        OK(UPDATES[axis](replay->handle, replay->grid, data, work, CUDECOMP_DOUBLE, replay->halo,
                         replay->periodic, dim, replay->padding, own_stream()));
    download(replay->host, data, bytes);
    expect_checksum(replay, axis, "crc32_halos");
}

static void run_cycle(Replay *replay, double *from, double *to, void *work) {
    const cudecompPencilInfo_t *info = replay->info;
    for (int64_t i = 0; i < info->size; i++) {
        int64_t index = point_index(info, replay->config.gdims, i);
        replay->host[i] = index < 0 ? 0 : (double)index;
    }
    upload(from, replay->host, info->size * sizeof(double));
    check_pencil_and_halos(replay, 0, from, work, false);
    for (int step = 0; step < 4; step++) {
        int axis = CYCLE_AXES[step + 1];
        memset(replay->host, 0, info[axis].size * sizeof(double));
        if (to != from)
            upload(to, replay->host, info[axis].size * sizeof(double));
        OK(CYCLE[step](replay->handle, replay->grid, from, to, work, CUDECOMP_DOUBLE, replay->halo,
                       replay->halo, replay->padding, replay->padding, own_stream()));
        check_pencil_and_halos(replay, axis, to, work, to == from);
        double *emptied = from;
        from = to;
        to = emptied;
    }
}

static void replay_on_memory(Replay *replay, MemoryKind kind, void *work) {
    /* Both pencils lie inside one allocation, at an offset that differs between ranks. */
    int64_t skipped = 1 + replay->rank;
    size_t bytes = (skipped + 2 * replay->largest) * sizeof(double);
    void *memory = kind == LIBRARY_MEMORY ? NULL : device_alloc(bytes, kind == MANAGED_MEMORY);
    if (kind == LIBRARY_MEMORY)
        OK(cudecompMalloc(replay->handle, replay->grid, &memory, bytes));
    double *first = (double *)memory + skipped;
    run_cycle(replay, first, first + replay->largest, work);
    run_cycle(replay, first, first, work);
    if (kind == LIBRARY_MEMORY)
        OK(cudecompFree(replay->handle, replay->grid, memory));
    else
        device_free(memory);
}

static void replay_case(Replay *replay, int transpose_backend, int halo_backend) {
    replay->config.transpose_comm_backend = transpose_backend;
    replay->config.halo_comm_backend = halo_backend;
    OK(cudecompGridDescCreate(replay->handle, &replay->grid, &replay->config, NULL));
    int64_t work_size;
    OK(cudecompGetTransposeWorkspaceSize(replay->handle, replay->grid, &work_size));
    for (int axis = 0; axis < 3; axis++) {
        check_geometry(replay, axis);
        int64_t halo_size;
        OK(cudecompGetHaloWorkspaceSize(replay->handle, replay->grid, axis, replay->halo,
                                        &halo_size));
        work_size = halo_size > work_size ? halo_size : work_size;
    }
    void *work;
    OK(cudecompMalloc(replay->handle, replay->grid, &work, work_size * sizeof(double)));
    replay->host = malloc(replay->largest * sizeof(double));
    for (MemoryKind kind = 0; kind < MEMORY_KINDS; kind++)
        if (on_gpu || kind != MANAGED_MEMORY)
            replay_on_memory(replay, kind, work);
    replay_on_memory(replay, DEVICE_MEMORY, CUDECOMP_WORKSPACE_AUTO);
    free(replay->host);
    OK(cudecompFree(replay->handle, replay->grid, work));
    OK(cudecompGridDescDestroy(replay->handle, replay->grid));
}

typedef struct {
    int first_transpose, transposes, first_halo, halos;
} Backends;

/* The cases take the backends in turn. Returns how many there were for this rank count. */
static int replay_cases(MPI_Comm comm, Backends backends) {
    int rank, ranks, count = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    cudecompHandle_t handle;
    OK(cudecompInit(&handle, comm));
    const char *path = getenv("PENCIL_RECORDED_CASES");
    FILE *file = fopen(path ? path : "tests/data/cudecomp-cases.jsonl", "r");
    EXPECT(file);
    json_t *recorded;
    for (int line = 1; (recorded = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL)); line++) {
        if ((int)json_array_size(json_object_get(recorded, "pencils")) == ranks) {
            Replay replay = {.handle = handle, .rank = rank};
            int transpose_backend = backends.first_transpose + count % backends.transposes;
            snprintf(scene, sizeof scene, "in line %d with backend %d", line, transpose_backend);
            read_case(&replay, recorded);
            replay_case(&replay, transpose_backend, backends.first_halo + count++ % backends.halos);
        }
        json_decref(recorded);
    }
    fclose(file);
    OK(cudecompFinalize(handle));
    return count;
}

static void replay_on_each_rank_count(Backends backends) {
    int count = 0;
    for (int ranks = world_size; ranks >= 1; ranks--) {
        MPI_Comm comm;
        MPI_Comm_split(MPI_COMM_WORLD, world_rank < ranks ? 0 : MPI_UNDEFINED, world_rank, &comm);
        if (comm != MPI_COMM_NULL) {
            count += replay_cases(comm, backends);
            MPI_Comm_free(&comm);
        }
    }
    EXPECT(world_rank > 0 || (world_size >= 8 ? count == 50 : count > 0));
}

void recorded_cases_match_on_direct(void) {
    replay_on_each_rank_count(
        (Backends){CUDECOMP_TRANSPOSE_COMM_DIRECT, 1, CUDECOMP_HALO_COMM_DIRECT, 1});
}

void recorded_cases_match_on_mpi(void) {
    setenv("PENCIL_BACKEND", "literal", true);
    replay_on_each_rank_count(
        (Backends){CUDECOMP_TRANSPOSE_COMM_MPI_P2P, 3, CUDECOMP_HALO_COMM_MPI, 2});
    unsetenv("PENCIL_BACKEND");
}

void recorded_cases_match_on_nccl(void) {
    EXPECT(replay_cases(MPI_COMM_WORLD, (Backends){CUDECOMP_TRANSPOSE_COMM_NCCL, 2,
                                                   CUDECOMP_HALO_COMM_NCCL, 1}) > 0);
}

void recorded_cases_match_on_nvshmem(void) {
    EXPECT(replay_cases(MPI_COMM_WORLD, (Backends){CUDECOMP_TRANSPOSE_COMM_NVSHMEM, 3,
                                                   CUDECOMP_HALO_COMM_NVSHMEM, 2}) > 0);
}
