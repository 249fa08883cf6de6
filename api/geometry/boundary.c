#include "boundary.h"

#include "base/failure.h"
#include "base/integers.h"
#include "base/names.h"

pencil_status boundary_check(const pencil_boundary *boundary) {
    for (int dim = 0; dim < 3; dim++)
        for (int side = 0; side < 2; side++)
            if ((unsigned)boundary->rules[dim][side].kind > PENCIL_BEYOND_WALL)
                return FAIL_PARAM("boundary", "the boundary has an unknown rule along %s",
                                  AXIS_NAMES[dim]);
    return PENCIL_OK;
}

static int64_t wrapped(int64_t index, int64_t period) {
    return index - floor_div(index, period) * period;
}

int64_t boundary_source(pencil_beyond kind, int64_t index, int64_t points) {
    if (kind == PENCIL_BEYOND_PERIODIC)
        return wrapped(index, points);
    if (kind == PENCIL_BEYOND_SYMMETRIC || kind == PENCIL_BEYOND_WALL) {
        int64_t at = wrapped(index, 2 * points);
        return min64(at, 2 * points - 1 - at);
    }
    if (kind == PENCIL_BEYOND_REFLECT && points > 1) {
        int64_t at = wrapped(index, 2 * points - 2);
        return min64(at, 2 * points - 2 - at);
    }
    return max64(0, min64(index, points - 1));
}
