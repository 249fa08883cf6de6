/* A transfer is a movement on a backend, prepared once and then run any number of times, on any
   memory for which it still holds. Running takes no vote: ranks meet only on their node's board
   and in their messages. */
#ifndef PENCIL_TRANSFER_H
#define PENCIL_TRANSFER_H

#include "execution.h"
#include "rounds.h"
#include "source.h"

typedef struct {
    Movement movement;
    Backend backend;
    Group group;                   /* of size 0 for all ranks */
    bool sends_to_self;            /* even where a copy would do */
    PlanesInOrder planes_in_order; /* ANY_PLANES unless its local work comes in parts */
} MoveRequest;

typedef struct {
    pencil_context *context;
    Backend backend;
    char backend_name[24];
    Group group;
    Plan *plan;
    LocalWork work;
    Source source;
    Rounds rounds;

    /* What the ranks have agreed on. */
    bool peers_read, has_messages;
    bool strides_differ; /* among their sources */
    bool is_frugal;      /* it takes no memory that would only save time */
    Detour detour;       /* the highest of any rank */
    bool needs_pool;     /* for some rank's mirror */
} Transfer;

/* Local. Afterwards the transfer is to be closed, whatever happened. */
pencil_status transfer_open(pencil_context *context, const MoveRequest *request,
                            Transfer *transfer);
void transfer_close(Transfer *transfer);

/* Collective. Agrees on the way, connects, and adds to `needs`. The operands may overlap. */
pencil_status transfer_prepare(Transfer *transfer, Operand from, Operand to, bool is_frugal,
                               Needs *needs);

/* Collective, once the pool provides those needs. Lets the peers map what they will read. */
pencil_status transfer_map(const Transfer *transfer, Operand from);

/* Local, before each run. Whether what was agreed is also right for this memory. */
bool transfer_holds(Transfer *transfer, Operand from, Operand to);

/* Collective. Nothing may write the source until `run->is_read` is false again. */
void transfer_run(Transfer *transfer, Execution *run, Operand to);

/* Collective over the node. Waits until its ranks have finished all that they have queued. */
void execution_settle(Execution *run);

#endif
