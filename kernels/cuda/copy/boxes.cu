/* Gives each box to one of two kernels. Where both sides have the same fastest axis, or runs are
   long enough for memory to serve at full speed, rows are copied straight. The others are
   transposed in tiles. A call takes one launch, or two if it has boxes of both kinds, for every
   full batch. A box of more than MAX_BOX_WORDS is cut, and counts as several. */
#include "arithmetic/box_copy.h"
#include "copy.cuh"

namespace {

constexpr int64_t LONGEST_TILED_RUN = MAX_SEAT_PARTS;

RunCopy as_runs(const BoxCopy &box, int element_bytes) {
    RunCopy runs = {box, element_bytes, 0};
    if (box.from_stride[0] == element_bytes && box.to_stride[0] == element_bytes)
        runs = {{box.from,
                 box.to,
                 {box.count[1], box.count[2], 1},
                 {box.from_stride[1], box.from_stride[2], 0},
                 {box.to_stride[1], box.to_stride[2], 0},
                 box.is_remote,
                 box.is_one_of_many},
                box.count[0] * element_bytes,
                0};
    int order[3];
    axes_by_stride(runs.count, runs.from_stride, order);
    runs.from_fastest = order[0];
    return runs;
}

/* Cuts the longest axis at a power of two, which keeps alignment. Returns the second part. */
BoxCopy split_off(BoxCopy &box) {
    int axis = longest_axis(box.count);
    BoxCopy rest = box;
    box.count[axis] = floor_power_of_two(box.count[axis] - 1);
    rest.count[axis] -= box.count[axis];
    rest.from += box.count[axis] * box.from_stride[axis];
    rest.to += box.count[axis] * box.to_stride[axis];
    return rest;
}

/* Boxes that wait for one kernel, sorted by destination, which puts those that continue each
   other's rows side by side. */
struct Queue {
    pencil_status (*copy)(Start start, const RunCopy *boxes, int count);
    int capacity, count = 0;
    RunCopy boxes[MOST_ROW_JOBS];

    Queue(decltype(copy) copy, int capacity) : copy(copy), capacity(capacity) {}

    pencil_status flush(Start start) {
        int waiting = count;
        count = 0;
        return waiting > 0 ? copy(start, boxes, waiting) : PENCIL_OK;
    }

    pencil_status add(Start start, const RunCopy &box) {
        int place = count++;
        for (; place > 0 && boxes[place - 1].to > box.to; place--)
            boxes[place] = boxes[place - 1];
        boxes[place] = box;
        return count == capacity ? flush(start) : PENCIL_OK;
    }
};

pencil_status enqueue(Start start, const BoxCopy &box, int element_bytes, Queue &rows,
                      Queue &tiles) {
    NormalCopy normal;
    if (!box_copy_normalize(&box, element_bytes, &normal))
        return PENCIL_OK;
    RunCopy runs = as_runs(normal.box, element_bytes);
    if (runs.bytes() > MAX_BOX_WORDS * runs.word_bytes()) {
        BoxCopy rest = split_off(normal.box);
        TRY(enqueue(start, normal.box, element_bytes, rows, tiles));
        return enqueue(start, rest, element_bytes, rows, tiles);
    }
    bool tiled = runs.from_fastest != 0 && runs.run_bytes <= LONGEST_TILED_RUN;
    return (tiled ? tiles : rows).add(start, runs);
}

} // namespace

pencil_status cuda_copy_boxes(Device *device, Stream stream, const BoxCopy *boxes, int count,
                              int element_bytes) {
    Start start = early_start(device, stream);
    Queue rows(copy_rows, MOST_ROW_JOBS), tiles(copy_tiles, BATCH_JOBS);
    for (int i = 0; i < count; i++)
        TRY(enqueue(start, boxes[i], element_bytes, rows, tiles));
    TRY(rows.flush(start));
    return tiles.flush(start);
}
