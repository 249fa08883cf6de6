/* Lets the streams of a node's ranks wait for each other without their hosts. In a "meeting", a
   rank tells some peers that its stream has come this far, by a store into their memory, and waits
   until each has told it the same. Every pair counts its own meetings, on the device, so a meeting
   can be replayed in a graph. */
#ifndef PENCIL_FLAGS_H
#define PENCIL_FLAGS_H

#include <stdint.h>

enum { MOST_FLAG_RANKS = 64 };

/* What a rank has for one peer. It fills a line of the cache. */
typedef struct Flag {
    uint64_t heard;      /* written by that peer alone, with flag_word() */
    struct Flag *theirs; /* that peer's flag for this rank, as it is mapped here */
    uint32_t meetings;
    char unused[108];
} Flag;

/* In device memory that the peers have mapped. It starts as zeros, but for `theirs`. */
typedef struct {
    Flag peers[MOST_FLAG_RANKS]; /* by node rank */
    uint32_t is_troubled;
} Flags;

/* After its first trouble a rank waits in no further meeting, and passes the trouble on in each. */
typedef enum {
    TROUBLE_NONE,
    TROUBLE_PASSED_ON,
    TROUBLE_TIMED_OUT,
    TROUBLE_OTHER_CALL, /* the peer came with another signature */
    TROUBLE_CALLED_OFF, /* set by the host, to end a wait */
    TROUBLE_NCCL,       /* not in a meeting: NCCL failed in work that was left queued */
} Trouble;

typedef struct {
    Flags *flags;
    uint64_t peers;     /* a bit for each node rank to meet */
    uint32_t signature; /* of the call */
    int64_t patience_ns;
    volatile uint32_t
        *trouble; /* a Trouble, in pinned memory, which the host may read at any time */
} Meeting;

/* No meeting gives this word, since flag_word() clears the lowest bit. */
#define FLAG_TROUBLED UINT64_MAX

#ifdef __CUDACC__
#define FLAG_FUNCTION __device__ inline
#else
#define FLAG_FUNCTION static inline
#endif

FLAG_FUNCTION uint64_t flag_word(uint32_t meeting, uint32_t signature) {
    return (uint64_t)meeting << 32 | (uint32_t)(signature << 1);
}

/* Whether a peer has yet to come to the meeting of this word. Counts may wrap around. */
FLAG_FUNCTION int flag_is_behind(uint64_t heard, uint64_t word) {
    return heard != FLAG_TROUBLED && (int32_t)(uint32_t)((heard >> 32) - (word >> 32)) < 0;
}

/* Once it is not behind. A peer that is a meeting ahead has compared the signatures itself. */
FLAG_FUNCTION Trouble flag_trouble(uint64_t heard, uint64_t word) {
    if (heard == FLAG_TROUBLED)
        return TROUBLE_PASSED_ON;
    return heard >> 32 == word >> 32 && heard != word ? TROUBLE_OTHER_CALL : TROUBLE_NONE;
}

#endif
