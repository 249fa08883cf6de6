/* An operation while it runs. Nothing in it is voted on until the end: a rank that fails leaves out
   its local work, and goes on sending and receiving, so that nobody waits for it. */
#ifndef PENCIL_EXECUTION_H
#define PENCIL_EXECUTION_H

#include "context.h"
#include "plan.h"
#include "team/outcome.h"
#include "team/pulse.h"

typedef enum { FENCES_HOST, FENCES_EVENTS, FENCES_FLAGS } FenceKind; /* see fence.h */

typedef struct {
    pencil_context *context;
    void *arguments; /* the operation's own, of this call */
    Stream stream;
    bool blocks; /* the host waits for the work */
    Outcome outcome;

    /* These are the same on all ranks. */
    bool is_settled;  /* the node's ranks have finished all that they have queued */
    bool is_repeat;   /* no vote has opened it, and none will close it */
    bool is_captured; /* in a graph */
    FenceKind fences;
    uint64_t asked;         /* the call's fingerprint */
    const Plan *being_read; /* by peers, which have yet to say that they have finished */
    const char *backend;
    int transports; /* a bit for each that has carried something */
} Execution;

typedef pencil_status StepFunction(const void *state, Execution *run);

/* Does local work, unless this rank has failed. It counts as progress for as long as it takes,
   except on a GPU, where a wait for it could last for ever. */
static inline void execute_locally(StepFunction *function, const void *state, Execution *run) {
    Pulse *pulse = run->context->device->is_cuda ? NULL : run->context->team.pulse;
    if (run->outcome.first.status != PENCIL_OK)
        return;
    pulse_begin_work(pulse);
    outcome_note(&run->outcome, function(state, run));
    pulse_end_work(pulse);
}

#endif
