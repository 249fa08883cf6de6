/* Work on a rank's destination that is queued right behind the movement. Ranks that share a GPU
   take turns, and this saves each of them a turn.

   Work that takes each plane of a dense destination by itself, along the axis that is slowest
   there, can be given in parts. Messages then bring the planes in order, and a part is worked on
   while the next ones travel. */
#ifndef PENCIL_SEQUEL_H
#define PENCIL_SEQUEL_H

#include "device.h"

/* Has at most one of the two functions, and the same one on all ranks. */
typedef struct {
    pencil_status (*queue)(const void *user, Stream stream);
    pencil_status (*queue_part)(const void *user, int64_t part, Stream stream);
    const void *user;
    int64_t parts, part_bytes; /* which lie end to end; ranks may differ in these */
} Sequel;

#endif
