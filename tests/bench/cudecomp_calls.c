/* Times a solver's calls, queued back to back, through cudecomp.h alone, so that it links against
   NVIDIA's cuDecomp as well as this project's:

       mpirun -n 4 cudecomp_calls TRANSPOSE_BACKEND HALO_BACKEND POINTS...

   Each grid is POINTS^3 doubles in the default order on 2 x (ranks / 2), in memory from cudaMalloc.
   Transposes go round the cycle out of place, and a halo update is periodic, of width 1, along y
   or z by turns. Both are verified. With NO_GRAPHS set, no calls are captured. */
#include "cudecomp_bench.h"

enum { TRIALS = 7, CALLS_IN_GRAPH = 20 };

typedef struct {
    cudecompHandle_t handle;
    cudecompGridDesc_t grid;
    cudecompPencilInfo_t pencil, with_halos;
    int64_t points;
    cudaStream_t stream;
    cudaGraphExec_t graph;
    double *buffers[2], *work, *host;
} Bench;

typedef void Call(const Bench *bench, int number);

static const int32_t HALO[3] = {1, 1, 1};

static void copy(const Bench *bench, int number) {
    CHECK(cudaMemcpyAsync(bench->buffers[1 - number % 2], bench->buffers[number % 2],
                          bench->pencil.size * sizeof(double), cudaMemcpyDeviceToDevice,
                          bench->stream));
}

static void transpose(const Bench *bench, int number) {
    CHECK(TRANSPOSES[number % 4](bench->handle, bench->grid, bench->buffers[number % 2],
                                 bench->buffers[1 - number % 2], bench->work, CUDECOMP_DOUBLE, NULL,
                                 NULL, NULL, NULL, bench->stream));
}

static void update_halos(const Bench *bench, int number) {
    CHECK(cudecompUpdateHalosX(bench->handle, bench->grid, bench->buffers[0], bench->work,
                               CUDECOMP_DOUBLE, HALO, (bool[]){true, true, true}, 1 + number % 2,
                               NULL, bench->stream));
}

static void replay(const Bench *bench, int number) {
    if (number % CALLS_IN_GRAPH == 0)
        CHECK(cudaGraphLaunch(bench->graph, bench->stream));
}

/* Gives each owned point its index; or checks that it has it, and the halos along y and z too. */
static void visit_points(const Bench *bench, const cudecompPencilInfo_t *pencil, bool writes) {
    size_t bytes = pencil->size * sizeof(double);
    if (!writes)
        CHECK(cudaMemcpy(bench->host, bench->buffers[0], bytes, cudaMemcpyDeviceToHost));
    int64_t halo = pencil->halo_extents[0], n = bench->points;
    double *cell = bench->host;
    bool matches = true;
    for (int64_t z = pencil->lo[2] - halo; z <= pencil->hi[2] + halo; z++)
        for (int64_t y = pencil->lo[1] - halo; y <= pencil->hi[1] + halo; y++) {
            bool is_owned = z >= pencil->lo[2] && z <= pencil->hi[2] && y >= pencil->lo[1] &&
                            y <= pencil->hi[1];
            int64_t row = n * ((y + n) % n + n * ((z + n) % n));
            for (int64_t x = -halo; x < n + halo; x++, cell++)
                if (writes)
                    *cell = is_owned ? (double)(row + x) : -1;
                else
                    matches &= *cell == (double)(row + x);
        }
    check(matches, "every point has the right value");
    if (writes)
        CHECK(cudaMemcpy(bench->buffers[0], bench->host, bytes, cudaMemcpyHostToDevice));
    CHECK(cudaDeviceSynchronize());
}

/* The median of the slowest rank's wall clock, from a barrier to the end of its stream. */
static double microseconds(const Bench *bench, Call *call) {
    int calls = CALLS_IN_GRAPH * (bench->points > 256 ? 1 : 20);
    double us[1 + TRIALS];
    for (int trial = 0; trial <= TRIALS; trial++) {
        MPI_Barrier(MPI_COMM_WORLD);
        double start = MPI_Wtime();
        for (int number = 0; number < calls; number++)
            call(bench, number);
        CHECK(cudaStreamSynchronize(bench->stream));
        us[trial] = 1e6 * (MPI_Wtime() - start) / calls;
    }
    return slowest_median(us + 1, TRIALS);
}

