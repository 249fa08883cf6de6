/* Times the links between ranks. It goes in turns, in each of which every rank receives from one
   other rank and sends to one, so their number does not grow with the number of ranks. */
#ifndef PENCIL_SPEEDS_H
#define PENCIL_SPEEDS_H

#include "sample.h"
#include "transport/transport.h"

/* Ranks; -1 where this one does not receive, or does not send. */
typedef struct {
    int from, to;
} Turn;

/* The same number of turns on all ranks. */
typedef struct {
    int count;
    Turn turns[MOST_NODE_LINKS];
} Schedule;

/* Collective. Each rank meets the next MOST_NODE_LINKS of its node; and on the next node and on the
   one before, the rank that has its own place there. */
pencil_status schedule_turns(Team *team, Schedule *within_nodes, Schedule *between_nodes);

/* A backend that is ready to carry samples: through its transport, or by reading the peers if it
   `reads_node`. */
typedef struct {
    const Sample *sample; /* NULL until it is opened */
    Backend backend;
    Buffer *pinned; /* if it is staged through the host: what is sent, then what is received */
    int64_t bytes;  /* in each pass */
} Carrier;

/* Collective. After a failure it is still to be closed. */
pencil_status carrier_open(const Sample *sample, const Backend *backend, Carrier *carrier);
void carrier_close(Carrier *carrier);

/* Collective. A first pass, which opens the connections. Wrong bytes are PENCIL_SYSTEM_ERROR. */
pencil_status carrier_check(const Carrier *carrier, Turn turn);

/* With the turn's other ranks. Returns once the bytes have arrived. */
pencil_status carrier_pass(const Carrier *carrier, Turn turn);

/* Collective. As review_transport(), with the voted status of passes. */
pencil_status carrier_review(const Carrier *carrier, pencil_status status);

typedef struct {
    double gb_per_s[MOST_NODE_LINKS]; /* into this rank, in each turn */
    double pace; /* GB/s over all turns, each as slow as its slowest link: the same on all ranks */
} Speeds;

/* Collective. Checks and times each turn, quickly. */
pencil_status measure_speeds(const Sample *sample, const Backend *backend, const Schedule *schedule,
                             Speeds *speeds);

#endif
