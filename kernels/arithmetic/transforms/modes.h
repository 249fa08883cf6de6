/* What a ModeTask does at one cell, for C and CUDA C++ alike. `at` counts from the box's start.
   `dtype` is that of the cells, given apart so that it can be a constant. */
#ifndef PENCIL_ARITHMETIC_TRANSFORMS_MODES_H
#define PENCIL_ARITHMETIC_TRANSFORMS_MODES_H

#include "arithmetic/lane.h"
#include "fourier.h"
#include "geometry/basis_kinds.h"

typedef struct {
    double re, im;
} Mode;

LANE_FUNCTION int64_t mode_offset(const int64_t stride[3], const int64_t at[3]) {
    return at[0] * stride[0] + at[1] * stride[1] + at[2] * stride[2];
}

LANE_FUNCTION char *mode_address(const Cells *cells, const int64_t at[3]) {
    return cells->data + mode_offset(cells->stride, at);
}

LANE_FUNCTION Mode mode_load(const char *address, pencil_dtype dtype) {
    const double *wide = (const double *)address;
    const float *narrow = (const float *)address;
    bool is_double = dtype.scalar == PENCIL_F64;
    Mode mode = {is_double ? wide[0] : narrow[0], 0};
    if (dtype.lanes == 2)
        mode.im = is_double ? wide[1] : narrow[1];
    return mode;
}

LANE_FUNCTION void mode_store(char *address, pencil_dtype dtype, Mode mode) {
#ifdef __CUDA_ARCH__ /* one store for both lanes, unless the caller's own memory is out of line */
    if (dtype.lanes == 2 && dtype.scalar == PENCIL_F64 && (uintptr_t)address % 16 == 0) {
        __stwb((double2 *)address, make_double2(mode.re, mode.im));
        return;
    }
    if (dtype.lanes == 2 && dtype.scalar == PENCIL_F32 && (uintptr_t)address % 8 == 0) {
        __stwb((float2 *)address, make_float2((float)mode.re, (float)mode.im));
        return;
    }
#endif
    for (int lane = 0; lane < dtype.lanes; lane++) {
        double value = lane == 0 ? mode.re : mode.im;
        if (dtype.scalar == PENCIL_F64)
            ((double *)address)[lane] = value;
        else
            ((float *)address)[lane] = (float)value;
    }
}

LANE_FUNCTION Mode mode_scaled(Mode mode, double factor) {
    Mode scaled = {mode.re * factor, mode.im * factor};
    return scaled;
}

/* a + factor * b */
LANE_FUNCTION Mode mode_added(Mode a, double factor, Mode b) {
    Mode sum = {a.re + factor * b.re, a.im + factor * b.im};
    return sum;
}

