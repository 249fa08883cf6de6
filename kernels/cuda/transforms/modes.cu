/* The tasks over modes, but for the shells. */
#include "arithmetic/transforms/modes.h"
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

template <typename Cell, ModeOp OP> pencil_status update(Stream stream, const ModeTask &task) {
    return launch_items("the kernel over modes", stream, task.cells.box.count,
                        Update<Cell, OP>{task});
}

} // namespace

int64_t cuda_mode_work_bytes(const ModeTask *given) {
    const ModeTask task = mode_task_in_order(given);
    const int64_t *count = task.cells.box.count;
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
        if (task.op == MODES_DIVIDE)
            return update<Cell, MODES_DIVIDE>(stream, task);
        return task.op == MODES_GATHER ? update<Cell, MODES_GATHER>(stream, task)
                                       : update<Cell, MODES_SUBTRACT>(stream, task);
    });
}
