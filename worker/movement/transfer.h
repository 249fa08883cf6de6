/* A transfer is a movement on a backend, prepared once and then run any number of times. A run
   meets only this rank's neighbours, and takes whatever memory it is given: the ranks have agreed
   only on what no rank's memory can change. */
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
    int more_fields; /* laid out alike, whose halos are updated along with the first */
} MoveRequest;

/* What the ranks have agreed on. */
typedef struct {
    Backend backend;
    char backend_name[24];
    bool peers_read, has_messages;
    int64_t longest_message, most_peers;
    bool is_frugal; /* it takes no memory that would only save time */

    /* Of the memory that it was prepared with. */
    Detour detour;   /* the highest of any rank */
    bool needs_pool; /* for some rank's mirror */
    bool is_plain;   /* peers read one of the pool's buffers, with the same strides on all ranks */
} Terms;

typedef struct {
    pencil_context *context;
    Group group;
    Plan *plan;
    LocalWork work;
    Terms terms;
    Detour own_detour; /* as it was prepared, like the next two */
    bool own_needs_pool;
    int64_t offered_bytes;

    Operands operands; /* to be set before it is prepared, asked about or run */
    Source source;
    Rounds rounds;
} Transfer;

/* Local. Afterwards the transfer is to be closed, whatever happened. */
pencil_status transfer_open(pencil_context *context, const MoveRequest *request,
                            Transfer *transfer);
void transfer_close(Transfer *transfer);

/* Collective. Agrees on the terms, connects, and adds to `needs`. The operands may overlap. */
pencil_status transfer_prepare(Transfer *transfer, bool is_frugal, Needs *needs);

/* Local, in its place. Takes the terms of one that differs only in this rank's margins. */
void transfer_prepare_like(Transfer *transfer, const Transfer *prepared);

/* Collective, once the pool provides those needs. Lets the peers map the pool's buffers. */
pencil_status transfer_map(const Transfer *transfer);

/* Local, and alike on all ranks. Whether a run needs nothing that takes all ranks. */
bool transfer_is_set_up(const Transfer *transfer);
bool transfer_needs_all_ranks(const Transfer *transfer); /* even then, for its transport */

/* Local. Whether this memory also takes the way that was prepared, and so no memory of its own. */
bool transfer_holds(Transfer *transfer);

/* Among neighbours. Nothing may write the source until execution_finish_reads(), or a vote. */
void transfer_run(Transfer *transfer, Execution *run);
void execution_finish_reads(Execution *run);

#endif
