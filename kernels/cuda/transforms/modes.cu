/* The tasks over modes, but for the shells. */
#include "arithmetic/transforms/lines.h"
#include "entries.cuh"
#include "items.cuh"

namespace {

template <typename Cell, ModeOp OP> struct Update {
    static constexpr int BATCH = 4;
    using Value = Mode;
    ModeTask task;

    __device__ Mode load(const int64_t at[3]) const {
        return mode_updated(&task, OP, Cell::dtype(), at);
    }

    __device__ void store(const int64_t at[3], Mode mode) const {
        mode_store(mode_address(&task.cells, at), Cell::dtype(), mode);
    }
};

/* An item is a whole line. */
template <typename Cell> struct Solve {
    static constexpr int BATCH = 1;
    using Value = Line;
    ModeTask task;
    int64_t stretches;

    __device__ Line load(const int64_t at[3]) const {
        const int64_t *count = task.cells.box.count;
        return line_open(&task, at[0], at[1], (double *)task.work + at[0] + at[1] * count[0],
                         count[0] * count[1]);
    }

    __device__ void store(const int64_t *, Line line) const {
        for (int64_t stretch = 0; stretch < stretches; stretch++)
            line_reduce(&task, Cell::dtype(), &line, stretch);
        line_turn(&line);
        for (int64_t stretch = stretches - 1; stretch >= 0; stretch--)
            line_substitute(&task, Cell::dtype(), &line, stretch);
    }
};

/* One block, on the first line. */
__global__ void __launch_bounds__(BLOCK_THREADS)
    mean_kernel(const __grid_constant__ ModeTask task) {
    __shared__ LineSum sums[BLOCK_THREADS];
    int me = threadIdx.x;
    sums[me] = line_sum(&task, me, BLOCK_THREADS);
    for (int half = BLOCK_THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (me < half)
            sums[me] = {mode_added(sums[me].sum, 1, sums[me + half].sum),
                        sums[me].width + sums[me + half].width};
    }
    __syncthreads();
    Mode mean = mode_scaled(sums[0].sum, 1 / sums[0].width);
    line_subtract(&task, mean, me, BLOCK_THREADS);
    if (me == 0 && task.solve.mean)
        *(Mode *)task.solve.mean = mean;
}

template <typename Cell> pencil_status solve(Stream stream, ModeTask task) {
    const int64_t lines[3] = {task.cells.box.count[0], task.cells.box.count[1], 1};
    bool is_singular = task.solve.mean;
    if (is_singular)
        TRY(launch(mean_kernel, "mean_kernel", stream, {1}, task));
    TRY(launch_items("the tridiagonal kernel", stream, lines,
                     Solve<Cell>{task, line_stretches(&task)}));
    task.solve.mean = NULL;
    return is_singular ? launch(mean_kernel, "mean_kernel", stream, {1}, task) : PENCIL_OK;
}

template <typename Cell, ModeOp OP> pencil_status update(Stream stream, const ModeTask &task) {
    return launch_items("the kernel over modes", stream, task.cells.box.count,
                        Update<Cell, OP>{task});
}

} // namespace

int64_t cuda_mode_work_bytes(const ModeTask *given) {
    const ModeTask task = mode_task_in_order(given);
    const int64_t *count = task.cells.box.count;
    if (task.op == MODES_SOLVE)
        return count[0] * count[1] * line_stretches(&task) * sizeof(double);
    return task.op == MODES_BIN && volume(count) > 0 ? shell_work_bytes(task) : 0;
}

pencil_status cuda_visit_modes(Stream stream, const ModeTask *given) {
    const ModeTask task = mode_task_in_order(given);
    if (volume(task.cells.box.count) == 0)
        return PENCIL_OK;
    if (task.op == MODES_BIN)
        return bin_shells(stream, task);
    return with_cell_type(task.cells.dtype, [&](auto cell) {
        using Cell = decltype(cell);
        if (task.op == MODES_SOLVE)
            return solve<Cell>(stream, task);
        if (task.op == MODES_DIVIDE)
            return update<Cell, MODES_DIVIDE>(stream, task);
        return task.op == MODES_GATHER ? update<Cell, MODES_GATHER>(stream, task)
                                       : update<Cell, MODES_SUBTRACT>(stream, task);
    });
}
