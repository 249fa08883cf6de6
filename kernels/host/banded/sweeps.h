/* The sweeps of a banded solve, on a batch of lines at a time. Each number of a line's state lies
   in a row with the same number of the other lines, so the compiler turns each loop over the lines
   into vector instructions. The loops are compiled once for each shape. */
#ifndef PENCIL_HOST_BANDED_SWEEPS_H
#define PENCIL_HOST_BANDED_SWEEPS_H

#include "base/integers.h"
#include "solve.h"
#include "stretch.h"

typedef struct {
    Row carried[MOST_CARRIED], sums[MOST_SUMS], starts[MOST_STARTS], square;
    Row cells[LONG_STRETCH], ratios[SHORT_STRETCH]; /* only ladders have ratios, or two lanes */
    int count;
    Numbers marks; /* of the first line; the others' follow it */
    LinePlace places[HOST_LINES];
    Runs from, to;
} Batch;

_Static_assert(2 * SHORT_STRETCH <= LONG_STRETCH, "two lanes of a ladder fit in a batch's cells");

/* The compiler drops what a step does not read from these, and what it leaves as it was. */
ALWAYS_INLINE LineState get_line(SystemShape shape, const Batch *batch, int line) {
    LineState state = {.square = batch->square[line]};
    FOR_EACH(i, carried_count(shape)) {
        state.carried[i] = batch->carried[i][line];
    }
    FOR_EACH(i, sum_count(shape)) {
        state.sums[i] = batch->sums[i][line];
    }
    FOR_EACH(i, start_count(shape)) {
        state.starts[i] = batch->starts[i][line];
    }
    return state;
}

ALWAYS_INLINE void put_line(SystemShape shape, Batch *batch, int line, const LineState *state) {
    FOR_EACH(i, carried_count(shape)) {
        batch->carried[i][line] = state->carried[i];
    }
    FOR_EACH(i, sum_count(shape)) {
        batch->sums[i][line] = state->sums[i];
    }
    FOR_EACH(i, start_count(shape)) {
        batch->starts[i][line] = state->starts[i];
    }
}

typedef enum { CLIMB, CLIMB_PIECE, ELIMINATE, SUBSTITUTE } CellStep;

/* On the cell k of the stretch, in all lines. */
ALWAYS_INLINE void step_cells(SystemShape shape, const BandedTask *task, Batch *batch,
                              const double *page, int k, CellStep step) {
    enum { LONGEST_ROW = 4 * MOST_CARRIED + MOST_KNOWN + MOST_WINDOW };
    double row[LONGEST_ROW]; /* a copy, which no store can be feared to change */
    FOR_EACH(i, row_in_page(shape, 1)) {
        row[i] = page[row_in_page(shape, k) + i];
    }
    for (int line = 0, count = batch->count; line < count; line++) {
        LineState state = get_line(shape, batch, line);
        LineCell cell = {.ratio = is_ladder(shape) ? batch->ratios[k][line] : 0};
        FOR_EACH(lane, shape.lanes) {
            cell.lane[lane] = batch->cells[k * shape.lanes + lane][line];
        }
        if (step == ELIMINATE)
            line_eliminate(shape, task, &state, row, &cell);
        else if (step == SUBSTITUTE)
            line_substitute(shape, &state, row, &cell);
        else
            line_climb(shape, task, step == CLIMB_PIECE, &state, row, &cell);
        put_line(shape, batch, line, &state);
        FOR_EACH(lane, shape.lanes) {
            batch->cells[k * shape.lanes + lane][line] = cell.lane[lane];
        }
        if (is_ladder(shape))
            batch->ratios[k][line] = cell.ratio;
    }
}

ALWAYS_INLINE Numbers marks_of(const Batch *batch, int line) {
    return (Numbers){batch->marks.first + line, batch->marks.step};
}

ALWAYS_INLINE void go_up(SystemShape shape, const BandedTask *task, Batch *batch, int64_t stretch) {
    const double *page = task->system.pages + stretch * page_numbers(shape);
    for (int line = 0; line < batch->count; line++) {
        const LineState state = get_line(shape, batch, line);
        line_mark(shape, &state, marks_of(batch, line), stretch);
    }
    load_stretch(task, &batch->from, batch->cells, stretch);
    for (int k = 0; k < stretch_cells(shape, task, stretch); k++)
        if (task->pieces > 1 && !is_ladder(shape))
            step_cells(shape, task, batch, page, k, CLIMB_PIECE);
        else
            step_cells(shape, task, batch, page, k, CLIMB);
}

