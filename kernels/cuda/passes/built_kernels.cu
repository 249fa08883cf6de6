#include "built_kernels.cuh"

#include "cuda/launch.cuh"
#include "phases.cuh"

#include <string.h>

static_assert(BUILT_THREADS == BLOCK_THREADS);

namespace {

/* All but those of an FFT in the tile. */
template <typename AnyTile> TILE_FUNCTION void run_phase(const AnyTile &tile, const Phase &phase) {
    if (phase.kind == PHASE_COMBINE)
        combine(tile, phase);
    else if (phase.kind == PHASE_MULTIPLY)
        multiply(tile, phase);
    else if (phase.kind == PHASE_DIVIDE)
        divide(tile, phase);
    else if (phase.kind == PHASE_BIN)
        bin(tile, phase);
}

struct AnyPass {
    TileTask task;
    TileShape shape;
    BlockShape block;
    int phase_count;
    Phase phases[MOST_PHASES];
};

template <typename Real>
__global__ void __launch_bounds__(BLOCK_THREADS, 3)
    tile_kernel(const __grid_constant__ AnyPass pass) {
    await_earlier_kernels();
    run_tiles<Real>(pass.shape, pass.block, pass.task, [&](const Tile<Real, true> &tile) {
#pragma unroll 1
        for (int i = 0; i < pass.phase_count; i++) {
            const Phase &phase = pass.phases[i];
            switch (phase.radix) {
#define STAGE(radix)                                                                               \
    case radix:                                                                                    \
        stage<radix>(tile, phase);                                                                 \
        break;
                FOR_EACH_BUILT_RADIX(STAGE)
#undef STAGE
            default:
                if (phase.kind == PHASE_TWIST)
                    twist(tile, phase);
                else
                    run_phase(tile, phase);
            }
            __syncthreads();
        }
        if (pass.shape.to.count > 0)
            tile.store();
    });
}

struct WorkPhase {
    TileTask task;
    TileShape shape;
    BlockShape block;
    Phase phase;
    bool loads, stores;
    uint32_t turn;
    char *tiles;
};

template <typename Real>
__global__ void __launch_bounds__(BLOCK_THREADS)
    work_kernel(const __grid_constant__ WorkPhase work) {
    const TileShape &shape = work.shape;
    Tile<Real, false> tile = {
        shape, work.block, work.task,
        work.tiles + (int64_t)blockIdx.x * shape.lines * shape.pitch * sizeof(Cell<Real>), 0};
    if (!tile.take_turn(work.turn))
        return;
    if (work.loads)
        tile.load();
    else if (work.stores)
        tile.store();
    else
        run_phase(tile, work.phase);
}

struct Copies {
    const double *first;
    double *totals;
    int64_t count, size;
    int width;
};

/* A block takes `width` neighbouring totals, and each such row of its threads some of the copies.
 */
__global__ void __launch_bounds__(BLOCK_THREADS) add_copies_kernel(const Copies copies) {
    __shared__ double sums[BLOCK_THREADS];
    const int me = threadIdx.x, width = copies.width;
    int64_t total = (int64_t)blockIdx.x * width + me % width;
    double sum = 0;
#pragma unroll 16
    for (int64_t copy = me / width; copy < copies.count; copy += BLOCK_THREADS / width)
        sum += copies.first[copy * copies.size + min(total, copies.size - 1)];
    sums[me] = sum;
    for (int half = BLOCK_THREADS / 2; half >= width; half /= 2) {
        __syncthreads();
        if (me < half)
            sums[me] += sums[me + half];
    }
    if (me < width && total < copies.size)
        copies.totals[total] += sums[me];
}

template <typename Real> struct Scaling {
    Cell<Real> *cells;
    int64_t count;
    Real scale;
};

template <typename Real>
__global__ void __launch_bounds__(BLOCK_THREADS) scale_kernel(const Scaling<Real> task) {
    const int64_t i = (int64_t)blockIdx.x * BLOCK_THREADS + threadIdx.x;
    if (i < task.count)
        task.cells[i] = {task.cells[i].re * task.scale, task.cells[i].im * task.scale};
}

template <typename Real> pencil_status scale_as(Stream stream, const Cells *cells, double scale) {
    const int64_t count = volume(cells->box.count);
    return launch(scale_kernel<Real>, "scale_kernel", stream, {ceil_div(count, BLOCK_THREADS)},
                  Scaling<Real>{(Cell<Real> *)cells->data, count, (Real)scale});
}

} // namespace

pencil_status allow_built_tiles(bool is_double, int shared_bytes) {
    return CUDA_STATUS(cudaFuncSetAttribute,
                       (const void *)(is_double ? tile_kernel<double> : tile_kernel<float>),
                       cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes);
}

pencil_status launch_built_tiles(const Tiling *tiling, Start start, const TileTask &task) {
    const LineProgram &program = tiling->program;
    AnyPass pass = {task, program.shape, tiling->block, program.phase_count, {}};
    memcpy(pass.phases, program.phases, sizeof pass.phases);
    return launch(pass.shape.is_double ? tile_kernel<double> : tile_kernel<float>, "tile_kernel",
                  start, {(int64_t)task.blocks[0] * task.blocks[1]}, pass, tiling->tile_bytes);
}

pencil_status launch_work_phase(const Tiling *tiling, Stream stream, const TileTask &task,
                                uint32_t turn, int phase, char *tiles) {
    constexpr int64_t BLOCK_CELLS = 8 * BLOCK_THREADS;
    const LineProgram &program = tiling->program;
    WorkPhase work = {task, program.shape, tiling->block,
                      {},   phase < 0,     phase == program.phase_count,
                      turn, tiles};
    if (!work.loads && !work.stores)
        work.phase = program.phases[phase];
    int64_t slices = ceil_div((int64_t)work.shape.lines * work.shape.from.count, BLOCK_CELLS);
    return launch(
        work.shape.is_double ? work_kernel<double> : work_kernel<float>, "work_kernel", stream,
        {(int64_t)task.blocks[0] * task.blocks[1],
         work.phase.kind == PHASE_BIN && work.block.shares_shells ? 1 : min64(slices, MAX_GRID_Y)},
        work);
}

pencil_status add_copies(Stream stream, const TileTask &task, double *totals) {
    const int64_t count = task_copies(&task);
    const Copies copies = {task.totals, totals, count, task.copy_size,
                           count > BLOCK_THREADS ? 4 : WARP_THREADS};
    return launch(add_copies_kernel, "add_copies_kernel", stream,
                  {ceil_div(copies.size, copies.width)}, copies);
}

pencil_status scale_cells(Stream stream, const Cells *cells, double scale) {
    return (cells->dtype.scalar == PENCIL_F64 ? scale_as<double> : scale_as<float>)(stream, cells,
                                                                                    scale);
}
