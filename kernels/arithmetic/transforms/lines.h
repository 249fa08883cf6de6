/* MODES_SOLVE, for C and CUDA C++ alike. Along each line, with widths w, conductances g, and s the
   sum of the line's entries in the other two tables, the cells f become the u of

       g[k] (u[k+1] - u[k]) - g[k-1] (u[k] - u[k-1]) - s w[k] u[k] = factor w[k] f[k],

   where u is 0 beyond the ends. This is Thomas's elimination, in a form with no subtraction, which
   stays accurate for the longest waves. The pivot is g[k] + e[k], where e[k] = s w[k] + leak[k],
   and the leak is what the cells below conduct: leak[k+1] = g[k] e[k] / (g[k] + e[k]). So the last
   pivot is exactly 0 if the line is singular, and its last value is then taken as 0.

   The way up needs the pivots again. Storing them would add a quarter to the traffic, so only the
   leak at the start of each stretch of cells is stored, and they are worked out anew from that. */
#ifndef PENCIL_ARITHMETIC_TRANSFORMS_LINES_H
#define PENCIL_ARITHMETIC_TRANSFORMS_LINES_H

#include "modes.h"

enum { STRETCH_CELLS = 8 };

#ifdef __CUDA_ARCH__
#define OVER_STRETCH _Pragma("unroll")
#else
#define OVER_STRETCH
#endif

typedef struct {
    char *data;
    double *leaks; /* one for each stretch, `leak_step` apart */
    int64_t leak_step;
    double square, leak;
    Mode carried; /* from one stretch to the next */
} Line;

static inline int64_t line_stretches(const ModeTask *task) {
    return ceil_div(task->cells.box.count[2], STRETCH_CELLS);
}

LANE_FUNCTION Line line_open(const ModeTask *task, int64_t i, int64_t j, double *leaks,
                             int64_t leak_step) {
    const int64_t at[3] = {i, j, 0};
    Line line = {mode_address(&task->cells, at),
                 NULL,
                 leak_step,
                 MODE_ENTRY(double, task, 0, i) + MODE_ENTRY(double, task, 1, j),
                 task->solve.low_wall,
                 {0, 0}};
    line.leaks = leaks;
    return line;
}

/* Moves the leak on by one cell, and returns 1 / the pivot. */
LANE_FUNCTION double line_eliminate(Line *line, CellEntry cell) {
    double excess = line->square * cell.width + line->leak, pivot = cell.conductance + excess;
    double inverse = pivot == 0 ? 0 : 1 / pivot;
    line->leak = cell.conductance * inverse * excess;
    return inverse;
}

/* Loads a stretch all at once, so that a GPU waits for memory once. Returns its cells. */
LANE_FUNCTION int line_load(const ModeTask *task, pencil_dtype dtype, const Line *line,
                            int64_t first, Mode values[STRETCH_CELLS]) {
    int64_t left = task->cells.box.count[2] - first;
    int cells = (int)(left < STRETCH_CELLS ? left : (int64_t)STRETCH_CELLS);
    OVER_STRETCH
    for (int k = 0; k < STRETCH_CELLS; k++)
        values[k] =
            mode_load(line->data + (first + (k < cells ? k : 0)) * task->cells.stride[2], dtype);
    return cells;
}

/* For each stretch from the first to the last, then line_turn(), then line_substitute() back. */
LANE_FUNCTION void line_reduce(const ModeTask *task, pencil_dtype dtype, Line *line,
                               int64_t stretch) {
    int64_t first = stretch * STRETCH_CELLS;
    Mode values[STRETCH_CELLS];
    int cells = line_load(task, dtype, line, first, values);
    line->leaks[stretch * line->leak_step] = line->leak;
    OVER_STRETCH
    for (int k = 0; k < STRETCH_CELLS; k++) {
        if (k >= cells)
            break;
        CellEntry cell = MODE_ENTRY(CellEntry, task, 2, first + k);
        Mode value = mode_scaled(mode_added(line->carried, -task->factor * cell.width, values[k]),
                                 line_eliminate(line, cell));
        mode_store(line->data + (first + k) * task->cells.stride[2], dtype, value);
        line->carried = mode_scaled(value, cell.conductance);
    }
}

LANE_FUNCTION void line_turn(Line *line) {
    line->carried.re = line->carried.im = 0;
}

LANE_FUNCTION void line_substitute(const ModeTask *task, pencil_dtype dtype, Line *line,
                                   int64_t stretch) {
    int64_t first = stretch * STRETCH_CELLS;
    Mode values[STRETCH_CELLS];
    double ratios[STRETCH_CELLS];
    line->leak = line->leaks[stretch * line->leak_step];
    int cells = line_load(task, dtype, line, first, values);
    OVER_STRETCH
    for (int k = 0; k < STRETCH_CELLS; k++) {
        CellEntry cell = MODE_ENTRY(CellEntry, task, 2, first + (k < cells ? k : 0));
        ratios[k] = cell.conductance * line_eliminate(line, cell);
    }
    OVER_STRETCH
    for (int k = STRETCH_CELLS - 1; k >= 0; k--) {
        if (k >= cells)
            continue;
        line->carried = mode_added(values[k], ratios[k], line->carried);
        mode_store(line->data + (first + k) * task->cells.stride[2], dtype, line->carried);
    }
}

/* The singular line has its mean taken off before it is solved, and after. These two take every
   `step`th cell from `first` on, so that threads can share the work. */
typedef struct {
    Mode sum;
    double width;
} LineSum;

LANE_FUNCTION LineSum line_sum(const ModeTask *task, int first, int step) {
    LineSum total = {{0, 0}, 0};
    for (int64_t k = first; k < task->cells.box.count[2]; k += step) {
        double width = MODE_ENTRY(CellEntry, task, 2, k).width;
        Mode value = mode_load(task->cells.data + k * task->cells.stride[2], task->cells.dtype);
        total.sum = mode_added(total.sum, width, value);
        total.width += width;
    }
    return total;
}

LANE_FUNCTION void line_subtract(const ModeTask *task, Mode mean, int first, int step) {
    for (int64_t k = first; k < task->cells.box.count[2]; k += step) {
        char *address = task->cells.data + k * task->cells.stride[2];
        mode_store(address, task->cells.dtype,
                   mode_added(mode_load(address, task->cells.dtype), -1, mean));
    }
}

#endif
