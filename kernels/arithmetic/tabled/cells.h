/* What the tasks of tabled.h do at one cell, for C and CUDA C++ alike. */
#ifndef PENCIL_ARITHMETIC_TABLED_CELLS_H
#define PENCIL_ARITHMETIC_TABLED_CELLS_H

#include "arithmetic/lane.h"
#include "tabled.h"

#include <stddef.h>

LANE_FUNCTION char *cell_address(const Cells *cells, const int64_t at[3]) {
    return cells->data + at[0] * cells->stride[0] + at[1] * cells->stride[1] +
           at[2] * cells->stride[2];
}

LANE_FUNCTION void add_product_at(const Product *task, const int64_t at[3]) {
    double product[2] = {1, 0};
    for (int dim = 0; dim < 3; dim++) {
        const double *entry = task->tables[dim] + 2 * at[dim], re = product[0];
        product[0] = re * entry[0] - product[1] * entry[1];
        product[1] = re * entry[1] + product[1] * entry[0];
    }
    char *cell = cell_address(&task->cells, at);
    for (int lane = 0; lane < 2 && lane < task->cells.dtype.lanes; lane++)
        if (task->cells.dtype.scalar == PENCIL_F64)
            ((double *)cell)[lane] += product[lane];
        else
            ((float *)cell)[lane] = (float)(((float *)cell)[lane] + product[lane]);
}

/* A line of an interpolation's result is made from four lines. A point of it, with its own taps
   along the line, also gains `constant`, and those taps' constant and weights times their factors.
 */
typedef struct {
    int64_t low[2], high[2]; /* their indices along the other two axes */
    double weights[4];
    double constant, constant_factor, weight_factor;
} Blend;

LANE_FUNCTION bool cells_hold(const Cells *cells, int dim, int64_t index) {
    return index >= cells->box.start[dim] && index < cells->box.start[dim] + cells->box.count[dim];
}

/* For the line at `i` along the lower of the other two axes, and `j` along the higher. */
LANE_FUNCTION Blend blend_at(const Interpolation *task, int64_t i, int64_t j) {
    const int axis = task->axis, low = axis == 0, high = axis == 2 ? 1 : 2;
    const Taps first = task->taps[low][i], second = task->taps[high][j];
    Blend blend;
    for (int corner = 0; corner < 4; corner++) {
        blend.low[corner % 2] = first.index[corner % 2];
        blend.high[corner / 2] = second.index[corner / 2];
        blend.weights[corner] = first.weight[corner % 2] * second.weight[corner / 2];
    }
    /* Each axis's constant is weighted by the axes after it. */
    double low_sum = first.weight[0] + first.weight[1],
           high_sum = second.weight[0] + second.weight[1];
    double both = first.constant * high_sum + second.constant;
    blend.constant_factor = axis == 0 ? low_sum * high_sum : axis == 1 ? high_sum : 1;
    blend.weight_factor = axis == 0 ? 0 : axis == 1 ? first.constant * high_sum : both;
    blend.constant = axis == 0 ? both : axis == 1 ? second.constant : 0;
    return blend;
}

/* The first point that a box has of one of the four lines, or NULL. */
LANE_FUNCTION const char *corner_line(const Interpolation *task, const Blend *blend, int corner,
                                      const Cells *from) {
    const int low = task->axis == 0, high = task->axis == 2 ? 1 : 2;
    int64_t a = blend->low[corner % 2], b = blend->high[corner / 2];
    if (!cells_hold(from, low, a) || !cells_hold(from, high, b))
        return NULL;
    return from->data + (a - from->box.start[low]) * from->stride[low] +
           (b - from->box.start[high]) * from->stride[high];
}

LANE_FUNCTION char *blend_result(const Interpolation *task, int64_t i, int64_t j) {
    return task->to.data + i * task->to.stride[task->axis == 0] +
           j * task->to.stride[task->axis == 2 ? 1 : 2];
}

/* Adding to -0 changes no number, not even the sign of a 0. */
LANE_FUNCTION double blend_constant(const Blend *blend, const Taps *taps) {
    double constant = blend->constant + taps->constant * blend->constant_factor +
                      (taps->weight[0] + taps->weight[1]) * blend->weight_factor;
    return constant == 0 ? -0.0 : constant;
}

#endif
