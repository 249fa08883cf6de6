/* Calls through cudecomp.h that are queued far ahead of the GPU, or replayed in graphs. Kernels
   write each call's input just before it, spoil it right after, and count the wrong cells of its
   output, so a fence that lets anything through shows. Needs four ranks, and is meant for
   under_mps. */
#include <cudecomp.h>

extern "C" {
#include "support.h"
}

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OK(call) EXPECT((int)(call) == 0)

namespace {

constexpr int NX = 48, NY = 37, NZ = 30, BUFFERS = 6, BYTES = 1 << 19;
constexpr int AXES[5] = {0, 1, 2, 1, 0}, KINDS = 4 + 3; /* of call: transposes, and halos by dim */
const decltype(&cudecompTransposeXToY) TRANSPOSES[4] = {
    cudecompTransposeXToY, cudecompTransposeYToZ, cudecompTransposeZToY, cudecompTransposeYToX};

/* On the device, so that each replay of a graph has other data. */
struct Tally {
    unsigned long long salt, right, wrong;
};

cudecompHandle_t handle;
cudecompGridDesc_t grid;
cudaStream_t stream;
double *buffers[BUFFERS], *work;
Tally *tally;

/* False unless the cell is owned, or in a halo along `dim` alone. */
__device__ bool value_of(const cudecompPencilInfo_t &pencil, int cell, int dim, const Tally *tally,
                         double &value) {
    const int points[3] = {NX, NY, NZ};
    int point[3];
    for (int i = 0; i < 3; cell /= pencil.shape[i++]) {
        int axis = pencil.order[i], halo = pencil.halo_extents[axis],
            reach = axis == dim ? halo : 0;
        int at = pencil.lo[i] + cell % pencil.shape[i] - halo;
        if (at < pencil.lo[i] - reach || at > pencil.hi[i] + reach)
            return false;
        point[axis] = (at + points[axis]) % points[axis];
    }
    value = point[0] + NX * (point[1] + NY * (point[2] + NZ * (double)tally->salt));
    return true;
}

__global__ void begin_call(Tally *tally, int delay_cycles) {
    for (long long start = clock64(); clock64() - start < delay_cycles;)
        continue;
    tally->salt++;
}

__global__ void fill(cudecompPencilInfo_t pencil, double *data, const Tally *tally) {
    int cell = blockIdx.x * blockDim.x + threadIdx.x;
    if (cell < pencil.size && !value_of(pencil, cell, -1, tally, data[cell]))
        data[cell] = -1;
}

/* Then spoils both the output and the input. */
__global__ void count(cudecompPencilInfo_t pencil, int dim, double *output, double *input,
                      Tally *tally) {
    int cell = blockIdx.x * blockDim.x + threadIdx.x;
    double value;
    bool counts = cell < pencil.size && value_of(pencil, cell, dim, tally, value);
    int right = __syncthreads_count(counts && output[cell] == value);
    int wrong = __syncthreads_count(counts && output[cell] != value);
    input[cell] = output[cell] = -2;
    if (threadIdx.x == 0 && right > 0)
        atomicAdd(&tally->right, right);
    if (threadIdx.x == 0 && wrong > 0)
        atomicAdd(&tally->wrong, wrong);
}

struct Call {
    int kind, input, output, padding, delay_cycles;
    bool has_workspace;
};

cudecompResult_t queue(Call call) {
    constexpr int THREADS = 1024, BLOCKS = BYTES / sizeof(double) / THREADS / 2;
    const int32_t halo[3] = {1, 2, 1}, padding[3] = {call.padding, 0, call.padding};
    const bool periods[3] = {true, true, true};
    bool transposes = call.kind < 4;
    int dim = transposes ? -1 : call.kind - 4;
    double *input = buffers[call.input], *output = transposes ? buffers[call.output] : input;
    void *workspace = call.has_workspace ? work : CUDECOMP_WORKSPACE_AUTO;
    cudecompPencilInfo_t from, to;
    OK(cudecompGetPencilInfo(handle, grid, &from, transposes ? AXES[call.kind] : 1, halo, padding));
    OK(cudecompGetPencilInfo(handle, grid, &to, transposes ? AXES[call.kind + 1] : 1, halo,
                             transposes ? NULL : padding));
    EXPECT(from.size <= BLOCKS * THREADS && to.size <= BLOCKS * THREADS);
    begin_call<<<1, 1, 0, stream>>>(tally, call.delay_cycles);
    fill<<<BLOCKS, THREADS, 0, stream>>>(from, input, tally);
    cudecompResult_t result =
        transposes ? TRANSPOSES[call.kind](handle, grid, input, output, workspace, CUDECOMP_DOUBLE,
                                           halo, halo, padding, NULL, stream)
                   : cudecompUpdateHalosY(handle, grid, input, workspace, CUDECOMP_DOUBLE, halo,
                                          periods, dim, padding, stream);
    if (result == CUDECOMP_RESULT_SUCCESS)
        count<<<BLOCKS, THREADS, 0, stream>>>(to, dim, output, input, tally);
    OK(cudaGetLastError());
    return result;
}

/* Buffer 0 is the library's, and buffer 1 is memory that peers cannot map. */
void start() {
    cudecompGridDescConfig_t config;
    OK(cudecompInit(&handle, MPI_COMM_WORLD));
    OK(cudecompGridDescConfigSetDefaults(&config));
    config.gdims[0] = NX, config.gdims[1] = NY, config.gdims[2] = NZ;
    config.pdims[0] = config.pdims[1] = 2;
    config.transpose_axis_contiguous[2] = true;
    OK(cudecompGridDescCreate(handle, &grid, &config, NULL));
    stream = (cudaStream_t)ordinary_stream();
    int64_t work_size;
    OK(cudecompGetTransposeWorkspaceSize(handle, grid, &work_size));
    OK(cudecompMalloc(handle, grid, (void **)&work, work_size * sizeof(double)));
    OK(cudecompMalloc(handle, grid, (void **)&buffers[0], BYTES));
    OK(cudaMallocAsync(&buffers[1], BYTES, stream));
    for (int i = 2; i < BUFFERS; i++)
        OK(cudaMalloc(&buffers[i], BYTES));
    OK(cudaMalloc(&tally, sizeof *tally));
    OK(cudaMemset(tally, 0, sizeof *tally));
}

cudecompResult_t stop() {
    OK(cudaStreamSynchronize(stream));
    cudecompResult_t result = cudecompFinalize(handle);
    for (int i = 1; i < BUFFERS; i++)
        OK(cudaFree(buffers[i]));
    OK(cudaFree(tally));
    return result;
}

void expect_no_wrong_cell(unsigned long long calls) {
    Tally seen;
    OK(cudaStreamSynchronize(stream));
    OK(cudaMemcpy(&seen, tally, sizeof seen, cudaMemcpyDeviceToHost));
    snprintf(scene, sizeof scene, "with %llu wrong cells and %llu right ones in %llu calls",
             seen.wrong, seen.right, seen.salt);
    EXPECT(seen.wrong == 0 && seen.salt == calls && seen.right >= calls * NX * NY * NZ / 5);
    if (world_rank == 0)
        printf("rank 0 ended %s\n", scene);
}

/* The ranks share the kinds of call, and each draws the rest by itself. */
void queued_calls_leave_no_wrong_cell() {
    const char *setting = getenv("QUEUED_CALLS");
    long calls = setting ? strtol(setting, NULL, 10) : 100000;
    unsigned shared = 1, own = 2 + world_rank;
    auto one_in = [&](int n) { return rand_r(&own) % n == 0; };
    start();
    for (long number = 0; number < calls; number++) {
        if (one_in(1000))
            usleep(rand_r(&own) % 5000);
        if (one_in(2000)) {
            double *&replaced = buffers[2 + rand_r(&own) % (BUFFERS - 2)];
            OK(cudaStreamSynchronize(stream));
            OK(cudaFree(replaced));
            OK(cudaMalloc(&replaced, BYTES));
        }
        OK(queue({rand_r(&shared) % KINDS, rand_r(&own) % BUFFERS, rand_r(&own) % BUFFERS,
                  one_in(4) ? rand_r(&own) % 3 : 0, one_in(20) ? rand_r(&own) % 300000 : 0,
                  one_in(2)}));
    }
    expect_no_wrong_cell(calls);
    OK(stop());
}

void queue_each_kind(int turn) {
    for (int kind = 0; kind < KINDS; kind++)
        OK(queue({kind, (turn + kind + world_rank) % BUFFERS, (turn + 2 * kind) % BUFFERS,
                  world_rank == 3 ? turn % 2 : 0, kind == world_rank ? 100000 : 0, kind % 2 == 0}));
}

template <typename Queue> cudaGraphExec_t capture(Queue queue_calls) {
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    queue_calls();
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiateWithFlags(&runnable, graph, 0));
    OK(cudaGraphDestroy(graph));
    return runnable;
}

