/* Where a movement reads from. Peers read a rank's source where it lies, unless they cannot map it,
   cannot know its strides, would fetch a thin face over a link, or its own destination overlaps it.
   That rank then first packs the boxes concerned, and no others, into a mirror. */
#ifndef PENCIL_SOURCE_H
#define PENCIL_SOURCE_H

#include "context.h"
#include "plan.h"

/* An allocation of this rank's that its peers have mapped, or can. */
typedef struct {
    int64_t id; /* as in a Location */
    const char *data;
} Readable;

typedef struct {
    pencil_context *context;
    const Plan *plan;
    Operand from, to;
    Readable readable; /* what peers will read from this rank */
    Detour detour;
    bool rests;    /* the destination already holds the whole result */
    bool overlaps; /* all that is read comes from the mirror, not only the peers' boxes */
    bool needs_pool;
    char *mirror;
    Mapping offered; /* what is left of the caller's workspace */
} Source;

/* Local. `strides_differ` says that ranks have different halos or padding, and `lacks_room` that
   thin faces must be read where they lie. May add news to the exports. */
Source source_examine(pencil_context *context, const Plan *plan, Operand from, Operand to,
                      bool strides_differ, bool lacks_room);

/* In words, for the caller. */
const char *detour_reason(Detour detour);

/* Local. */
int64_t source_mirror_bytes(const Source *source);

/* Collective over the node, before each read. `any_mirrors` says whether any rank has a mirror. */
pencil_status source_locate_peers(const Source *source, bool any_mirrors);

/* Local; each is one launch. */
pencil_status source_fill_mirror(const Source *source, Stream stream);
pencil_status source_read_boxes(const Source *source, Stream stream);

#endif
