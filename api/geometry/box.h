/* Boxes of grid points. */
#ifndef PENCIL_BOX_H
#define PENCIL_BOX_H

#include "base/integers.h"

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    int64_t start[3], count[3];
} Box;

static inline int64_t volume(const int64_t count[3]) {
    return count[0] * count[1] * count[2];
}

/* Empty, with a count of 0 on some axis, where they do not meet. */
Box box_intersect(Box a, Box b);

/* Walking `box` in `order` (axes, fastest first): the largest box that begins at its `first`
   point and covers at most `limit` consecutive points. Any range takes at most five of them. */
Box box_next_run(Box box, const int order[3], int64_t first, int64_t limit);

#ifdef __cplusplus
}
#endif
#endif
