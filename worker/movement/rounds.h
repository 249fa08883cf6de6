/* Carries a plan's messages through a transport. They go in rounds, each with up to one chunk for
   every peer, through two slots of workspace by turns: while one round travels, the last is
   unpacked and the next is packed. Short messages on an unpipelined backend make a single round. */
#ifndef PENCIL_ROUNDS_H
#define PENCIL_ROUNDS_H

#include "local_work.h"
#include "memory/pool.h"
#include "team/outcome.h"
#include "transport/transport.h"

/* One side of the exchange. */
typedef struct {
    char *data;
    int64_t bytes;
    bool lends_itself; /* the transport may use it without packing */
    bool is_mirror;
    bool is_remote; /* pinned memory beside a GPU */
} Side;

typedef struct {
    Round round;
    const Transport *transport;
    void *state;
    Side from, to;
    const LocalWork *work;
    int64_t parts_queued; /* of that work */
    int64_t count, chunk; /* rounds, and elements to a peer in each */
    bool through_host;
    char *slots, *pinned_slots;
    int64_t slot_bytes, pinned_slot_bytes;
    int64_t offered_bytes; /* that the slots take of the caller's workspace, if they lie there */
} Rounds;

/* Local. Sets count and chunk from the longest message and the most peers of any rank. */
void rounds_divide(Rounds *rounds, bool pipelined, int64_t longest_message, int64_t most_peers);

/* Collective. Lays out the slots: in the caller's workspace if they fit, or else in the pool's. */
pencil_status rounds_prepare(Rounds *rounds, int64_t offered_bytes, Needs *needs);

/* Collective, at the start of each run, once both sides have their `data`. */
pencil_status rounds_begin(Rounds *rounds, char *offered, Stream stream);

/* Collective. The caller's own copies belong between the two, where they overlap the transfer. */
void rounds_start(Rounds *rounds, Outcome *outcome);
void rounds_finish(Rounds *rounds, Outcome *outcome);

#endif
