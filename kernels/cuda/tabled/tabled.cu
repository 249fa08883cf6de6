#include "tabled.cuh"

#include "arithmetic/box_copy.h"
#include "arithmetic/tabled/cells.h"
#include "cuda/launch.cuh"

namespace {

/* With the fastest axis first. */
__global__ void __launch_bounds__(BLOCK_THREADS)
    product_kernel(const __grid_constant__ Product task) {
    const int64_t *count = task.cells.box.count,
                  i = (int64_t)blockIdx.x * BLOCK_THREADS + threadIdx.x;
    const int64_t at[3] = {i % count[0], i / count[0] % count[1], i / count[0] / count[1]};
    if (at[2] < count[2])
        add_product_at(&task, at);
}

/* A thread keeps to one real of the rows, with its taps in registers, and goes through some rows. A
   block's rows are neighbours, so most of what it reads twice comes from L1. */
enum { MOST_BLOCK_ROWS = 64, SEGMENTS = 3 };

struct Blending {
    Interpolation task;
    int64_t starts[SEGMENTS]; /* of the boxes along the rows, rising; INT64_MAX after the last */
    int64_t rows, inner_rows;
    uint32_t row_blocks;
    int sharers, block_rows; /* threads to a row */
    bool is_low_inner;
};

template <typename Real> struct alignas(16) Row {
    const char *sources[SEGMENTS][4]; /* where each would have its point 0 */
    Real weights[4];
    char *to;
    Blend blend;
};

template <typename Real>
__device__ void find_row(const Blending &plan, int64_t index, Row<Real> *row) {
    const Interpolation &task = plan.task;
    const int64_t outer = index / plan.inner_rows, inner = index - outer * plan.inner_rows;
    const int64_t i = plan.is_low_inner ? inner : outer, j = plan.is_low_inner ? outer : inner;
    const Blend blend = row->blend = blend_at(&task, i, j);
    row->to = blend_result(&task, i, j);
#pragma unroll
    for (int corner = 0; corner < 4; corner++) {
        row->weights[corner] = (Real)blend.weights[corner];
        for (const Cells *from = task.from; from < task.from + task.from_count; from++) {
            const int64_t start = from->box.start[task.axis];
            if (const char *line = corner_line(&task, &blend, corner, from))
                row->sources[(start >= plan.starts[1]) + (start >= plan.starts[2])][corner] =
                    line - start * task.to.stride[task.axis];
        }
    }
}

template <typename Real, bool HAS_CONSTANTS>
__global__ void __launch_bounds__(BLOCK_THREADS, 4)
    blend_kernel(const __grid_constant__ Blending plan) {
    constexpr int BATCH = 2;
    __shared__ Row<Real> rows[MOST_BLOCK_ROWS];
    const Interpolation &task = plan.task;
    const int64_t first = (int64_t)(blockIdx.x / plan.row_blocks) * plan.block_rows;
    const int count = (int)min((int64_t)plan.block_rows, plan.rows - first),
              lanes = task.to.dtype.lanes;
    const int64_t real =
        (int64_t)(blockIdx.x % plan.row_blocks) * plan.sharers + threadIdx.x % plan.sharers;
    const int64_t point = real / lanes, lane = real - point * lanes;
    const Taps taps = task.taps[task.axis][min(point, task.to.box.count[task.axis] - 1)];
    if ((int)threadIdx.x < count)
        find_row(plan, first + threadIdx.x, &rows[threadIdx.x]);
    __syncthreads();
    if (point >= task.to.box.count[task.axis])
        return;
    const Real weights[2] = {(Real)taps.weight[0], (Real)taps.weight[1]};
    const int groups = BLOCK_THREADS / plan.sharers, share = (count + groups - 1) / groups;
    const int begin = threadIdx.x / plan.sharers * share, end = min(begin + share, count);
#pragma unroll 1
    for (int next = begin; next < end; next += BATCH) {
        Real sums[BATCH];
#pragma unroll
        for (int item = 0; item < BATCH; item++) {
            const Row<Real> &row = rows[min(next + item, end - 1)];
            const bool gains = HAS_CONSTANTS && !(task.is_complex && lane % 2);
            sums[item] = gains ? (Real)blend_constant(&row.blend, &taps) : (Real)-0.0;
#pragma unroll
            for (int tap = 0; tap < 2; tap++) {
                const int64_t index = taps.index[tap];
                const char *const *sources =
                    row.sources[(index >= plan.starts[1]) + (index >= plan.starts[2])];
                Real across = -0.0;
#pragma unroll
                for (int corner = 0; corner < 4; corner++) {
                    const Real value =
                        __ldg((const Real *)sources[corner] + (index * lanes + lane));
                    across =
                        row.weights[corner] == 0 ? across : across + row.weights[corner] * value;
                }
                sums[item] = weights[tap] == 0 ? sums[item] : sums[item] + weights[tap] * across;
            }
        }
#pragma unroll
        for (int item = 0; item < BATCH; item++)
            if (next + item < end)
                ((Real *)rows[next + item].to)[real] = sums[item];
    }
}

template <typename Real> pencil_status blend_as(Stream stream, const Blending &plan) {
    return launch(plan.task.has_constants ? blend_kernel<Real, true> : blend_kernel<Real, false>,
                  "blend_kernel", stream, {ceil_div(plan.rows, plan.block_rows) * plan.row_blocks},
                  plan);
}

} // namespace

pencil_status cuda_add_product(Stream stream, const Product *task) {
    int order[3];
    axes_by_stride(task->cells.box.count, task->cells.stride, order);
    Product ordered = *task;
    for (int i = 0; i < 3; i++) {
        ordered.cells.box.count[i] = task->cells.box.count[order[i]];
        ordered.cells.stride[i] = task->cells.stride[order[i]];
        ordered.tables[i] = task->tables[order[i]];
    }
    return launch(product_kernel, "product_kernel", stream,
                  {ceil_div(volume(task->cells.box.count), BLOCK_THREADS)}, ordered);
}

pencil_status cuda_interpolate(Stream stream, const Interpolation *task) {
    constexpr int64_t THREAD_ROWS = 32, MOST_SHARERS = 128;
    const int64_t *count = task->to.box.count, *stride = task->to.stride;
    const int axis = task->axis, low = axis == 0, high = axis == 2 ? 1 : 2;
    Blending plan = {};
    plan.task = *task;
    plan.starts[0] = plan.starts[1] = plan.starts[2] = INT64_MAX;
    for (int segment = 0; segment < SEGMENTS; segment++)
        for (const Cells *from = task->from; from < task->from + task->from_count; from++)
            if (segment == 0 || from->box.start[axis] > plan.starts[segment - 1])
                plan.starts[segment] = min64(plan.starts[segment], from->box.start[axis]);
    plan.is_low_inner = stride[low] <= stride[high];
    plan.rows = count[low] * count[high];
    plan.inner_rows = count[plan.is_low_inner ? low : high];
    const int64_t reals = count[axis] * task->to.dtype.lanes;
    plan.sharers =
        (int)min64(plan.rows > 1 ? MOST_SHARERS : BLOCK_THREADS, ceil_power_of_two(reals));
    plan.row_blocks = (uint32_t)ceil_div(reals, plan.sharers);
    plan.block_rows = (int)min64(MOST_BLOCK_ROWS, THREAD_ROWS * BLOCK_THREADS / plan.sharers);
    return (task->to.dtype.scalar == PENCIL_F64 ? blend_as<double> : blend_as<float>)(stream, plan);
}
