#include "box.h"

Box box_intersect(Box a, Box b) {
    Box common;
    for (int axis = 0; axis < 3; axis++) {
        int64_t end = min64(a.start[axis] + a.count[axis], b.start[axis] + b.count[axis]);
        common.start[axis] = max64(a.start[axis], b.start[axis]);
        common.count[axis] = max64(0, end - common.start[axis]);
    }
    return common;
}

Box box_next_run(Box box, const int order[3], int64_t first, int64_t limit) {
    Box run = box;
    bool whole_so_far = true;
    for (int i = 0; i < 3; i++) {
        int axis = order[i];
        int64_t extent = box.count[axis], position = first % extent;
        run.start[axis] += position;
        run.count[axis] = whole_so_far ? min64(extent - position, limit) : 1;
        whole_so_far = whole_so_far && run.count[axis] == extent;
        first /= extent;
        limit /= extent;
    }
    return run;
}