static void time_calls(Bench *bench, Call *call, const cudecompPencilInfo_t *pencil, double us[2]) {
    visit_points(bench, pencil, true);
    us[0] = microseconds(bench, call);
    visit_points(bench, pencil, false);
    if (getenv("NO_GRAPHS"))
        return;
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(bench->stream, cudaStreamCaptureModeGlobal));
    for (int number = 0; number < CALLS_IN_GRAPH; number++)
        call(bench, number);
    CHECK(cudaStreamEndCapture(bench->stream, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&bench->graph, graph, 0));
    visit_points(bench, pencil, true);
    us[1] = microseconds(bench, replay);
    visit_points(bench, pencil, false);
    CHECK(cudaGraphExecDestroy(bench->graph));
    CHECK(cudaGraphDestroy(graph));
}

/* Arrays have the size of their pencils, as in a solver. */
static void allocate_pencils(Bench *bench, const cudecompPencilInfo_t *pencil) {
    for (int i = 0; i < 2; i++) {
        CHECK(cudaFree(bench->buffers[i]));
        CHECK(cudaMalloc((void **)&bench->buffers[i], pencil->size * sizeof(double)));
    }
}

static void time_grid(Bench *bench, cudecompGridDescConfig_t config, int rank) {
    for (int axis = 0; axis < 3; axis++)
        config.gdims[axis] = (int32_t)bench->points;
    CHECK(cudecompGridDescCreate(bench->handle, &bench->grid, &config, NULL));
    CHECK(cudecompGetPencilInfo(bench->handle, bench->grid, &bench->pencil, 0, NULL, NULL));
    CHECK(cudecompGetPencilInfo(bench->handle, bench->grid, &bench->with_halos, 0, HALO, NULL));
    check(bench->points % config.pdims[1] == 0 && bench->points % 2 == 0, "an even decomposition");
    int64_t work_size;
    CHECK(cudecompGetTransposeWorkspaceSize(bench->handle, bench->grid, &work_size));
    CHECK(cudecompMalloc(bench->handle, bench->grid, (void **)&bench->work,
                         work_size * sizeof(double)));
    CHECK(cudaMallocHost((void **)&bench->host, bench->with_halos.size * sizeof(double)));
    allocate_pencils(bench, &bench->pencil);
    double transposes[2] = {0}, halos[2] = {0};
    time_calls(bench, transpose, &bench->pencil, transposes);
    double copy_us = microseconds(bench, copy);
    allocate_pencils(bench, &bench->with_halos);
    time_calls(bench, update_halos, &bench->with_halos, halos);
    if (rank == 0)
        printf("%6d %8.1f %10.1f %8.1f %9.3f %8.1f %8.1f\n", config.gdims[0], copy_us,
               transposes[0], transposes[1], copy_us / transposes[0], halos[0], halos[1]);
    fflush(stdout);
    CHECK(cudaFreeHost(bench->host));
    for (int i = 0; i < 2; i++) {
        CHECK(cudaFree(bench->buffers[i]));
        bench->buffers[i] = NULL;
    }
    CHECK(cudecompFree(bench->handle, bench->grid, bench->work));
    CHECK(cudecompGridDescDestroy(bench->handle, bench->grid));
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc < 4) {
        fprintf(stderr, "usage: %s TRANSPOSE_BACKEND HALO_BACKEND POINTS...\n", argv[0]);
        return MPI_Abort(MPI_COMM_WORLD, 2);
    }
    choose_gpu();
    Bench bench = {0};
    cudecompGridDescConfig_t config;
    CHECK(cudaStreamCreate(&bench.stream));
    CHECK(cudecompInit(&bench.handle, MPI_COMM_WORLD));
    CHECK(cudecompGridDescConfigSetDefaults(&config));
    config.pdims[0] = 2;
    config.pdims[1] = ranks / 2;
    config.transpose_comm_backend = (cudecompTransposeCommBackend_t)strtol(argv[1], NULL, 10);
    config.halo_comm_backend = (cudecompHaloCommBackend_t)strtol(argv[2], NULL, 10);
    if (rank == 0)
        printf("points  copy us  transpose in graph  fraction     halo in graph\n");
    for (int i = 3; i < argc; i++) {
        bench.points = strtol(argv[i], NULL, 10);
        time_grid(&bench, config, rank);
    }
    CHECK(cudecompFinalize(bench.handle));
    return MPI_Finalize();
}