/* The graphs use other buffers and padding than the calls that ran first. */
void graphs_are_replayed_among_other_calls() {
    constexpr int TURNS = 6;
    start();
    queue_each_kind(0);
    OK(cudaStreamSynchronize(stream));
    OK(cudaFree(buffers[2]));
    OK(cudaMalloc(&buffers[2], BYTES));
    cudaGraphExec_t graphs[2] = {capture([] { queue_each_kind(1); }),
                                 capture([] { queue_each_kind(2); })};
    for (int turn = 0; turn < TURNS; turn++) {
        OK(cudaGraphLaunch(graphs[turn % 2], stream));
        queue_each_kind(turn);
    }
    expect_no_wrong_cell(KINDS * (1 + 2 * TURNS));
    OK(cudaGraphExecDestroy(graphs[0]));
    OK(cudaGraphExecDestroy(graphs[1]));
    OK(stop());
}

void a_refusal_spares_the_capture() {
    start();
    OK(cudaGraphExecDestroy(capture([] {
        EXPECT(queue({0, 2, 3}) == CUDECOMP_RESULT_NOT_SUPPORTED);
    })));
    OK(queue({0, 2, 3}));
    expect_no_wrong_cell(1);
    OK(stop());
}

void checked_calls_can_be_captured_too() {
    setenv("PENCIL_CHECK_CALLS", "on", true);
    start();
    unsetenv("PENCIL_CHECK_CALLS");
    OK(queue({1, 2, 2}));
    cudaGraphExec_t graph = capture([] { OK(queue({1, 3, 3})); });
    OK(cudaGraphLaunch(graph, stream));
    expect_no_wrong_cell(2);
    OK(cudaGraphExecDestroy(graph));
    OK(stop());
}

