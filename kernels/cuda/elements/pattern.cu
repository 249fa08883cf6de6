/* Fills cells with a pattern, and compares them with one. Each type and kind has a tight loop for
   the usual path, which neither wraps round the grid nor holds a mismatch. */
#include "arithmetic/pattern.h"
#include "cuda/cuda_device.cuh"
#include "lane_walk.cuh"

namespace {

struct PatternTask {
    LaneWalk walk;
    Memory memory;
    int64_t start[3], gdims[3], number_stride[3];
    pencil_pattern_kind kind;
    uint64_t seed, constant[PENCIL_MAX_LANES];
    unsigned long long *tally; /* the count, and the complement of the first, so both start at 0 */
};

/* The pattern's numbers along a path, which rise evenly unless it passes the edge of the grid. */
struct Numbers {
    int64_t at_zero, stride; /* along the path's axis */
    int64_t first, points;
    int step;

    __device__ Numbers(const PatternTask &task, const Path &path) {
        Path image;
#pragma unroll
        for (int i = 0; i < 3; i++)
            image.first[i] = pattern_wrap(task.start[i] + path.first[i], task.gdims[i]);
        stride = task.number_stride[task.walk.along];
        first = task.walk.along == 0 ? image.first[0] : image.first[1];
        at_zero = image.offset(task.number_stride) + path.lane - first * stride;
        points = task.gdims[task.walk.along];
        step = task.walk.step;
    }

    __device__ bool rise_evenly(const Path &path) const {
        return first + (path.cells - 1) * step < points;
    }

    __device__ int64_t of_cell(int i) const {
        return at_zero + pattern_wrap(first + i * step, points) * stride;
    }
};

__device__ __forceinline__ uint64_t expected_lane(const PatternTask &task, pencil_pattern_kind kind,
                                                  pencil_scalar scalar, int lane, int64_t number) {
    return kind == PENCIL_PATTERN_CONSTANT ? task.constant[lane]
                                           : pattern_lane(kind, scalar, task.seed, number);
}

/* For the rare paths that wrap or hold a mismatch, which are not worth a copy for each type. */
__device__ __noinline__ uint64_t any_expected_lane(const PatternTask &task, int lane,
                                                   int64_t number) {
    return expected_lane(task, task.kind, task.memory.dtype.scalar, lane, number);
}

/* A path whose numbers rise evenly. */
struct Stretch {
    char *at;
    int64_t step, number, number_step;
    int lane, cells;

