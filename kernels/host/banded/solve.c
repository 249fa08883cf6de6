/* Banded solves. Lines are taken side by side, so that memory is read in runs and their chains of
   arithmetic overlap. The loops are compiled once for each shape and type. */
#include "arithmetic/banded/line.h"
#include "base/integers.h"
#include "host/host.h"

/* Lines that lie end to end may all fall in one set of the cache, which then holds no more. */
enum { CONTIGUOUS_LINES = 8 };

typedef struct {
    int count;
    Numbers marks; /* of the first line; the others' follow it */
    LinePlace places[HOST_LINES];
    const char *from[HOST_LINES];
    char *to[HOST_LINES];
    LineState lines[HOST_LINES];
} Batch;

ALWAYS_INLINE Numbers marks_of(const Batch *batch, int line) {
    return (Numbers){batch->marks.first + line, batch->marks.step};
}

ALWAYS_INLINE void load(SystemShape shape, bool is_double, const char *address, LineCell *cell) {
    for (int lane = 0; lane < shape.lanes; lane++)
        cell->lane[lane] =
            is_double ? ((const double *)address)[lane] : ((const float *)address)[lane];
}

ALWAYS_INLINE void store(SystemShape shape, bool is_double, char *address, const LineCell *cell) {
    for (int lane = 0; lane < shape.lanes; lane++)
        if (is_double)
            ((double *)address)[lane] = cell->lane[lane];
        else
            ((float *)address)[lane] = (float)cell->lane[lane];
}

ALWAYS_INLINE void go_up(SystemShape shape, bool is_double, const BandedTask *task, Batch *batch) {
    for (int64_t k = 0; k < task->count[2]; k++) {
        const double *row = task->system.pages + row_in_pages(shape, k);
        for (int i = 0; k % stretch_length(shape) == 0 && i < batch->count; i++)
            line_mark(shape, &batch->lines[i], marks_of(batch, i), k / stretch_length(shape));
        for (int i = 0; i < batch->count; i++) {
            LineCell cell;
            load(shape, is_double, batch->from[i] + k * task->from.stride[2], &cell);
            line_climb(shape, task, task->pieces > 1, &batch->lines[i], row, &cell);
        }
    }
}

ALWAYS_INLINE void go_down(SystemShape shape, bool is_double, const BandedTask *task, Batch *batch,
                           int64_t stretch) {
    LineCell cells[LONG_STRETCH][HOST_LINES];
    int64_t first = stretch * stretch_length(shape),
            end = first + stretch_cells(shape, task, stretch);
    const double *page = task->system.pages + stretch * page_numbers(shape);
    for (int i = 0; i < batch->count; i++)
        line_resume(shape, task, &batch->lines[i], stretch, page,
                    mark_of(shape, marks_of(batch, i), stretch));
    for (int64_t k = first; k < end; k++)
        for (int i = 0; i < batch->count; i++) {
            LineCell *cell = &cells[k - first][i];
            load(shape, is_double, batch->from[i] + k * task->from.stride[2], cell);
            line_eliminate(shape, task, &batch->lines[i], page + row_in_page(shape, k - first),
                           cell);
        }
    for (int64_t k = end - 1; k >= first; k--)
        for (int i = 0; i < batch->count; i++) {
            LineCell cell = cells[k - first][i];
            line_substitute(shape, &batch->lines[i], page + row_in_page(shape, k - first), &cell);
            store(shape, is_double, batch->to[i] + k * task->to.stride[2], &cell);
        }
}

ALWAYS_INLINE void sweep(SystemShape shape, bool is_double, const BandedTask *task, Batch *batch) {
    if (task->phase != BANDED_DOWN)
        go_up(shape, is_double, task, batch);
    for (int i = 0; i < batch->count; i++)
        if (task->phase == BANDED_UP)
            line_give_ends(shape, &batch->lines[i], line_numbers(&task->ends, batch->places[i]));
        else if (task->phase == BANDED_DOWN)
            line_take_starts(shape, &batch->lines[i],
                             line_numbers(&task->starts, batch->places[i]));
        else
            line_turn(shape, task, &batch->lines[i]);
    if (task->phase != BANDED_UP)
        for (int64_t stretch = stretch_count(shape, task->count[2]) - 1; stretch >= 0; stretch--)
            go_down(shape, is_double, task, batch, stretch);
}

static void open_batch(const BandedTask *task, int64_t first, Batch *batch) {
    SystemShape shape = task->system.shape;
    int64_t scalar_bytes = task->dtype.scalar == PENCIL_F64 ? sizeof(double) : sizeof(float);
    int64_t marks = (stretch_count(shape, task->count[2]) - 1) * carried_count(shape);
    if (marks > 0)
        batch->marks =
            (Numbers){task->marks + (task->pieces > 1 ? first * marks : 0), batch->count};
    for (int i = 0; i < batch->count; i++) {
        LinePlace place = batch->places[i] = line_place(task, first + i);
        batch->lines[i] = line_open(shape, task, place);
        if (task->count[2] == 0)
            continue;
        batch->from[i] = task->from.data + line_offset(&task->from, place, scalar_bytes);
        batch->to[i] = task->to.data + line_offset(&task->to, place, scalar_bytes);
    }
}

ALWAYS_INLINE void solve(SystemShape shape, const BandedTask *task) {
    int64_t lines = line_count(task);
    if (task->phase == BANDED_JOIN) {
        for (int64_t line = 0; line < lines; line++) {
            LinePlace place = line_place(task, line);
            line_join(shape, &task->system, line_square(shape, &task->system, place), task->pieces,
                      line_numbers(&task->ends, place), line_numbers(&task->starts, place));
        }
        return;
    }
    int64_t most = task->from.stride[2] < task->from.stride[0] ? (int)CONTIGUOUS_LINES : HOST_LINES;
    double no_marks[HOST_LINES];
    Batch batch = {.marks.first = no_marks};
    for (int64_t first = 0; first < lines; first += most) {
        batch.count = (int)min64(most, lines - first);
        open_batch(task, first, &batch);
        if (task->dtype.scalar == PENCIL_F64)
            sweep(shape, true, task, &batch);
        else
            sweep(shape, false, task, &batch);
    }
}

pencil_status host_solve_lines(UNUSED Stream stream, const BandedTask *given) {
    const BandedTask task = *given; /* which no store can then be feared to change */
#define SOLVE(reach, is_periodic, lanes)                                                           \
    if (shape_is(task.system.shape, reach, is_periodic, lanes))                                    \
        solve((SystemShape){reach, is_periodic, lanes}, &task);
    FOR_EACH_SYSTEM_SHAPE(SOLVE)
    return PENCIL_OK;
}
