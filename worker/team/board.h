/* A page of memory that a node's ranks share. A barrier through it takes well under a microsecond
   and, unlike MPI's, lets a waiting rank sleep. */
#ifndef PENCIL_BOARD_H
#define PENCIL_BOARD_H

#include "team.h"

/* A ballot, and the highest `size - rank` of the ranks that failed. */
typedef struct {
    Ballot ballot;
    int64_t failure;
} Vote;

/* Collective. Leaves team->board NULL on all ranks if any cannot map its node's. */
pencil_status board_open(Team *team);
void board_close(Board *board);

/* Collective over the node. */
void board_vote(Team *team, Vote *vote);

/* The node's first rank rings, and the others wake. */
void board_ring(Board *board);
void board_await_ring(Board *board);

void board_beat(Board *board);
uint64_t board_heartbeat(const Board *board, int node_rank);

#endif
