/* Times a cycle of transposes through cudecomp.h alone, so that it links against NVIDIA's cuDecomp
   as well as this project's:

       mpirun -n 4 cudecomp_bench POINTS ROWS [BACKEND]

   The grid is POINTS^3 doubles, axis-contiguous, on ROWS x (ranks / ROWS).
   BACKEND is a cudecompTransposeCommBackend_t by number, 1 if left out. Every step is verified. */
#include "cudecomp_bench.h"

enum { WARMUP = 3, TRIALS = 11, STEPS = 4, COPY = STEPS };

typedef struct {
    cudecompHandle_t handle;
    cudecompGridDesc_t grid;
    cudecompPencilInfo_t pencils[3];
    int64_t points;
    size_t bytes; /* of the largest pencil */
    cudaStream_t stream;
    void *buffers[2], *work;
    double *host;
    bool in_place;
} Bench;

static const int AXES[STEPS + 1] = {0, 1, 2, 1, 0};

/* Writes each point's index into the host's copy of a pencil, or checks that it is there. */
static void visit_points(const Bench *bench, int axis, bool writes) {
    const cudecompPencilInfo_t *pencil = &bench->pencils[axis];
    const int64_t steps[3] = {1, bench->points, bench->points * bench->points};
    double *cell = bench->host;
    bool matches = true;
    for (int64_t k = pencil->lo[2]; k <= pencil->hi[2]; k++)
        for (int64_t j = pencil->lo[1]; j <= pencil->hi[1]; j++)
            for (int64_t i = pencil->lo[0]; i <= pencil->hi[0]; i++, cell++) {
                int64_t index = i * steps[pencil->order[0]] + j * steps[pencil->order[1]] +
                                k * steps[pencil->order[2]];
                if (writes)
                    *cell = (double)index;
                matches &= *cell == (double)index;
            }
    check(matches, "every point has the right value");
}

static void *input_of(const Bench *bench, int step) {
    return bench->buffers[bench->in_place ? 0 : step % 2];
}

static void run_step(const Bench *bench, int step) {
    void *from = input_of(bench, step),
         *to = step == COPY ? bench->buffers[1] : input_of(bench, step + 1);
    if (step == COPY)
        CHECK(cudaMemcpyAsync(to, from, bench->pencils[0].size * sizeof(double),
                              cudaMemcpyDeviceToDevice, bench->stream));
    else
        CHECK(TRANSPOSES[step](bench->handle, bench->grid, from, to, bench->work, CUDECOMP_DOUBLE,
                               NULL, NULL, NULL, NULL, bench->stream));
    CHECK(cudaStreamSynchronize(bench->stream));
}

/* Wall clock on the slowest rank, from a barrier. In place, the second buffer keeps the input. */
static double median_ms(const Bench *bench, int step) {
    double ms[WARMUP + TRIALS];
    void *const *buffers = bench->buffers;
    CHECK(bench->in_place
              ? cudaMemcpyAsync(buffers[1], buffers[0], bench->bytes, cudaMemcpyDeviceToDevice,
                                bench->stream)
              : cudaMemsetAsync(buffers[1 - step % 2], 0xff, bench->bytes, bench->stream));
    for (int trial = 0; trial < WARMUP + TRIALS; trial++) {
        if (bench->in_place)
            CHECK(cudaMemcpyAsync(buffers[0], buffers[1], bench->bytes, cudaMemcpyDeviceToDevice,
                                  bench->stream));
        CHECK(cudaStreamSynchronize(bench->stream));
        MPI_Barrier(MPI_COMM_WORLD);
        double start = MPI_Wtime();
        run_step(bench, step);
        ms[trial] = 1e3 * (MPI_Wtime() - start);
    }
    return slowest_median(ms + WARMUP, TRIALS);
}