    __device__ Stretch(const PatternTask &task, const Path &path, const Numbers &numbers)
        : at(task.memory.first_lane(path)),
          step(task.walk.step * task.memory.stride[task.walk.along]), number(numbers.of_cell(0)),
          number_step(numbers.step * numbers.stride), lane(path.lane), cells(path.cells) {}
};

template <pencil_scalar SCALAR, pencil_pattern_kind KIND> struct Fill {
    static __device__ void run(const PatternTask &task, Stretch s) {
#pragma unroll 4
        for (int i = 0; i < s.cells; i++, s.at += s.step, s.number += s.number_step)
            lane_store(SCALAR, s.at, expected_lane(task, KIND, SCALAR, s.lane, s.number));
    }
};

template <pencil_scalar SCALAR, pencil_pattern_kind KIND> struct Matches {
    static __device__ bool run(const PatternTask &task, Stretch s) {
        uint64_t difference = 0;
#pragma unroll 8
        for (int i = 0; i < s.cells; i++, s.at += s.step, s.number += s.number_step)
            difference |=
                lane_load(SCALAR, s.at) ^ expected_lane(task, KIND, SCALAR, s.lane, s.number);
        return difference == 0;
    }
};

/* An element counts once, at its first wrong lane. */
__device__ bool is_first_wrong_lane(const PatternTask &task, const char *at, int lane,
                                    int64_t number) {
    pencil_scalar scalar = task.memory.dtype.scalar;
#pragma unroll 1
    for (int back = 0; back <= lane; back++) {
        bool wrong = lane_load(scalar, at - back * lane_bytes(scalar)) !=
                     any_expected_lane(task, lane - back, number - back);
        if (wrong != (back == 0))
            return false;
    }
    return true;
}

__device__ void tally_mismatches(const PatternTask &task, const Stretch &s,
                                 const Numbers &numbers) {
    int64_t count = 0, lowest = INT64_MAX;
#pragma unroll 1
    for (int i = 0; i < s.cells; i++) {
        int64_t number = numbers.of_cell(i);
        if (is_first_wrong_lane(task, s.at + i * s.step, s.lane, number)) {
            count++;
            lowest = min(lowest, number);
        }
    }
    if (count == 0)
        return;
    atomicAdd(&task.tally[0], count);
    atomicMax(&task.tally[1], ~(unsigned long long)(lowest / task.memory.dtype.lanes));
}

template <template <pencil_scalar, pencil_pattern_kind> class Action, pencil_scalar SCALAR>
__device__ auto run_for_kind(const PatternTask &task, const Stretch &stretch) {
    if (task.kind == PENCIL_PATTERN_INDEX)
        return Action<SCALAR, PENCIL_PATTERN_INDEX>::run(task, stretch);
    if (task.kind == PENCIL_PATTERN_RANDOM)
        return Action<SCALAR, PENCIL_PATTERN_RANDOM>::run(task, stretch);
    return Action<SCALAR, PENCIL_PATTERN_CONSTANT>::run(task, stretch);
}

/* A pattern has the same bits in signed and unsigned integers. */
template <template <pencil_scalar, pencil_pattern_kind> class Action>
__device__ auto run_for_scalar(const PatternTask &task, const Stretch &stretch) {
    switch (task.memory.dtype.scalar) {
    case PENCIL_I8:
    case PENCIL_U8:
        return run_for_kind<Action, PENCIL_U8>(task, stretch);
    case PENCIL_I16:
    case PENCIL_U16:
        return run_for_kind<Action, PENCIL_U16>(task, stretch);
    case PENCIL_I32:
    case PENCIL_U32:
        return run_for_kind<Action, PENCIL_U32>(task, stretch);
    case PENCIL_F16:
        return run_for_kind<Action, PENCIL_F16>(task, stretch);
    case PENCIL_F32:
        return run_for_kind<Action, PENCIL_F32>(task, stretch);
    case PENCIL_F64:
        return run_for_kind<Action, PENCIL_F64>(task, stretch);
    default:
        return run_for_kind<Action, PENCIL_U64>(task, stretch);
    }
}

__global__ void __launch_bounds__(BLOCK_THREADS)
    fill_kernel(const __grid_constant__ PatternTask task) {
    Path path = find_path(task.walk);
    Numbers numbers(task, path);
    Stretch s(task, path, numbers);
    if (numbers.rise_evenly(path))
        return run_for_scalar<Fill>(task, s);
#pragma unroll 1
    for (int i = 0; i < s.cells; i++)
        lane_store(task.memory.dtype.scalar, s.at + i * s.step,
                   any_expected_lane(task, s.lane, numbers.of_cell(i)));
}

__global__ void __launch_bounds__(BLOCK_THREADS, 4)
    verify_kernel(const __grid_constant__ PatternTask task) {
    Path path = find_path(task.walk);
    Numbers numbers(task, path);
    Stretch stretch(task, path, numbers);
    if (!numbers.rise_evenly(path) || !run_for_scalar<Matches>(task, stretch))
        tally_mismatches(task, stretch, numbers);
}

pencil_status launch_pattern(void (*kernel)(PatternTask), const char *name, Device *device,
                             Stream stream, const Cells &cells, const GridPattern &grid) {
    PatternTask task = {};
    int64_t blocks = plan_walk(cells, task.walk), lanes = cells.dtype.lanes;
    const int64_t number_stride[3] = {lanes, lanes * grid.gdims[0],
                                      lanes * grid.gdims[0] * grid.gdims[1]};
    task.memory = memory_of(cells, task.walk);
    for (int i = 0; i < 3; i++) {
        int axis = task.walk.axes[i];
        task.start[i] = cells.box.start[axis];
        task.gdims[i] = grid.gdims[axis];
        task.number_stride[i] = number_stride[axis];
    }
    task.kind = grid.pattern.kind;
    task.seed = grid.pattern.seed;
    int bytes = lane_bytes(cells.dtype.scalar);
    for (int lane = 0; lane < lanes; lane++)
        memcpy(&task.constant[lane], grid.pattern.value + lane * bytes, bytes);
    task.tally = static_cast<CudaDevice *>(device)->scratch->tally;
    return launch(kernel, name, stream, {blocks}, task);
}

} // namespace

pencil_status cuda_fill(Device *device, Stream stream, const Cells *cells,
                        const GridPattern *pattern) {
    if (volume(cells->box.count) == 0)
        return PENCIL_OK;
    return launch_pattern(fill_kernel, "the fill kernel", device, stream, *cells, *pattern);
}

pencil_status cuda_verify(Device *device, Stream stream, const Cells *cells,
                          const GridPattern *pattern, MismatchTally *tally) {
    unsigned long long found[2] = {};
    if (volume(cells->box.count) > 0) {
        void *counters = static_cast<CudaDevice *>(device)->scratch->tally;
        TRY(device->ops->set_bytes(device, stream, counters, 0, sizeof found));
        TRY(launch_pattern(verify_kernel, "the verify kernel", device, stream, *cells, *pattern));
        TRY(device->ops->copy_bytes(device, stream, found, counters, sizeof found));
    }
    TRY(device->ops->synchronize(device, stream));
    *tally = {(int64_t)found[0], found[0] > 0 ? (int64_t)~found[1] : INT64_MAX};
    return PENCIL_OK;
}

pencil_status preload_pattern_kernels() {
    TRY(preload(fill_kernel));
    return preload(verify_kernel);
}
