/* A stretch of a batch of lines, as doubles with the lines side by side, and its load and store. */
#ifndef PENCIL_HOST_BANDED_STRETCH_H
#define PENCIL_HOST_BANDED_STRETCH_H

#include "arithmetic/banded/line.h"
#include "base/integers.h"

typedef double Real;
#include "host/vectors.h"

typedef float Floats __attribute__((vector_size(WIDTH * sizeof(float)), aligned(sizeof(float))));

/* How far lines are prefetched: those that lie side by side, and contiguous ones. Stretches are
   stored from the last to the first. */
enum { CACHE_LINE = 64, CELLS_AHEAD = 8, BYTES_AHEAD = 512 };

/* One number of each line. */
typedef double Row[HOST_LINES] __attribute__((aligned(CACHE_LINE)));

/* Some of a batch's lines that lie side by side. */
typedef struct {
    char *data;
    int first, count;
} Run;

typedef struct {
    Run runs[HOST_LINES];
    int count;
    int64_t step;
} Runs;

ALWAYS_INLINE void add_line(Runs *runs, int line, char *data, int64_t cell_bytes) {
    Run *last = runs->count > 0 ? &runs->runs[runs->count - 1] : NULL;
    if (last && data - last->data == last->count * cell_bytes)
        last->count++;
    else
        runs->runs[runs->count++] = (Run){data, line, 1};
}

ALWAYS_INLINE void move_cell(Row *restrict rows, int line, char *restrict cell, int lanes,
                             bool is_double, bool stores) {
    for (int lane = 0; lane < lanes; lane++)
        if (!stores)
            rows[lane][line] = is_double ? ((double *)cell)[lane] : ((float *)cell)[lane];
        else if (is_double)
            ((double *)cell)[lane] = rows[lane][line];
        else
            ((float *)cell)[lane] = (float)rows[lane][line];
}

/* WIDTH numbers of each of the WIDTH contiguous lines from `line` on, which are a run each. */
ALWAYS_INLINE void move_square(const Runs *runs, Row *rows, int line, int64_t offset,
                               bool is_double, bool stores) {
    Vector square[WIDTH];
    FULLY_UNROLLED for (int i = 0; i < WIDTH; i++) {
        const char *at = runs->runs[line + i].data + offset;
        __builtin_prefetch(stores ? at - BYTES_AHEAD : at + BYTES_AHEAD);
        square[i] = stores      ? *(Vector *)&rows[i][line]
                    : is_double ? *(const Vector *)at
                                : __builtin_convertvector(*(const Floats *)at, Vector);
    }
    transpose(square);
    FULLY_UNROLLED for (int i = 0; i < WIDTH; i++) {
        char *at = runs->runs[line + i].data + offset;
        if (!stores)
            *(Vector *)&rows[i][line] = square[i];
        else if (is_double)
            *(Vector *)at = square[i];
        else
            *(Floats *)at = __builtin_convertvector(square[i], Floats);
    }
}

/* Each of the `count` cells from `first` has a row for each lane. */
ALWAYS_INLINE void move_cells(const Runs *runs, Row *rows, int64_t first, int count, int lanes,
                              bool is_double, bool stores) {
    const int64_t step = runs->step, scalar_bytes = is_double ? 8 : 4, bytes = lanes * scalar_bytes,
                  numbers = (int64_t)count * lanes, ahead = CELLS_AHEAD * step;
    int run = 0;
    if (step == bytes && numbers >= WIDTH && runs->runs[runs->count - 1].first == runs->count - 1)
        for (; run + WIDTH <= runs->count; run += WIDTH)
            for (int64_t next = 0; next < numbers; next += WIDTH) {
                const int64_t number = min64(next, numbers - WIDTH); /* the last square overlaps */
                move_square(runs, rows + number, run, first * step + number * scalar_bytes,
                            is_double, stores);
            }
    for (; run < runs->count; run++) {
        const int line = runs->runs[run].first, lines = runs->runs[run].count;
        char *cell = runs->runs[run].data + first * step;
        for (int64_t k = 0; k < count; k++, cell += step) {
            if (lines <= 2) {
                for (int i = 0; i < lines; i++)
                    move_cell(rows + k * lanes, line + i, cell + i * bytes, lanes, is_double,
                              stores);
                continue;
            }
            for (int64_t byte = 0; byte < lines * bytes; byte += CACHE_LINE)
                __builtin_prefetch(cell + ahead + byte);
            for (int i = 0; i < lines; i++)
                move_cell(rows + k * lanes, line + i, cell + i * bytes, lanes, is_double, stores);
        }
    }
}

ALWAYS_INLINE void move_stretch(const BandedTask *task, const Runs *runs, Row *rows,
                                int64_t stretch, bool stores) {
    const SystemShape shape = task->system.shape;
    const int64_t first = stretch * stretch_length(shape);
    const int count = stretch_cells(shape, task, stretch);
    if (task->dtype.scalar == PENCIL_F64 && shape.lanes == 2)
        move_cells(runs, rows, first, count, 2, true, stores);
    else if (task->dtype.scalar == PENCIL_F64)
        move_cells(runs, rows, first, count, 1, true, stores);
    else if (shape.lanes == 2)
        move_cells(runs, rows, first, count, 2, false, stores);
    else
        move_cells(runs, rows, first, count, 1, false, stores);
}

static void load_stretch(const BandedTask *task, const Runs *runs, Row *rows, int64_t stretch) {
    move_stretch(task, runs, rows, stretch, false);
}

static void store_stretch(const BandedTask *task, const Runs *runs, Row *rows, int64_t stretch) {
    move_stretch(task, runs, rows, stretch, true);
}

#endif
