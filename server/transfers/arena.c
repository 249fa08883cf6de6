#include "transfers/arena.h"

#include "base/limits.h"
#include "base/problem.h"

#include <string.h>

/* The first free run of `wanted` blocks, or else the longest. Returns its length. */
static int find_run(const Arena *arena, int64_t wanted, int *first) {
    int longest = 0;
    for (int block = 0, run = 0; block < ARENA_BLOCKS && longest < wanted; block++) {
        run = arena->taken[block] ? 0 : run + 1;
        if (run > longest) {
            longest = run;
            *first = block + 1 - run;
        }
    }
    return longest;
}

pencil_status arena_lease(Arena *arena, int64_t wanted, Lease *lease) {
    HOLD(&arena->lock);
    int64_t share = (ARENA_BLOCKS - MAX_CONNECTIONS - arena->taken_count) / 2;
    int first = 0;
    int blocks =
        find_run(arena, max64(1, min64(share, ceil_div(wanted, ARENA_BLOCK_BYTES))), &first);
    memset(arena->taken + first, true, (size_t)blocks);
    arena->taken_count += blocks;
    *lease = (Lease){(int64_t)first * ARENA_BLOCK_BYTES, (int64_t)blocks * ARENA_BLOCK_BYTES};
    if (blocks == 0)
        return REFUSE(TOO_MANY_TRANSFERS, "", "too many transfers are open; try again shortly");
    return PENCIL_OK;
}

void arena_return(Arena *arena, Lease lease) {
    int blocks = (int)(lease.bytes / ARENA_BLOCK_BYTES);
    HOLD(&arena->lock);
    memset(arena->taken + lease.offset / ARENA_BLOCK_BYTES, false, (size_t)blocks);
    arena->taken_count -= blocks;
}
