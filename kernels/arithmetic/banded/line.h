/* The steps of a solve on one line, for either kind of system. A device opens the line, and then

       goes up:    for each stretch line_mark(), and for each of its cells line_climb()
       turns:      line_turn(); or if it is cut, line_give_ends(), line_join() and
   line_take_starts() goes down:  for each stretch line_resume(), line_eliminate() up it and
   line_substitute() down */
#ifndef PENCIL_ARITHMETIC_BANDED_LINE_H
#define PENCIL_ARITHMETIC_BANDED_LINE_H

#include "factors.h"
#include "ladder.h"

/* Expands X(reach, is_periodic, lanes) for every shape. */
#define FOR_EACH_SYSTEM_SHAPE(X)                                                                   \
    X(0, false, 1) X(0, false, 2) X(1, false, 1) X(1, true, 1) X(2, false, 1) X(2, true, 1)

LANE_FUNCTION bool shape_is(SystemShape shape, int reach, bool is_periodic, int lanes) {
    return shape.reach == reach && shape.is_periodic == is_periodic && shape.lanes == lanes;
}

SIZE_FUNCTION bool is_ladder(SystemShape shape) {
    return shape.reach == 0;
}

SIZE_FUNCTION int carried_count(SystemShape shape) {
    return is_ladder(shape) ? ladder_carried(shape) : factors_waiting(shape);
}

SIZE_FUNCTION int sum_count(SystemShape shape) {
    return is_ladder(shape) ? ladder_sums(shape) : factors_window(shape);
}

SIZE_FUNCTION int start_count(SystemShape shape) {
    return is_ladder(shape) ? LANE_STARTS * shape.lanes
                            : factors_waiting(shape) + factors_known(shape);
}

/* Longer stretches need fewer marks, and are longer runs of memory where lines are contiguous. But
   only with three bands is a GPU left the registers and the shared memory for them. */
enum { SHORT_STRETCH = 16, LONG_STRETCH = 32 };

SIZE_FUNCTION int stretch_length(SystemShape shape) {
    return shape.reach == 1 ? (int)LONG_STRETCH : (int)SHORT_STRETCH;
}

LANE_FUNCTION int64_t stretch_count(SystemShape shape, int64_t cells) {
    return (cells + stretch_length(shape) - 1) / stretch_length(shape);
}

LANE_FUNCTION int stretch_cells(SystemShape shape, const BandedTask *task, int64_t stretch) {
    int64_t left = task->count[2] - stretch * stretch_length(shape);
    return left < stretch_length(shape) ? (int)left : stretch_length(shape);
}

LANE_FUNCTION int64_t line_count(const BandedTask *task) {
    return task->count[0] * task->count[1] * (task->dtype.lanes / task->system.shape.lanes);
}

/* Lines are numbered with their lanes fastest. */
typedef struct {
    int64_t lane, i, j;
} LinePlace;

LANE_FUNCTION LinePlace line_place(const BandedTask *task, int64_t number) {
    int lanes = task->dtype.lanes / task->system.shape.lanes;
    LinePlace place = {number % lanes, number / lanes % task->count[0],
                       number / lanes / task->count[0]};
    return place;
}

LANE_FUNCTION int64_t line_offset(const LineArray *array, LinePlace place, int64_t scalar_bytes) {
    return place.lane * scalar_bytes + place.i * array->stride[0] + place.j * array->stride[1];
}

LANE_FUNCTION Numbers line_numbers(const LineArray *array, LinePlace place) {
    Numbers numbers = {(double *)(array->data + line_offset(array, place, sizeof(double))),
                       array->stride[2] / (int64_t)sizeof(double)};
    return numbers;
}

LANE_FUNCTION double line_square(SystemShape shape, const BandedSystem *system, LinePlace place) {
    return is_ladder(shape)
               ? system->squares[0][place.i] + system->squares[1][place.j] + system->shift
               : 0;
}

LANE_FUNCTION void line_rewind(SystemShape shape, const BandedTask *task, LineState *line) {
    FOR_EACH(i, carried_count(shape)) {
        line->carried[i] = 0;
    }
    if (is_ladder(shape))
        line->carried[LINK] = ladder_first_link(&task->system, task->count[2]);
}

LANE_FUNCTION LineState line_open(SystemShape shape, const BandedTask *task, LinePlace place) {
    LineState line = {{0}, {0}, {0}, line_square(shape, &task->system, place)};
    line_rewind(shape, task, &line);
    return line;
}