LANE_FUNCTION Mode mode_product(Mode a, Mode b) {
    Mode product = {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    return product;
}

#define MODE_ENTRY(type, task, dim, index) (((const type *)(task)->table[dim])[index])

/* The new value of a cell, by op. */

LANE_FUNCTION Mode mode_divided(const ModeTask *task, pencil_dtype dtype, const int64_t at[3]) {
    double sum =
        MODE_ENTRY(double, task, 0, at[0]) +
        (MODE_ENTRY(double, task, 1, at[1]) + MODE_ENTRY(double, task, 2, at[2]) + task->shift);
    return mode_scaled(mode_load(mode_address(&task->cells, at), dtype),
                       sum == 0 ? 0 : task->factor / sum);
}

LANE_FUNCTION Mode mode_subtracted(const ModeTask *task, pencil_dtype dtype, const int64_t at[3]) {
    Mode rest = mode_product(MODE_ENTRY(Mode, task, 1, at[1]), MODE_ENTRY(Mode, task, 2, at[2]));
    return mode_added(mode_load(mode_address(&task->cells, at), dtype), -task->factor,
                      mode_product(MODE_ENTRY(Mode, task, 0, at[0]), rest));
}

LANE_FUNCTION Mode mode_gathered(const ModeTask *task, pencil_dtype dtype, const int64_t at[3]) {
    int64_t along = task->axis == 0 ? at[0] : task->axis == 1 ? at[1] : at[2];
    const Taps *taps = &MODE_ENTRY(Taps, task, task->axis, along);
    int64_t step = task->source.stride[task->axis];
    const char *line = task->source.data + (mode_offset(task->source.stride, at) - along * step);
    /* Adding to -0 changes no number, not even the sign of a 0. */
    Mode sum = {taps->constant == 0 ? -0.0 : taps->constant, -0.0};
    for (int tap = 0; tap < 2; tap++) {
        Mode more =
            mode_added(sum, taps->weight[tap], mode_load(line + taps->index[tap] * step, dtype));
        sum = taps->weight[tap] == 0 ? sum : more;
    }
    return sum;
}

LANE_FUNCTION Mode mode_updated(const ModeTask *task, ModeOp op, pencil_dtype dtype,
                                const int64_t at[3]) {
    if (op == MODES_DIVIDE)
        return mode_divided(task, dtype, at);
    return op == MODES_GATHER ? mode_gathered(task, dtype, at) : mode_subtracted(task, dtype, at);
}

/* MODES_BIN. Finding a shell costs more than reading
   a mode, so an axis that mirrors can be folded: only its lower half is visited, and each cell
   there brings its image. */

LANE_FUNCTION int64_t folded_count(const ModeTask *task, int dim) {
    int64_t count = task->cells.box.count[dim];
    return task->bin.mirrors[dim] && count > 0 ? count / 2 + 1 : count;
}

/* The bytes from a cell to its image, or 0 if it has none. */
LANE_FUNCTION int64_t image_offset(const ModeTask *task, int dim, int64_t index) {
    return task->bin.mirrors[dim] && index > 0
               ? (task->cells.box.count[dim] - 2 * index) * task->cells.stride[dim]
               : 0;
}

/* A cell and its images along two axes, with zeros for those that it lacks. */
typedef struct {
    Mode modes[4];
    int count;
} Images;

LANE_FUNCTION Images images_load(const char *cell, pencil_dtype dtype, int64_t a, int64_t b) {
    const Mode none = {0, 0};
    Images images = {{mode_load(cell, dtype), a ? mode_load(cell + a, dtype) : none,
                      b ? mode_load(cell + b, dtype) : none,
                      a && b ? mode_load(cell + a + b, dtype) : none},
                     (a ? 2 : 1) * (b ? 2 : 1)};
    return images;
}

/* The sum of their squared magnitudes. */
typedef struct {
    double power;
    int count;
} Folded;

LANE_FUNCTION Folded images_fold(Images images) {
    Folded folded = {0, images.count};
    for (int i = 0; i < 4; i++)
        folded.power +=
            images.modes[i].re * images.modes[i].re + images.modes[i].im * images.modes[i].im;
    return folded;
}

typedef struct {
    int shell, modes;
    double energy;
} ShellShare;

/* What the cells of a line have in common, from their entries along the other two axes. */
LANE_FUNCTION ShellEntry shell_line(const ModeTask *task, ShellEntry a, ShellEntry b) {
    ShellEntry line = {a.square + b.square, task->factor * a.weight * b.weight, a.count * b.count};
    return line;
}

LANE_FUNCTION ShellShare shell_share(const ModeTask *task, ShellEntry line, ShellEntry cell,
                                     Folded folded) {
    /* The shells were counted from the same squares, but perhaps added in another order. */
    int shell = (int)shell_of(cell.square + line.square), last = (int)task->bin.shells - 1;
    ShellShare share = {shell < last ? shell : last, line.count * cell.count * folded.count,
                        line.weight * cell.weight * folded.power};
    return share;
}

/* Where the cell's spectrum begins in bin.energy. */
LANE_FUNCTION int64_t shell_base(const ModeTask *task, const int64_t at[3]) {
    return task->bin.shells *
           (mode_offset(task->bin.step, task->cells.box.start) + mode_offset(task->bin.step, at));
}

#ifdef __cplusplus
extern "C" {
#endif

/* The same task with its axes renumbered: the fastest in memory first. The functions here take such
 * a task. */
ModeTask mode_task_in_order(const ModeTask *task);

#ifdef __cplusplus
}
#endif
#endif
