/* The rules by which a reduction is divided among threads, blocks and launches. */
#include "arithmetic/box_copy.h"
#include "arithmetic/reduction.h"
#include "reduce.cuh"

namespace {

constexpr int THREAD_HANDFULS = 4; /* fewer are not worth another thread */
constexpr int WANTED_BLOCKS = 4096;
constexpr int SHORTEST_READ_WORDS = 4; /* that neighbouring threads load together */
constexpr int ROW_STRETCHES = 8;       /* that a short row is cut into, if it can be */
constexpr int LONG_ROW_HANDFULS = 128; /* keep a whole warp busy */
constexpr int MANY_WORDS = 1 << 15;    /* of totals: enough for a few hundred wide blocks */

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

/* Divides the totals into runs, and those into words. Returns how many words are neighbours. */
int64_t pack_totals(ReduceTask &task, bool kept_fastest) {
    int bytes = lane_bytes(task.scalar);
    bool cells_abut = task.kept.from_stride[0] == task.lanes * bytes;
    task.totals = volume(task.kept.count) * task.lanes;
    task.run_totals = task.lanes * (cells_abut ? task.kept.count[0] : 1);
    task.run_words = ceil_div(task.run_totals * bytes, WORD_BYTES);
    task.word_totals = (int)min64(task.run_totals, WORD_BYTES / bytes);
    task.words = task.totals / task.run_totals * task.run_words;
    return task.run_words * (kept_fastest && !cells_abut ? task.kept.count[0] : 1);
}

/* Where terms lie side by side, counts the aligned words that cover a row of them. Returns the
   bytes of such a row, or 0. */
int64_t pack_terms(const ReduceTask &task, BoxCopy &folded) {
    if (task.run_totals > 1 || folded.from_stride[0] != lane_bytes(task.scalar))
        return 0;
    int64_t row_bytes = folded.count[0] * folded.from_stride[0];
    uint64_t starts = (uintptr_t)task.kept.from | folded.from_stride[1] | folded.from_stride[2];
    for (int64_t stride : task.kept.from_stride)
        starts |= stride;
    int longest_lead = WORD_BYTES - common_alignment(starts, WORD_BYTES);
    folded.count[0] = row_bytes > 0 ? ceil_div(longest_lead + row_bytes, WORD_BYTES) : 0;
    folded.from_stride[0] = WORD_BYTES;
    return row_bytes;
}

uint64_t neutral_word(pencil_reduce_op op, pencil_scalar scalar) {
    uint64_t lane = lane_convert(PENCIL_F64, scalar, reduction_identity(op, PENCIL_F64));
    return lane * (UINT64_MAX / lane_mask(scalar));
}

/* The words in a piece where axis 0 is cut into several stretches, or else 0. Short pieces let a
   few threads read a stretch of a short row whole. Between rows, those of 4 words keep the
   alignment. */
int64_t short_piece(const ReduceTask &task, const BoxCopy &folded, int64_t row_bytes) {
    int64_t handfuls = ceil_div(folded.count[0], IN_FLIGHT);
    if (row_bytes == 0)
        return task.word_totals > 1 && folded.from_stride[0] % 4 != 0 && handfuls >= 8 ? 4 : 0;
    if (longest_axis(folded.count) != 0 || handfuls <= SHORTEST_READ_WORDS ||
        handfuls >= LONG_ROW_HANDFULS)
        return 0;
    return max64(floor_power_of_two(ceil_div(handfuls, ROW_STRETCHES)), SHORTEST_READ_WORDS);
}

Terms cut_into_handfuls(const ReduceTask &task, const BoxCopy &folded, int64_t row_bytes) {
    Terms terms = {};
    if (volume(folded.count) == 0)
        return terms;
    memcpy(terms.count, folded.count, sizeof terms.count);
    memcpy(terms.stride, folded.from_stride, sizeof terms.stride);
    terms.row_bytes = row_bytes;
    terms.word_bytes = task.word_totals * lane_bytes(task.scalar);
    int64_t piece = short_piece(task, folded, row_bytes);
    terms.stretch_mask = -piece;
    terms.cut_axis = piece > 0 ? 0 : longest_axis(terms.count);
    int64_t length = terms.count[terms.cut_axis];
    if (piece == 0)
        piece = ceil_div(length, IN_FLIGHT);
    int64_t rest = (length - 1) % (IN_FLIGHT * piece) + 1;
    terms.last_stretch = length - rest;
    terms.count[terms.cut_axis] = terms.last_stretch / IN_FLIGHT + min64(rest, piece);
    terms.piece_stride = piece * terms.stride[terms.cut_axis];
    terms.whole_pieces = (int)(rest / piece);
    terms.short_piece_end = terms.last_stretch + rest % piece;
    return terms;
}

/* Seats the threads for a single slice. `folded` has the axes that are not kept. */
void plan_blocks(ReduceTask &task, BoxCopy folded) {
    bool kept_fastest =
        volume(folded.count) <= 1 || task.kept.from_stride[0] < folded.from_stride[0];
    int64_t neighbours = pack_totals(task, kept_fastest);
    /* Wide blocks read long stretches. Where totals are few, narrow ones make more blocks. */
    int width = (int)min64(neighbours, task.words >= MANY_WORDS ? MAX_SEAT_PARTS : WARP_THREADS);
    int64_t row_bytes = pack_terms(task, folded);
    task.terms = cut_into_handfuls(task, folded, row_bytes);
    task.identity = reduction_identity(task.op, task.total);
    task.neutral = neutral_word(task.op, task.scalar);
    task.handfuls = task.slice_handfuls = volume(task.terms.count);
    task.slice_stride = 0;
    int64_t sharers = max64(task.handfuls / THREAD_HANDFULS,
                            min64(task.handfuls, row_bytes > 0 ? SHORTEST_READ_WORDS : 1));
    if (row_bytes > 0 && task.terms.stretch_mask != 0 && task.handfuls == task.terms.count[0])
        sharers = -task.terms.stretch_mask; /* one thread for each word of a piece */
    task.seating = Seating::of(floor_power_of_two(max64(sharers, 1)), width);
    task.groups = ceil_div(task.words, task.seating.lines * width);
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
    plan_blocks(join, {NULL, NULL, {slices, 1, 1}, {task.slice_stride}, {}, false, false});

    TRY(gpu->ops->await_event(gpu, stream, gpu->partials_free));
    TRY(launch_reduction(stream, task, slices));
    TRY(launch_reduction(stream, join, 1));
    return gpu->ops->record_event(gpu, stream, gpu->partials_free);
}

} // namespace

pencil_status cuda_reduce(Device *device, Stream stream, const Cells *cells, pencil_reduce_op op,
                          double scale, const bool keep[3], const Cells *totals) {
    ReduceTask task;
    task.kept = select_axes(*cells, keep, true, totals->stride);
    if (volume(task.kept.count) == 0)
        return PENCIL_OK;
    task.kept.from = cells->data;
    task.kept.to = totals->data;
    task.lanes = cells->dtype.lanes;
    task.op = op;
    task.scale = scale;
    task.scalar = cells->dtype.scalar;
    task.total = reduction_total(op, task.scalar);
    plan_blocks(task, select_axes(*cells, keep, false, cells->stride));
    int64_t slices = min64(min64(WANTED_BLOCKS / task.groups, REDUCE_PARTIALS / task.totals),
                           task.handfuls / (task.seating.across * THREAD_HANDFULS));
    if (slices <= 1)
        return launch_reduction(stream, task, 1);
    return reduce_in_slices(static_cast<CudaDevice *>(device), stream, task, slices);
}
