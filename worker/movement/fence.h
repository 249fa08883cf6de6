/* Direct reads lie between two fences, "sources ready" and "reads finished". A blocking call makes
   each of a wait and a barrier. On a caller's stream they are shared events instead: every rank
   records its own, a barrier shows that all have, and each stream then waits for its peers'.
   Where ranks share a GPU, calls on a stream wait too, since each event would cost a turn on it. */
#ifndef PENCIL_FENCE_H
#define PENCIL_FENCE_H

#include "pencil.h"
#include "plan.h"

typedef enum { FENCE_READY, FENCE_FINISHED, FENCE_COUNT } Fence;

typedef struct Fences {
    Event (*events)[FENCE_COUNT]; /* by node rank; NULL until first needed */
} Fences;

/* Where a rank's source lies, in terms that its peers understand. */
typedef struct Location {
    int64_t id; /* a buffer's, or below zero: -1 less the slot of one of that rank's exports */
    int64_t offset;
    int64_t is_packed; /* it is a mirror, and the offset is that of the reader's first box */
} Location;

/* Collective. Does nothing the second time. */
pencil_status fences_open(pencil_context *context);

/* Local. */
void fences_close(pencil_context *context);
pencil_status fence_record(pencil_context *context, Fence fence, Stream stream);
pencil_status fence_await(pencil_context *context, Fence fence, Stream stream,
                          const MoveList *peers);

#endif
