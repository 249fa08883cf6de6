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
    int64_t least_slot_bytes; /* where all ranks must have slots of one size */
} Rounds;

/* Local. Sets count and chunk from the longest message and the most peers of any rank. */
void rounds_divide(Rounds *rounds, bool pipelined, int64_t longest_message, int64_t most_peers);

/* Local. Lays out the slots for these two sides. */
void rounds_lay_out(Rounds *rounds, Side from, Side to);

/* Collective. The slots take `taken` bytes of the caller's workspace if they fit, or add to
 * `needs`. */
pencil_status rounds_prepare(Rounds *rounds, int64_t offered_bytes, Needs *needs, int64_t *taken);

/* Local, for each run. Finds the slots their place. */
pencil_status rounds_take_slots(Rounds *rounds, Mapping offered);

/* Among those that its transport needs, at the start of each run. */
pencil_status rounds_begin(Rounds *rounds, Stream stream);

/* Collective. The caller's own copies belong between the two, where they overlap the transfer. */
void rounds_start(Rounds *rounds, Outcome *outcome);
void rounds_finish(Rounds *rounds, Outcome *outcome);

#endif
