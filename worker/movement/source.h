/* Where a movement reads from. Peers read a rank's source where it lies, unless they cannot map it,
   would fetch a thin face over a link, or its own destination overlaps it. That rank then first
   packs the boxes concerned, and no others, into a mirror. All of this is local. */
#ifndef PENCIL_SOURCE_H
#define PENCIL_SOURCE_H

#include "context.h"
#include "plan.h"

/* A place in a rank's memory, in terms that its peers understand. */
typedef struct {
    int64_t id; /* a buffer's, or below zero: -1 less the slot of one of that rank's exports */
    int64_t offset;
} Whereabouts;

/* Where a rank's source lies: each field's first owned point, or else in a mirror the first box for
   the reader. */
typedef struct Location {
    int64_t is_packed, stride[3];
    Whereabouts fields[MOST_MOVED_FIELDS];
} Location;

/* The memory that a transfer runs on. There are several sources only in a halo update, where each
   is its own destination. */
typedef struct {
    Operand from[MOST_MOVED_FIELDS], to;
} Operands;

typedef struct {
    pencil_context *context;
    Plan *plan;
    const Operands *operands;
    Detour detour;
    bool rests;    /* the destination already holds the whole result */
    bool overlaps; /* all that is read comes from the mirror, not only the peers' boxes */
    bool needs_pool;
    char *mirror;
    Mapping offered; /* what is left of the caller's workspace */

    /* What peers will read: the start of each field, or of the mirror alone, and its export or -1.
     */
    Whereabouts starts[MOST_MOVED_FIELDS];
    int slots[MOST_MOVED_FIELDS];
} Source;

/* `lacks_room` says that thin faces must be read where they lie. May add to the exports. */
Source source_examine(pencil_context *context, Plan *plan, const Operands *operands,
                      bool lacks_room);

/* In words, for the caller. */
const char *detour_reason(Detour detour);

int64_t source_mirror_bytes(const Source *source);

/* Finds the mirror a place, if it `needs_pool`. */
pencil_status source_take_pool(Source *source, bool is_captured);

Location source_location(const Source *source, const Neighbour *reader);

/* Each is one launch. The second needs the context's locations. */
pencil_status source_fill_mirror(const Source *source, Stream stream);
pencil_status source_read_boxes(const Source *source, Stream stream);

/* Only puts those boxes in the plan's `copies`, and returns their number. */
int source_list_reads(const Source *source);

#endif
