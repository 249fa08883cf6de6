#include "host/host.h"

#include "arithmetic/box_copy.h"
#include "arithmetic/tabled/cells.h"

pencil_status host_add_product(UNUSED Stream stream, const Product *task) {
    const int64_t *count = task->cells.box.count;
    int order[3];
    axes_by_stride(count, task->cells.stride, order);
    int64_t at[3];
    for (at[order[2]] = 0; at[order[2]] < count[order[2]]; at[order[2]]++)
        for (at[order[1]] = 0; at[order[1]] < count[order[1]]; at[order[1]]++)
            for (at[order[0]] = 0; at[order[0]] < count[order[0]]; at[order[0]]++)
                add_product_at(task, at);
    return PENCIL_OK;
}

/* Rows run along the fastest axis that has several points. A stretch of one is made in two steps:
   the four rows of the source are blended, which takes vector instructions, and then each point
   takes its two taps. */
enum { BLENDED_REALS = 2048 };

typedef struct {
    Interpolation task; /* with that axis */
    int64_t first, end; /* the points of the stretch */
    int64_t lowest,
        count; /* the source's, that those take; if too many, the stretch is one point */
    double blended[BLENDED_REALS];
} Stretch;

ALWAYS_INLINE void add_row(double *restrict sums, const char *row, int64_t count, int64_t step,
                           double weight, bool is_double, int lanes) {
    bool is_dense = step == (int64_t)lanes * (is_double ? 8 : 4);
    int64_t runs = is_dense ? 1 : count, reals = is_dense ? count * lanes : lanes;
    for (int64_t run = 0; run < runs; run++, row += step, sums += reals)
        for (int64_t i = 0; i < reals; i++)
            sums[i] += weight * (is_double ? ((const double *)row)[i] : ((const float *)row)[i]);
}

ALWAYS_INLINE void blend_rows(const Interpolation *task, const Blend *blend, int64_t lowest,
                              int64_t count, double *sums, bool is_double, int lanes) {
    const int axis = task->axis;
    for (int64_t i = 0; i < count * lanes; i++)
        sums[i] = -0.0;
    for (int corner = 0; corner < 4; corner++)
        for (const Cells *from = task->from; from < task->from + task->from_count; from++) {
            int64_t start = from->box.start[axis], first = max64(lowest, start);
            int64_t end = min64(lowest + count, start + from->box.count[axis]);
            const char *row =
                blend->weights[corner] == 0 ? NULL : corner_line(task, blend, corner, from);
            if (row && first < end)
                add_row(sums + (first - lowest) * lanes, row + (first - start) * from->stride[axis],
                        end - first, from->stride[axis], blend->weights[corner], is_double, lanes);
        }
}

ALWAYS_INLINE double with_taps(double sum, const Taps *taps, double first, double second) {
    sum = taps->weight[0] == 0 ? sum : sum + taps->weight[0] * first;
    return taps->weight[1] == 0 ? sum : sum + taps->weight[1] * second;
}

ALWAYS_INLINE void put_point(char *point, int lane, bool is_double, double value) {
    if (is_double)
        ((double *)point)[lane] = value;
    else
        ((float *)point)[lane] = (float)value;
}

ALWAYS_INLINE void make_row(Stretch *stretch, int64_t i, int64_t j, bool is_double, int lanes) {
    const Interpolation *task = &stretch->task;
    const Blend blend = blend_at(task, i, j);
    const Taps *table = task->taps[task->axis];
    const int64_t step = task->to.stride[task->axis], lowest = stretch->lowest;
    const bool are_apart = stretch->count * lanes > BLENDED_REALS;
    double *sums = stretch->blended;
    for (int64_t tap = 0; tap < (are_apart ? 2 : 1); tap++)
        blend_rows(task, &blend, are_apart ? table[stretch->first].index[tap] : lowest,
                   are_apart ? 1 : stretch->count, sums + tap * lanes, is_double, lanes);
    char *row = blend_result(task, i, j);
    for (int64_t point = stretch->first; point < stretch->end; point++) {
        const Taps *taps = &table[point];
        int64_t low = are_apart ? 0 : taps->index[0] - lowest,
                high = are_apart ? 1 : taps->index[1] - lowest;
        double constant = task->has_constants ? blend_constant(&blend, taps) : -0.0;
        for (int lane = 0; lane < lanes; lane++) {
            double sum = task->is_complex && lane % 2 ? -0.0 : constant;
            put_point(row + point * step, lane, is_double,
                      with_taps(sum, taps, sums[low * lanes + lane], sums[high * lanes + lane]));
        }
    }
}

static void make_rows(Stretch *stretch, const int order[3]) {
    const Cells *to = &stretch->task.to;
    bool is_double = to->dtype.scalar == PENCIL_F64, is_low_inner = order[1] < order[2];
    for (int64_t outer = 0; outer < to->box.count[order[2]]; outer++)
        for (int64_t inner = 0; inner < to->box.count[order[1]]; inner++) {
            int64_t i = is_low_inner ? inner : outer, j = is_low_inner ? outer : inner;
            if (to->dtype.lanes == 1)
                is_double ? make_row(stretch, i, j, true, 1) : make_row(stretch, i, j, false, 1);
            else if (to->dtype.lanes == 2)
                is_double ? make_row(stretch, i, j, true, 2) : make_row(stretch, i, j, false, 2);
            else
                make_row(stretch, i, j, is_double, to->dtype.lanes);
        }
}

static void next_stretch(Stretch *stretch) {
    const Interpolation *task = &stretch->task;
    stretch->first = stretch->end;
    for (int64_t low = INT64_MAX, high = INT64_MIN; stretch->end < task->to.box.count[task->axis];
         stretch->end++) {
        const Taps *taps = &task->taps[task->axis][stretch->end];
        low = min64(low, min64(taps->index[0], taps->index[1]));
        high = max64(high, max64(taps->index[0], taps->index[1]));
        if (stretch->end > stretch->first &&
            (high - low + 1) * task->to.dtype.lanes > BLENDED_REALS)
            return;
        stretch->lowest = low;
        stretch->count = high - low + 1;
    }
}

pencil_status host_interpolate(UNUSED Stream stream, const Interpolation *task) {
    int order[3];
    axes_by_stride(task->to.box.count, task->to.stride, order);
    Stretch stretch = {.task = *task};
    stretch.task.axis = order[0];
    while (stretch.end < task->to.box.count[order[0]]) {
        next_stretch(&stretch);
        make_rows(&stretch, order);
    }
    return PENCIL_OK;
}