/* Among a line's marks. The first stretch has none. */
LANE_FUNCTION Numbers mark_of(SystemShape shape, Numbers marks, int64_t stretch) {
    return numbers_from(marks, (stretch > 0 ? stretch - 1 : 0) * carried_count(shape));
}

LANE_FUNCTION void line_mark(SystemShape shape, const LineState *line, Numbers marks,
                             int64_t stretch) {
    if (stretch == 0)
        return;
    FOR_EACH(i, carried_count(shape)) {
        *number_at(mark_of(shape, marks, stretch), i) = line->carried[i];
    }
}

/* Where a cell's row lies in its page; the stretch's own comes after the last. */
SIZE_FUNCTION int64_t row_in_page(SystemShape shape, int64_t cell) {
    return cell * (is_ladder(shape) ? (int64_t)LADDER_ROW : factors_cell_row(shape));
}

/* A whole number of pairs. */
SIZE_FUNCTION int64_t page_numbers(SystemShape shape) {
    return row_in_page(shape, stretch_length(shape)) + (factors_stretch_row(shape) + 1) / 2 * 2;
}

/* Where the row of any cell of a piece lies in the pages. */
LANE_FUNCTION int64_t row_in_pages(SystemShape shape, int64_t k) {
    return k / stretch_length(shape) * page_numbers(shape) +
           row_in_page(shape, k % stretch_length(shape));
}

LANE_FUNCTION void line_climb(SystemShape shape, const BandedTask *task, bool is_cut,
                              LineState *line, const double *row, const LineCell *cell) {
    if (is_ladder(shape))
        ladder_climb(shape, &task->system, line, row, cell);
    else
        factors_climb(shape, row, is_cut, line, cell->lane[0]);
}

LANE_FUNCTION void line_give_ends(SystemShape shape, const LineState *line, Numbers ends) {
    FOR_EACH(i, carried_count(shape)) {
        *number_at(ends, i) = line->carried[i];
    }
    FOR_EACH(i, sum_count(shape)) {
        *number_at(ends, carried_count(shape) + i) = line->sums[i];
    }
}

LANE_FUNCTION void line_join(SystemShape shape, const BandedSystem *system, double square,
                             int pieces, Numbers ends, Numbers starts) {
    if (is_ladder(shape))
        ladder_join(shape, system, square, pieces, ends, starts);
    else
        factors_join(shape, system, pieces, ends, starts);
}

LANE_FUNCTION void line_take_starts(SystemShape shape, LineState *line, Numbers starts) {
    FOR_EACH(i, start_count(shape)) {
        line->starts[i] = *number_at(starts, i);
    }
}

LANE_FUNCTION void line_turn(SystemShape shape, const BandedTask *task, LineState *line) {
    double numbers[MOST_CARRIED + MOST_SUMS];
    Numbers ends = {numbers, 1}, starts = {line->starts, 1};
    line_give_ends(shape, line, ends);
    line_join(shape, &task->system, line->square, 1, ends, starts);
}

LANE_FUNCTION void line_resume(SystemShape shape, const BandedTask *task, LineState *line,
                               int64_t stretch, const double *page, Numbers mark) {
    const int carried = carried_count(shape);
    if (stretch == 0) {
        line_rewind(shape, task, line);
    } else {
        FOR_EACH(i, carried) {
            line->carried[i] = *number_at(mark, i);
        }
    }
    if (is_ladder(shape))
        ladder_resume(shape, line);
    else if (task->pieces > 1)
        add_product(line->carried, carried, page + row_in_page(shape, stretch_length(shape)),
                    carried, line->starts);
}

LANE_FUNCTION void line_eliminate(SystemShape shape, const BandedTask *task, LineState *line,
                                  const double *row, LineCell *cell) {
    if (is_ladder(shape))
        ladder_eliminate(shape, &task->system, line, row, cell);
    else
        cell->lane[0] = factors_eliminate(shape, row, line->carried, cell->lane[0]);
}

LANE_FUNCTION void line_substitute(SystemShape shape, LineState *line, const double *row,
                                   LineCell *cell) {
    if (is_ladder(shape))
        ladder_substitute(shape, line, cell);
    else
        cell->lane[0] =
            factors_substitute(shape, row, line->starts + factors_waiting(shape), cell->lane[0]);
}

/* The host takes so many lines at once, and keeps the marks of no more if they are whole. */
enum { HOST_LINES = 64 };

#endif
