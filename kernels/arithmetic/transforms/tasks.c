#include "arithmetic/box_copy.h"
#include "modes.h"

int64_t mode_entry_bytes(const ModeTask *task, int dim) {
    switch (task->op) {
    case MODES_SUBTRACT:
        return sizeof(Mode);
    case MODES_BIN:
        return sizeof(ShellEntry);
    case MODES_GATHER:
        return dim == task->axis ? sizeof(Taps) : 0;
    default:
        return sizeof(double);
    }
}

ModeTask mode_task_in_order(const ModeTask *task) {
    int order[3];
    axes_by_stride(task->cells.box.count, task->cells.stride, order);
    ModeTask ordered = *task;
    for (int i = 0; i < 3; i++) {
        int dim = order[i];
        ordered.cells.box.start[i] = task->cells.box.start[dim];
        ordered.cells.box.count[i] = task->cells.box.count[dim];
        ordered.cells.stride[i] = task->cells.stride[dim];
        ordered.table[i] = task->table[dim];
        ordered.bin.step[i] = task->bin.step[dim];
        ordered.bin.peak[i] = task->bin.peak[dim];
        ordered.bin.mirrors[i] = task->bin.mirrors[dim];
        ordered.source.stride[i] = task->source.stride[dim];
        if (dim == task->axis)
            ordered.axis = i;
    }
    return ordered;
}
