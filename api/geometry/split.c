#include "split.h"

#include "base/integers.h"

int64_t selected_before(const Selection *selection, int64_t point) {
    return min64(ceil_div(max64(0, point - selection->start), selection->stride), selection->count);
}

static int64_t shared_before(const Split *split, int64_t part) {
    int64_t each = split->shared / split->parts, extra = split->shared % split->parts;
    switch (split->remainder) {
    case PENCIL_REMAINDER_FIRST:
        return part * each + min64(part, extra);
    case PENCIL_REMAINDER_LAST:
        return part * each + max64(0, part - (split->parts - extra));
    default:
        return part * each + part * extra / split->parts;
    }
}

int64_t split_start(const Split *split, int part) {
    int64_t before = shared_before(split, part);
    int64_t start = split->origin + (before == split->shared ? split->points : before);
    return split->selection.stride ? selected_before(&split->selection, start) : start;
}

int64_t split_count(const Split *split, int part) {
    return split_start(split, part + 1) - split_start(split, part);
}

int64_t split_largest(const Split *split) {
    Split all = *split;
    all.selection = (Selection){0};
    int last = split_owner(&all, all.origin + all.points - 1);
    int64_t most = max64(ceil_div(all.shared, all.parts), split_count(&all, last));
    const Selection *taken = &split->selection;
    return taken->stride ? min64(ceil_div(most, taken->stride), taken->count) : most;
}

int split_owner(const Split *split, int64_t point) {
    if (split->selection.stride)
        point = split->selection.start + point * split->selection.stride;
    int64_t index = min64(point - split->origin, split->shared - 1);
    int low = 0, high = split->parts - 1;
    while (low < high) {
        int middle = low + (high - low + 1) / 2;
        if (shared_before(split, middle) <= index)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}
