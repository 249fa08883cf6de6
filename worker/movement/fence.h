/* Direct reads lie between two fences, "sources ready" and "reads finished". Each is between a rank
   and its neighbours on the node, and is of one of three kinds:

   - On the host, a rank waits for its stream and then sends a note. So does every blocking call.
   - With events, it records a shared event and sends a note, on which the other waits for that
   event.
   - With flags, the streams meet by themselves, as in flags.h. Only this can go into a graph. */
#ifndef PENCIL_FENCE_H
#define PENCIL_FENCE_H

#include "execution.h"
#include "plan.h"

typedef enum { FENCE_READY, FENCE_FINISHED, FENCE_COUNT } Fence;

typedef struct Fences {
    FenceKind kind;               /* for calls on a stream */
    Event (*events)[FENCE_COUNT]; /* by node rank; NULL until first needed */
    Buffer *flags;                /* begins with a Flags; NULL unless they work */
    Buffer *trouble;              /* pinned, and begins with the word for it */
    char why_no_flags[sizeof(pencil_error){0}.message];
} Fences;

/* Collective. The first does nothing the second time. The others leave `bytes` of room after the
   Flags and after the word for trouble, and take both away again. */
pencil_status fences_open_events(pencil_context *context);
pencil_status fences_open_flags(pencil_context *context, int64_t bytes);
void fences_close_flags(pencil_context *context);

/* Local. */
void fences_close_events(pencil_context *context);
Meeting fences_meeting(const pencil_context *context, uint64_t peers, uint64_t signature,
                       int64_t patience_ns);
Trouble fences_trouble(const pencil_context *context);
void fences_call_off(pencil_context *context); /* ends this GPU's waits, and so the context's use */

/* Among neighbours, once they have greeted each other. The first says that this rank has come to
   the fence, and the second holds its stream back until they have. */
void fence_signal(Execution *run, const Plan *plan, Fence fence);
void fence_await(Execution *run, const Plan *plan, Fence fence);

/* With flags, outside a graph: both fences, and between them the first `count` of the plan's
 * copies. */
void fence_copies(Execution *run, const Plan *plan, int count);

#endif
