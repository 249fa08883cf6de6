/* Work that goes with a movement: on a rank's destination, queued right behind it, or before it to
   make the source. Ranks that share a GPU take turns, and this saves each of them a turn.

   Work that takes each plane of its dense array by itself, along the axis that is slowest there,
   can be given in parts. Messages then carry those planes in order, and one part is worked on while
   others travel. */
#ifndef PENCIL_LOCAL_WORK_H
#define PENCIL_LOCAL_WORK_H

#include "device.h"

/* Queues a kernel that reads the boxes of this node where they lie, in place of their copy. */
typedef pencil_status BoxReader(const void *user, const BoxCopy *boxes, int count, Stream stream);

/* Ranks may differ in `user` and in the parts. With planes of the source in order, the work makes
   the source, and reads nothing else that the movement writes. */
typedef struct {
    pencil_status (*queue)(const void *user, int64_t part, Stream stream);
    BoxReader *read; /* may be NULL */
    const void *user;
    int64_t parts, part_bytes; /* which lie end to end */
} LocalWork;

static inline bool has_local_work(const LocalWork *work) {
    return work->queue || work->read;
}

#endif
