/* Times the links between ranks. It goes in turns, in each of which every rank receives from one
   other rank and sends to one, so their number does not grow with the number of ranks. */
#ifndef PENCIL_SPEEDS_H
#define PENCIL_SPEEDS_H

#include "sample.h"
#include "transport/transport.h"

/* Ranks, or -1 for a rank that sits this turn out. */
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

typedef struct {
    double gb_per_s[MOST_NODE_LINKS]; /* into this rank, in each turn */
    double pace; /* GB/s over all turns, each as slow as its slowest link: the same on all ranks */
} Speeds;

/* Collective. Through the backend's transport, or by reading the peers if it `reads_node`. Wrong
   bytes are PENCIL_SYSTEM_ERROR. */
pencil_status measure_speeds(const Sample *sample, const Backend *backend, const Schedule *schedule,
                             Speeds *speeds);

#endif
