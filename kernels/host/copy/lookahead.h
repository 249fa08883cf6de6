/* Fetches the next strip while the present one is written, two rows at a time, which memory serves
   faster than all side by side.

   Usually a prefetch is enough. But a strip of narrow elements has more rows than a cache has ways,
   so rows that lie about a power of two apart would evict each other before their turn. Such a
   strip is gathered: its rows are copied side by side, and read from there. */
#ifndef PENCIL_HOST_LOOKAHEAD_H
#define PENCIL_HOST_LOOKAHEAD_H

#include "lines.h"

enum { ROWS_BEFORE_GATHERING = 8 }; /* how far prefetches lead it: few enough for any cache */

typedef struct {
    const char **pair, **end;
    int64_t at, row_bytes;
    char *gathered; /* where the pair goes, or NULL */
} Lookahead;

ALWAYS_INLINE Lookahead start_lookahead(Transposition *shared, Strip *next) {
    bool uses_every_line = shared->from_stride <= max64(LINE, shared->element_bytes);
    Lookahead ahead = {.pair = next->rows,
                       .end = next->rows + (uses_every_line ? next->count : 0),
                       .row_bytes = next->columns * shared->from_stride};
    if (!shared->gathers || ahead.row_bytes < LINE)
        return ahead;
    shared->turn = !shared->turn;
    ahead.gathered = shared->gathered[shared->turn];
    for (int row = 0; row < ROWS_BEFORE_GATHERING && row < next->count; row++)
        for (int64_t at = 0; at < ahead.row_bytes; at += LINE)
            __builtin_prefetch(next->rows[row] + at);
    return ahead;
}

ALWAYS_INLINE void prefetch_pair(const char *const *pair, int64_t at) {
    __builtin_prefetch(pair[0] + at);
    __builtin_prefetch(pair[1] + at);
}

/* An odd number of lines, which spreads the rows over all cache sets. */
ALWAYS_INLINE int64_t gathered_pitch(const Lookahead *ahead) {
    return (ceil_div(ahead->row_bytes, LINE) | 1) * LINE;
}

/* Takes one line of each row of the pair. */
ALWAYS_INLINE void look_ahead(Lookahead *ahead, bool may_gather) {
    if (ahead->pair >= ahead->end)
        return;
    bool gathers = may_gather && ahead->gathered;
    const char **prefetched = ahead->pair;
    if (gathers && ahead->end - ahead->pair > ROWS_BEFORE_GATHERING)
        prefetched += ROWS_BEFORE_GATHERING;
    prefetch_pair(prefetched, ahead->at);
    /* The last line steps back, so as not to read beyond the rows. */
    int64_t at = min64(ahead->at, ahead->row_bytes - LINE);
    for (int row = 0; gathers && row < 2; row++)
        move_line(ahead->gathered + row * gathered_pitch(ahead) + at, ahead->pair[row] + at);
    ahead->at += LINE;
    if (ahead->at < ahead->row_bytes)
        return;
    prefetch_pair(prefetched, ahead->row_bytes - 1);
    for (int row = 0; gathers && row < 2; row++, ahead->gathered += gathered_pitch(ahead))
        ahead->pair[row] = ahead->gathered;
    ahead->at = 0;
    ahead->pair += 2;
}

#endif
