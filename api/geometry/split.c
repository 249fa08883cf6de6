#include "split.h"

#include "base/integers.h"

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
    return split->origin + (before == split->shared ? split->points : before);
}

int64_t split_count(const Split *split, int part) {
    return split_start(split, part + 1) - split_start(split, part);
}

int64_t split_largest(const Split *split) {
    int last = split_owner(split, split->origin + split->points - 1);
    return max64(ceil_div(split->shared, split->parts), split_count(split, last));
}

int split_owner(const Split *split, int64_t point) {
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