static void time_cycle(Bench *bench, bool from_library, bool in_place, int rank) {
    bench->in_place = in_place;
    for (int i = 0; i < 2; i++)
        CHECK(from_library ? (int)cudecompMalloc(bench->handle, bench->grid, &bench->buffers[i],
                                                 bench->bytes)
                           : (int)cudaMalloc(&bench->buffers[i], bench->bytes));
    visit_points(bench, 0, true);
    CHECK(cudaMemcpy(bench->buffers[0], bench->host, bench->bytes, cudaMemcpyHostToDevice));
    double ms[STEPS + 1], cycle_ms = 0;
    for (int step = 0; step < STEPS; step++) {
        cycle_ms += ms[step] = median_ms(bench, step);
        CHECK(cudaMemcpy(bench->host, input_of(bench, step + 1), bench->bytes,
                         cudaMemcpyDeviceToHost));
        visit_points(bench, AXES[step + 1], false);
    }
    ms[COPY] = median_ms(bench, COPY);
    if (rank == 0)
        printf("%-14s %-12s XY %.3f  YZ %.3f  ZY %.3f  YX %.3f  copy %.3f ms  copy fraction %.3f\n",
               from_library ? "cudecompMalloc" : "cudaMalloc",
               in_place ? "in place" : "out of place", ms[0], ms[1], ms[2], ms[3], ms[COPY],
               STEPS * ms[COPY] / cycle_ms);
    for (int i = 0; i < 2; i++)
        CHECK(from_library ? (int)cudecompFree(bench->handle, bench->grid, bench->buffers[i])
                           : (int)cudaFree(bench->buffers[i]));
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, ranks, rows = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (rows < 1) {
        fprintf(stderr, "usage: %s POINTS ROWS [BACKEND]\n", argv[0]);
        return MPI_Abort(MPI_COMM_WORLD, 2);
    }
    choose_gpu();
    Bench bench = {.points = strtol(argv[1], NULL, 10)};
    cudecompGridDescConfig_t config;
    CHECK(cudaStreamCreate(&bench.stream));
    CHECK(cudecompInit(&bench.handle, MPI_COMM_WORLD));
    CHECK(cudecompGridDescConfigSetDefaults(&config));
    config.pdims[0] = rows;
    config.pdims[1] = ranks / rows;
    if (argc > 3)
        config.transpose_comm_backend = (cudecompTransposeCommBackend_t)strtol(argv[3], NULL, 10);
    for (int axis = 0; axis < 3; axis++) {
        config.gdims[axis] = (int32_t)bench.points;
        config.transpose_axis_contiguous[axis] = true;
    }
    CHECK(cudecompGridDescCreate(bench.handle, &bench.grid, &config, NULL));
    for (int axis = 0; axis < 3; axis++) {
        CHECK(cudecompGetPencilInfo(bench.handle, bench.grid, &bench.pencils[axis], axis, NULL,
                                    NULL));
        if (bench.pencils[axis].size * sizeof(double) > bench.bytes)
            bench.bytes = bench.pencils[axis].size * sizeof(double);
    }
    int64_t work_size;
    CHECK(cudecompGetTransposeWorkspaceSize(bench.handle, bench.grid, &work_size));
    CHECK(cudecompMalloc(bench.handle, bench.grid, &bench.work, work_size * sizeof(double)));
    CHECK(cudaMallocHost((void **)&bench.host, bench.bytes));
    if (rank == 0)
        printf("%s^3 f64 on %d x %d with %s\n", argv[1], rows, ranks / rows,
               cudecompTransposeCommBackendToString(config.transpose_comm_backend));
    time_cycle(&bench, true, false, rank);
    time_cycle(&bench, false, false, rank);
    time_cycle(&bench, false, true, rank);
    CHECK(cudaFreeHost(bench.host));
    CHECK(cudecompFree(bench.handle, bench.grid, bench.work));
    CHECK(cudecompGridDescDestroy(bench.handle, bench.grid));
    CHECK(cudecompFinalize(bench.handle));
    return MPI_Finalize();
}