ALWAYS_INLINE void turn(SystemShape shape, const BandedTask *task, Batch *batch, int line) {
    LineState state = get_line(shape, batch, line);
    if (task->phase == BANDED_UP)
        line_give_ends(shape, &state, line_numbers(&task->ends, batch->places[line]));
    else if (task->phase == BANDED_DOWN)
        line_take_starts(shape, &state, line_numbers(&task->starts, batch->places[line]));
    else
        line_turn(shape, task, &state);
    put_line(shape, batch, line, &state);
}

ALWAYS_INLINE void go_down(SystemShape shape, const BandedTask *task, Batch *batch,
                           int64_t stretch) {
    const double *page = task->system.pages + stretch * page_numbers(shape);
    const int cells = stretch_cells(shape, task, stretch);
    for (int line = 0; line < batch->count; line++) {
        LineState state = get_line(shape, batch, line);
        line_resume(shape, task, &state, stretch, page,
                    mark_of(shape, marks_of(batch, line), stretch));
        put_line(shape, batch, line, &state);
    }
    load_stretch(task, &batch->from, batch->cells, stretch);
    for (int k = 0; k < cells; k++)
        step_cells(shape, task, batch, page, k, ELIMINATE);
    for (int k = cells - 1; k >= 0; k--)
        step_cells(shape, task, batch, page, k, SUBSTITUTE);
    store_stretch(task, &batch->to, batch->cells, stretch);
}

ALWAYS_INLINE void open_batch(SystemShape shape, const BandedTask *task, int64_t first,
                              Batch *batch) {
    int64_t scalar_bytes = task->dtype.scalar == PENCIL_F64 ? sizeof(double) : sizeof(float);
    int64_t marks = (stretch_count(shape, task->count[2]) - 1) * carried_count(shape);
    if (marks > 0)
        batch->marks =
            (Numbers){task->marks + (task->pieces > 1 ? first * marks : 0), batch->count};
    batch->from.count = batch->to.count = 0;
    for (int line = 0; line < batch->count; line++) {
        const LinePlace place = batch->places[line] = line_place(task, first + line);
        const LineState state = line_open(shape, task, place);
        put_line(shape, batch, line, &state);
        batch->square[line] = state.square;
        if (task->count[2] == 0)
            continue;
        add_line(&batch->from, line,
                 task->from.data + line_offset(&task->from, place, scalar_bytes),
                 shape.lanes * scalar_bytes);
        add_line(&batch->to, line, task->to.data + line_offset(&task->to, place, scalar_bytes),
                 shape.lanes * scalar_bytes);
    }
}

ALWAYS_INLINE void sweep(SystemShape shape, const BandedTask *task, Batch *batch) {
    const int64_t lines = line_count(task), stretches = stretch_count(shape, task->count[2]);
    for (int64_t first = 0; first < lines; first += HOST_LINES) {
        batch->count = (int)min64(HOST_LINES, lines - first);
        open_batch(shape, task, first, batch);
        for (int64_t stretch = 0; task->phase != BANDED_DOWN && stretch < stretches; stretch++)
            go_up(shape, task, batch, stretch);
        for (int line = 0; line < batch->count; line++)
            turn(shape, task, batch, line);
        for (int64_t stretch = stretches - 1; task->phase != BANDED_UP && stretch >= 0; stretch--)
            go_down(shape, task, batch, stretch);
    }
}

static void sweep_lines(const BandedTask *given) {
    const BandedTask task = *given; /* which no store can then be feared to change */
    double no_marks[HOST_LINES];
    Batch batch = {
        .marks.first = no_marks, .from.step = task.from.stride[2], .to.step = task.to.stride[2]};
#define SWEEP(reach, is_periodic, lanes)                                                           \
    if (shape_is(task.system.shape, reach, is_periodic, lanes))                                    \
        sweep((SystemShape){reach, is_periodic, lanes}, &task, &batch);
    FOR_EACH_SYSTEM_SHAPE(SWEEP)
}

#endif
