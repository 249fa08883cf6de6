/* Where a movement reads from. Peers read a rank's source where it lies, unless they cannot map it,
   cannot know its strides, would fetch a thin face over a link, or its own destination overlaps it.
   That rank then first packs the boxes concerned, and no others, into a mirror. */
#ifndef PENCIL_SOURCE_H
#define PENCIL_SOURCE_H

#include "executor.h"

/* An allocation of this rank's that its peers have mapped, or can. */
typedef struct {
    int64_t id; /* as in a Location */
    const char *data;
} Readable;

typedef struct {
    pencil_context *context;
    const MoveRequest *request;
    const Plan *plan;
    Readable readable; /* what peers will read from this rank */
    Detour detour;
    bool rests;    /* the destination already holds the whole result */
    bool overlaps; /* all that is read comes from the mirror, not only the peers' boxes */
    bool mirrors, needs_pool;
    char *mirror;
    Buffer *pooled;  /* the pool's mirror, where any rank needs it */
    Mapping offered; /* what is left of the caller's workspace */
} Source;

/* Local. `strides_differ` says that ranks have different halos or padding, and `lacks_room` that
   thin faces must be read where they lie. May add news to the exports. */
Source source_examine(pencil_context *context, const MoveRequest *request, const Plan *plan,
                      bool strides_differ, bool lacks_room);

/* In words, for the caller. */
const char *detour_reason(Detour detour);

/* Collective. The arguments say what any rank does or needs. */
pencil_status source_prepare(Source *source, bool peers_read, bool mirrors, bool needs_pool);
void source_release(Source *source);

/* Local; each is one launch. */
pencil_status source_fill_mirror(const Source *source, Stream stream);
pencil_status source_read_boxes(const Source *source, Stream stream);

#endif
