/* A page of memory that a node's ranks share. A barrier through it takes well under a microsecond
   and, unlike MPI's, lets a waiting rank sleep. */
#ifndef PENCIL_BOARD_H
#define PENCIL_BOARD_H

#include "team.h"

/* A ballot, and the highest `size - rank` of the ranks that failed. */
typedef struct {
    Ballot ballot;
    int64_t failure;
    int64_t history[2]; /* as a fingerprint in a ballot: see post_history() */
} Vote;

/* Collective. Leaves team->board NULL on all ranks if any cannot map its node's. */
pencil_status board_open(Team *team);
void board_close(Board *board);

/* Collective over the node. Fails if it has waited in vain. */
pencil_status board_vote(Team *team, Vote *vote);

/* Notes travel through MPI, but are counted here, so that a rank can sleep until one has been sent.
   Both take node ranks, and the first note has the number 1. */
void board_count_note(Board *board, int to);
pencil_status board_await_note(Team *team, int from, uint32_t number);

/* The node's first rank rings, and the others wake. */
void board_ring(Board *board);
void board_await_ring(Board *board);

void board_beat(Board *board);
uint64_t board_heartbeat(const Board *board, int node_rank);

#endif