/* Rank 1 launches another graph than its neighbour, and then none at all. */
void graphs_that_part_ways_end_in_an_error() {
    setenv("PENCIL_WAIT_TIMEOUT", "1", true);
    for (int launches = 1; launches >= 0; launches--) {
        start();
        queue_each_kind(0);
        cudaGraphExec_t graphs[2] = {capture([] {
                                         OK(queue({0, 2, 3}));
                                     }),
                                     capture([] {
                                         OK(queue({3, 2, 3}));
                                     })};
        if (world_rank != 1 || launches)
            OK(cudaGraphLaunch(graphs[world_rank == 1], stream));
        OK(cudaStreamSynchronize(stream));
        MPI_Barrier(MPI_COMM_WORLD);
        OK(cudaGraphExecDestroy(graphs[0]));
        OK(cudaGraphExecDestroy(graphs[1]));
        EXPECT(stop() == CUDECOMP_RESULT_INVALID_USAGE);
    }
    unsetenv("PENCIL_WAIT_TIMEOUT");
}

} // namespace

int main(int argc, char **argv) {
    const Test tests[] = {
        TEST(queued_calls_leave_no_wrong_cell),      TEST(graphs_are_replayed_among_other_calls),
        TEST(a_refusal_spares_the_capture),          TEST(checked_calls_can_be_captured_too),
        TEST(graphs_that_part_ways_end_in_an_error),
    };
    return run_tests(argc, argv, tests, sizeof tests / sizeof *tests);
}
