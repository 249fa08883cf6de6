/* The rules by which a reduction is divided among threads, blocks and launches. */
#include "box_copy.h"
#include "reduce.cuh"
#include "reduction.h"

namespace {

constexpr int THREAD_HANDFULS = 4; /* fewer are not worth another thread */
constexpr int WANTED_BLOCKS = 4096;
constexpr int WARP_THREADS = 32;

/* The axes of `cells` that are kept, or those that are not, merged and by rising stride. Their
   other side has the strides `paired`. */
BoxCopy select_axes(const Cells &cells, const bool keep[3], bool kept, const int64_t paired[3]) {
    /* Normalising sorts by destination, so the cells take that side meanwhile. */
    BoxCopy box = {};
    for (int axis = 0; axis < 3; axis++) {
        box.count[axis] = keep[axis] == kept ? cells.box.count[axis] : 1;
        box.from_stride[axis] = paired[axis];
        box.to_stride[axis] = cells.stride[axis];
    }
    NormalCopy normal;
    if (!box_copy_normalize(&box, 0, &normal))
        return box;
    box = normal.box;
    memcpy(box.from_stride, normal.box.to_stride, sizeof box.from_stride);
    memcpy(box.to_stride, normal.box.from_stride, sizeof box.to_stride);
    return box;
}

void pack_words(ReduceTask &task, BoxCopy &folded) {
    int64_t bytes = lane_bytes(task.scalar);
    uint64_t bits = (uintptr_t)task.kept.from | folded.count[0] * bytes | folded.from_stride[1] |
                    folded.from_stride[2];
    for (int axis = 0; axis < 3; axis++)
        bits |= task.kept.from_stride[axis];
    task.word_lanes = 1;
    if (task.lanes == 1 && folded.from_stride[0] == bytes)
        task.word_lanes = common_alignment(bits, sizeof(uint64_t)) / bytes;
    folded.count[0] /= task.word_lanes;
    folded.from_stride[0] *= task.word_lanes;
}

Terms cut_into_handfuls(const BoxCopy &folded) {
    Terms terms = {};
    if (volume(folded.count) == 0)
        return terms;
    memcpy(terms.count, folded.count, sizeof terms.count);
    memcpy(terms.stride, folded.from_stride, sizeof terms.stride);
    terms.cut_axis = longest_axis(terms.count);
    int64_t length = terms.count[terms.cut_axis], piece = ceil_div(length, IN_FLIGHT);
    terms.count[terms.cut_axis] = piece;
    terms.piece_stride = piece * terms.stride[terms.cut_axis];
    terms.whole_pieces = (int)(length / piece);
    terms.last_piece_length = length % piece;
    return terms;
}

/* Seats the threads for a single slice. `folded` has the axes that are not kept. */
void plan_blocks(ReduceTask &task, BoxCopy folded) {
    pack_words(task, folded);
    task.terms = cut_into_handfuls(folded);
    task.totals = volume(task.kept.count) * task.lanes;
    task.handfuls = task.slice_handfuls = volume(task.terms.count);
    task.slice_stride = 0;
    bool kept_fastest =
        volume(folded.count) <= 1 || task.kept.from_stride[0] < folded.from_stride[0];
    int width = (int)min64(task.lanes * (kept_fastest ? task.kept.count[0] : 1), WARP_THREADS);
    task.seating =
        Seating::of(floor_power_of_two(max64(task.handfuls / THREAD_HANDFULS, 1)), width);
    task.groups = ceil_div(task.totals, task.seating.lines * width);
    if (task.handfuls > 0)
        task.step.set(task.terms.count, task.seating.across);
}

/* `task` writes dense slices of partial totals, and a second task reduces those. */
pencil_status reduce_in_slices(CudaDevice *gpu, Stream stream, ReduceTask task, int64_t slices) {
    task.slice_handfuls = round_up(ceil_div(task.handfuls, slices), task.seating.across);
    slices = ceil_div(task.handfuls, task.slice_handfuls);
    ReduceTask join = task;
    join.kept.from = task.kept.to = (char *)gpu->scratch->partials;
    task.slice_stride = task.lanes * sizeof(uint64_t);
    for (int axis = 0; axis < 3; axis++) {
        join.kept.from_stride[axis] = task.kept.to_stride[axis] = task.slice_stride;
        task.slice_stride *= task.kept.count[axis];
    }
    join.scalar = task.total;
    join.op = task.op == PENCIL_NORM2 ? PENCIL_SUM : task.op;
    plan_blocks(join, {NULL, NULL, {slices, 1, 1}, {task.slice_stride}, {}, false});

    TRY(gpu->ops->await_event(gpu, stream, gpu->partials_free));
    TRY(launch_reduction(stream, task, slices));
    TRY(launch_reduction(stream, join, 1));
    return gpu->ops->record_event(gpu, stream, gpu->partials_free);
}

} // namespace

pencil_status cuda_reduce(Device *device, Stream stream, const Cells *cells, pencil_reduce_op op,
                          const bool keep[3], const Cells *totals) {
    ReduceTask task;
    task.kept = select_axes(*cells, keep, true, totals->stride);
    if (volume(task.kept.count) == 0)
        return PENCIL_OK;
    task.kept.from = cells->data;
    task.kept.to = totals->data;
    task.lanes = cells->dtype.lanes;
    task.op = op;
    task.scalar = cells->dtype.scalar;
    task.total = reduction_total(op, task.scalar);
    plan_blocks(task, select_axes(*cells, keep, false, cells->stride));
    int64_t slices = min64(min64(WANTED_BLOCKS / task.groups, REDUCE_PARTIALS / task.totals),
                           task.handfuls / (task.seating.across * THREAD_HANDFULS));
    if (slices <= 1)
        return launch_reduction(stream, task, 1);
    return reduce_in_slices(static_cast<CudaDevice *>(device), stream, task, slices);
}
