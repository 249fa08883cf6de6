/* Divides the worker's arena among transfers, for any thread. One block is kept back for every
   connection there can be, and a transfer gets at most half of the rest, so stalled clients can
   make others' pieces smaller but never stop them. */
#ifndef PENCILD_ARENA_H
#define PENCILD_ARENA_H

#include "worker.h"

#include <pthread.h>

enum { ARENA_BLOCK_BYTES = 128 << 10, ARENA_BLOCKS = ARENA_BYTES / ARENA_BLOCK_BYTES };

typedef struct {
    pthread_mutex_t lock;
    bool taken[ARENA_BLOCKS];
    int taken_count;
} Arena;

typedef struct {
    int64_t offset, bytes;
} Lease;

/* Whole blocks for `wanted` bytes, or fewer. */
pencil_status arena_lease(Arena *arena, int64_t wanted, Lease *lease);

/* Accepts an empty lease. */
void arena_return(Arena *arena, Lease lease);

#endif
