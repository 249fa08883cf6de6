/* Fills and verifies. Both walk the cells in memory order, in runs whose global index rises by a
   constant step. A run's values are made densely by a loop specialised for the scalar. */
#include "host/host.h"

#include "arithmetic/box_copy.h"
#include "arithmetic/pattern.h"
#include "elements/dtype.h"

enum { RUN_BYTES = 4096 };

typedef struct {
    char *data;
    int64_t count, stride;
    int64_t index, index_step;
} LaneRun;

typedef struct {
    const GridPattern *pattern;
    pencil_dtype dtype;
    int element_bytes;
    MismatchTally tally;
    _Alignas(64) char values[RUN_BYTES]; /* made once for a constant, else once for each run */
} Walk;

LANE_FUNCTION void make_lanes(pencil_pattern_kind kind, pencil_scalar scalar, uint64_t seed,
                              int lanes, LaneRun run, char *out) {
    int64_t bytes = lane_bytes(scalar), number = run.index * lanes;
    if (lanes == 1) {
        for (int64_t i = 0; i < run.count; i++, number += run.index_step)
            lane_store(scalar, out + i * bytes, pattern_lane(kind, scalar, seed, number));
        return;
    }
    for (int64_t i = 0; i < run.count; i++, number += run.index_step * lanes)
        for (int lane = 0; lane < lanes; lane++, out += bytes)
            lane_store(scalar, out, pattern_lane(kind, scalar, seed, number + lane));
}

LANE_FUNCTION void make_scalars(pencil_scalar scalar, const pencil_pattern *pattern, int lanes,
                                LaneRun run, char *out) {
    if (pattern->kind == PENCIL_PATTERN_RANDOM)
        make_lanes(PENCIL_PATTERN_RANDOM, scalar, pattern->seed, lanes, run, out);
    else
        make_lanes(PENCIL_PATTERN_INDEX, scalar, 0, lanes, run, out);
}

static void make_values(const pencil_pattern *pattern, pencil_dtype dtype, LaneRun run, char *out) {
    if (pattern->kind == PENCIL_PATTERN_CONSTANT) {
        int64_t bytes = dtype_bytes(dtype);
        for (int64_t i = 0; i < run.count; i++)
            memcpy(out + i * bytes, pattern->value, (size_t)bytes);
        return;
    }
    switch (dtype.scalar) {
#define CASE(scalar)                                                                               \
    case scalar:                                                                                   \
        make_scalars(scalar, pattern, dtype.lanes, run, out);                                      \
        break;
        FOR_EACH_LANE_SCALAR(CASE)
#undef CASE
    default:
        break;
    }
}

static void fill_run(Walk *walk, LaneRun run) {
    int64_t bytes = walk->element_bytes;
    if (run.stride == bytes) {
        memcpy(run.data, walk->values, (size_t)(run.count * bytes));
        return;
    }
    for (int64_t i = 0; i < run.count; i++)
        memcpy(run.data + i * run.stride, walk->values + i * bytes, (size_t)bytes);
}

static void verify_run(Walk *walk, LaneRun run) {
    int64_t bytes = walk->element_bytes;
    if (run.stride == bytes && memcmp(run.data, walk->values, (size_t)(run.count * bytes)) == 0)
        return;
    for (int64_t i = 0; i < run.count; i++)
        if (memcmp(run.data + i * run.stride, walk->values + i * bytes, (size_t)bytes) != 0) {
            walk->tally.count++;
            walk->tally.first = min64(walk->tally.first, run.index + i * run.index_step);
        }
}

typedef void RunVisitor(Walk *walk, LaneRun run);

/* `row` has the index of its image at coordinate 0. Runs end where the row wraps. */
static void walk_row(Walk *walk, LaneRun row, int64_t start, int64_t points, RunVisitor *visit) {
    const pencil_pattern *pattern = &walk->pattern->pattern;
    int64_t longest = RUN_BYTES / walk->element_bytes;
    LaneRun run = row;
    for (int64_t done = 0; done < row.count; done += run.count) {
        int64_t image = pattern_wrap(start + done, points);
        run.data = row.data + done * row.stride;
        run.count = min64(min64(row.count - done, points - image), longest);
        run.index = row.index + image * row.index_step;
        if (pattern->kind != PENCIL_PATTERN_CONSTANT)
            make_values(pattern, walk->dtype, run, walk->values);
        visit(walk, run);
    }
}

static MismatchTally walk_cells(const Cells *cells, const GridPattern *pattern, RunVisitor *visit) {
    Walk walk = {pattern, cells->dtype, dtype_bytes(cells->dtype), {0, INT64_MAX}, {0}};
    const int64_t *start = cells->box.start, *count = cells->box.count, *gdims = pattern->gdims;
    if (volume(count) == 0)
        return walk.tally;
    if (pattern->pattern.kind == PENCIL_PATTERN_CONSTANT)
        make_values(&pattern->pattern, cells->dtype,
                    (LaneRun){.count = RUN_BYTES / walk.element_bytes}, walk.values);
    int order[3];
    axes_by_stride(count, cells->stride, order);
    int fast = order[0], middle = order[1], slow = order[2];
    int64_t index_steps[3] = {1, gdims[0], gdims[0] * gdims[1]}, point[3] = {0};
    LaneRun row = {
        .count = count[fast], .stride = cells->stride[fast], .index_step = index_steps[fast]};
    for (int64_t k = 0; k < count[slow]; k++)
        for (int64_t j = 0; j < count[middle]; j++) {
            point[slow] = start[slow] + k;
            point[middle] = start[middle] + j;
            row.data = cells->data + k * cells->stride[slow] + j * cells->stride[middle];
            row.index = pattern_index(gdims, point);
            walk_row(&walk, row, start[fast], gdims[fast], visit);
        }
    return walk.tally;
}

pencil_status host_fill(UNUSED Device *device, UNUSED Stream stream, const Cells *cells,
                        const GridPattern *pattern) {
    walk_cells(cells, pattern, fill_run);
    return PENCIL_OK;
}

pencil_status host_verify(UNUSED Device *device, UNUSED Stream stream, const Cells *cells,
                          const GridPattern *pattern, MismatchTally *tally) {
    *tally = walk_cells(cells, pattern, verify_run);
    return PENCIL_OK;
}

void pattern_element(const GridPattern *pattern, pencil_dtype dtype, const int64_t point[3],
                     unsigned char *element) {
    _Alignas(uint64_t) char aligned[PENCIL_MAX_ELEMENT_BYTES];
    LaneRun run = {.count = 1, .index = pattern_index(pattern->gdims, point)};
    make_values(&pattern->pattern, dtype, run, aligned);
    memcpy(element, aligned, (size_t)dtype_bytes(dtype));
}
