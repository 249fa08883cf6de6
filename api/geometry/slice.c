#include "slice.h"

#include "base/failure.h"
#include "base/names.h"
#include "split.h"

#include <inttypes.h>

Slice slice_of_all(const int64_t points[3]) {
    return (Slice){.stride = {1, 1, 1}, .count = {points[0], points[1], points[2]}};
}

pencil_status slice_check_count(int dim, int64_t start, int64_t stride, int64_t count,
                                int64_t points) {
    int64_t fitting = ceil_div(points - start, stride);
    if (count >= PENCIL_NO_POINTS && count <= fitting)
        return PENCIL_OK;
    return FAIL_PARAM("count",
                      "count is %" PRId64 " along %s, where %" PRId64 " of the %" PRId64
                      " points lie from start on%s; give no more than that",
                      count, AXIS_NAMES[dim], fitting, points, stride > 1 ? " at that stride" : "");
}

pencil_status slice_resolve(const pencil_slice *wanted, const int64_t points[3], Slice *slice) {
    for (int dim = 0; dim < 3; dim++) {
        int64_t start = wanted->start[dim], stride = wanted->stride[dim] ? wanted->stride[dim] : 1;
        if (stride < 0)
            return FAIL_PARAM("stride", "stride is %" PRId64 " along %s; give 1 or more", stride,
                              AXIS_NAMES[dim]);
        if (start < 0 || (start > 0 && start >= points[dim]))
            return FAIL_PARAM("start", "start is %" PRId64 " along %s; give less than %" PRId64,
                              start, AXIS_NAMES[dim], points[dim]);
        int64_t fitting = ceil_div(points[dim] - start, stride), count = wanted->count[dim];
        TRY(slice_check_count(dim, start, stride, count, points[dim]));
        slice->start[dim] = start;
        slice->count[dim] = count == 0 ? fitting : max64(count, 0);
        slice->stride[dim] = slice->count[dim] > 1 ? stride : 1;
    }
    return PENCIL_OK;
}

Slice slice_within(const Slice *slice, Box box) {
    Slice part;
    for (int dim = 0; dim < 3; dim++) {
        part.start[dim] = slice->start[dim] + box.start[dim] * slice->stride[dim];
        part.stride[dim] = box.count[dim] > 1 ? slice->stride[dim] : 1;
        part.count[dim] = box.count[dim];
    }
    return part;
}

Box slice_numbers_in(const Slice *slice, Box box) {
    Box numbers;
    for (int dim = 0; dim < 3; dim++) {
        Selection along = {slice->start[dim], slice->stride[dim], slice->count[dim]};
        numbers.start[dim] = selected_before(&along, box.start[dim]);
        numbers.count[dim] =
            selected_before(&along, box.start[dim] + box.count[dim]) - numbers.start[dim];
    }
    return numbers;
}

bool slice_is_strided(const Slice *slice) {
    return slice->stride[0] > 1 || slice->stride[1] > 1 || slice->stride[2] > 1;
}
