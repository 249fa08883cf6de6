/* The tasks over modes. Their loops are compiled once for each type of cell. */
#include "host/host.h"

#include "arithmetic/transforms/lines.h"

/* Lines that are solved side by side: memory is then read in runs, and their divisions overlap. */
enum { LINES_AT_ONCE = 64 };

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

static int64_t lines_at_once(const ModeTask *task) {
    return min64(LINES_AT_ONCE, task->cells.box.count[0] * task->cells.box.count[1]);
}

ALWAYS_INLINE void solve(const ModeTask *task, pencil_dtype dtype) {
    const int64_t *count = task->cells.box.count;
    int64_t total = count[0] * count[1], most = lines_at_once(task);
    int64_t stretches = line_stretches(task);
    for (int64_t first = 0; first < total; first += most) {
        Line lines[LINES_AT_ONCE];
        int64_t taken = min64(most, total - first);
        for (int64_t i = 0; i < taken; i++)
            lines[i] = line_open(task, (first + i) % count[0], (first + i) / count[0],
                                 (double *)task->work + i, most);
        for (int64_t stretch = 0; stretch < stretches; stretch++)
            for (int64_t i = 0; i < taken; i++)
                line_reduce(task, dtype, &lines[i], stretch);
        for (int64_t i = 0; i < taken; i++)
            line_turn(&lines[i]);
        for (int64_t stretch = stretches - 1; stretch >= 0; stretch--)
            for (int64_t i = 0; i < taken; i++)
                line_substitute(task, dtype, &lines[i], stretch);
    }
}

static Mode remove_mean(const ModeTask *task) {
    LineSum total = line_sum(task, 0, 1);
    Mode mean = mode_scaled(total.sum, 1 / total.width);
    line_subtract(task, mean, 0, 1);
    return mean;
}

ALWAYS_INLINE void visit(const ModeTask *task, pencil_dtype dtype) {
    if (task->op == MODES_DIVIDE)
        update(task, MODES_DIVIDE, dtype);
    else if (task->op == MODES_SUBTRACT)
        update(task, MODES_SUBTRACT, dtype);
    else if (task->op == MODES_GATHER)
        update(task, MODES_GATHER, dtype);
    else if (task->op == MODES_BIN)
        bin(task, dtype);
    else
        solve(task, dtype);
}

int64_t host_mode_work_bytes(const ModeTask *given) {
    const ModeTask task = mode_task_in_order(given);
    return task.op == MODES_SOLVE
               ? lines_at_once(&task) * line_stretches(&task) * (int64_t)sizeof(double)
               : 0;
}

pencil_status host_visit_modes(UNUSED Stream stream, const ModeTask *given) {
    const ModeTask task = mode_task_in_order(given);
    bool is_double = task.cells.dtype.scalar == PENCIL_F64, is_pair = task.cells.dtype.lanes == 2;
    if (task.solve.mean)
        *(Mode *)task.solve.mean = remove_mean(&task);
    if (is_double && is_pair)
        visit(&task, (pencil_dtype){PENCIL_F64, 2});
    else if (is_double)
        visit(&task, (pencil_dtype){PENCIL_F64, 1});
    else if (is_pair)
        visit(&task, (pencil_dtype){PENCIL_F32, 2});
    else
        visit(&task, (pencil_dtype){PENCIL_F32, 1});
    if (task.solve.mean)
        remove_mean(&task);
    return PENCIL_OK;
}
