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

LANE_FUNCTION bool is_ladder(SystemShape shape) {
    return shape.reach == 0;
}

LANE_FUNCTION int carried_count(SystemShape shape) {
    return is_ladder(shape) ? ladder_carried(shape) : factors_waiting(shape);
}

LANE_FUNCTION int sum_count(SystemShape shape) {
    return is_ladder(shape) ? ladder_sums(shape) : factors_window(shape);
}

LANE_FUNCTION int start_count(SystemShape shape) {
    return is_ladder(shape) ? LANE_STARTS * shape.lanes
                            : factors_waiting(shape) + factors_known(shape);
}

LANE_FUNCTION int64_t stretch_count(int64_t cells) {
    return (cells + STRETCH_CELLS - 1) / STRETCH_CELLS;
}

LANE_FUNCTION int stretch_cells(const BandedTask *task, int64_t stretch) {
    int64_t left = task->count[2] - stretch * STRETCH_CELLS;
    return left < STRETCH_CELLS ? (int)left : (int)STRETCH_CELLS;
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

/* The first stretch needs no mark. */
LANE_FUNCTION void line_mark(SystemShape shape, const LineState *line, Numbers marks,
                             int64_t stretch) {
    if (stretch == 0)
        return;
    FOR_EACH(i, carried_count(shape)) {
        *number_at(numbers_from(marks, (stretch - 1) * carried_count(shape)), i) = line->carried[i];
    }
}

LANE_FUNCTION const double *cell_row(SystemShape shape, const BandedTask *task, int64_t k) {
    return task->system.cells + k * factors_cell_row(shape);
}

LANE_FUNCTION void line_climb(SystemShape shape, const BandedTask *task, LineState *line, int64_t k,
                              const LineCell *cell) {
    if (is_ladder(shape))
        ladder_climb(shape, &task->system, line, k, cell);
    else
        factors_climb(shape, cell_row(shape, task, k), task->pieces > 1, line, cell->lane[0]);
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
                               Numbers marks, int64_t stretch) {
    const int carried = carried_count(shape);
    if (stretch == 0) {
        line_rewind(shape, task, line);
    } else {
        FOR_EACH(i, carried) {
            line->carried[i] = *number_at(numbers_from(marks, (stretch - 1) * carried), i);
        }
    }
    if (is_ladder(shape))
        ladder_resume(shape, line);
    else if (task->pieces > 1)
        add_product(line->carried, carried,
                    task->system.stretches + stretch * factors_stretch_row(shape), carried,
                    line->starts);
}

LANE_FUNCTION void line_eliminate(SystemShape shape, const BandedTask *task, LineState *line,
                                  int64_t k, LineCell *cell) {
    if (is_ladder(shape))
        ladder_eliminate(shape, &task->system, line, k, cell);
    else
        cell->lane[0] =
            factors_eliminate(shape, cell_row(shape, task, k), line->carried, cell->lane[0]);
}

LANE_FUNCTION void line_substitute(SystemShape shape, const BandedTask *task, LineState *line,
                                   int64_t k, LineCell *cell) {
    if (is_ladder(shape))
        ladder_substitute(shape, line, cell);
    else
        cell->lane[0] = factors_substitute(shape, cell_row(shape, task, k),
                                           line->starts + factors_waiting(shape), cell->lane[0]);
}

/* The host takes so many lines at once, and keeps the marks of no more if they are whole. */
enum { HOST_LINES = 64 };

#endif
