/* The tasks over modes. Their loops are compiled once for each type of cell. */
#include "host/host.h"

#include "arithmetic/transforms/modes.h"

ALWAYS_INLINE void update(const ModeTask *task, ModeOp op, pencil_dtype dtype) {
    const int64_t *count = task->cells.box.count;
    for (int64_t k = 0; k < count[2]; k++)
        for (int64_t j = 0; j < count[1]; j++)
            for (int64_t i = 0; i < count[0]; i++) {
                const int64_t at[3] = {i, j, k};
                mode_store(mode_address(&task->cells, at), dtype,
                           mode_updated(task, op, dtype, at));
            }
}

ALWAYS_INLINE void bin(const ModeTask *task, pencil_dtype dtype) {
    const int64_t *count = task->cells.box.count;
    for (int64_t k = 0; k < folded_count(task, 2); k++)
        for (int64_t j = 0; j < folded_count(task, 1); j++) {
            ShellEntry row = shell_line(task, MODE_ENTRY(ShellEntry, task, 1, j),
                                        MODE_ENTRY(ShellEntry, task, 2, k));
            int64_t a = image_offset(task, 1, j), b = image_offset(task, 2, k);
            for (int64_t i = 0; i < count[0]; i++) {
                const int64_t at[3] = {i, j, k};
                Images images = images_load(mode_address(&task->cells, at), dtype, a, b);
                ShellShare share =
                    shell_share(task, row, MODE_ENTRY(ShellEntry, task, 0, i), images_fold(images));
                task->bin.energy[shell_base(task, at) + share.shell] += share.energy;
                task->bin.modes[share.shell] += share.modes;
            }
        }
}

ALWAYS_INLINE void visit(const ModeTask *task, pencil_dtype dtype) {
    if (task->op == MODES_DIVIDE)
        update(task, MODES_DIVIDE, dtype);
    else if (task->op == MODES_SUBTRACT)
        update(task, MODES_SUBTRACT, dtype);
    else if (task->op == MODES_GATHER)
        update(task, MODES_GATHER, dtype);
    else
        bin(task, dtype);
}

int64_t host_mode_work_bytes(UNUSED const ModeTask *given) {
    return 0;
}

pencil_status host_visit_modes(UNUSED Stream stream, const ModeTask *given) {
    const ModeTask task = mode_task_in_order(given);
    bool is_double = task.cells.dtype.scalar == PENCIL_F64, is_pair = task.cells.dtype.lanes == 2;
    if (is_double && is_pair)
        visit(&task, (pencil_dtype){PENCIL_F64, 2});
    else if (is_double)
        visit(&task, (pencil_dtype){PENCIL_F64, 1});
    else if (is_pair)
        visit(&task, (pencil_dtype){PENCIL_F32, 2});
    else
        visit(&task, (pencil_dtype){PENCIL_F32, 1});
    return PENCIL_OK;
}
