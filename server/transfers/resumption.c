#include "transfers/resumption.h"

#include "base/integers.h"
#include "base/scope.h"

#include <stddef.h>

static SentArray *find(Resumptions *resumptions, uint64_t array) {
    for (int i = 0; i < REMEMBERED_DOWNLOADS; i++)
        if (resumptions->sent[i].array == array)
            return &resumptions->sent[i];
    return NULL;
}

/* One that broke off is the last to be forgotten. */
static SentArray *least_needed(Resumptions *resumptions) {
    SentArray *least = resumptions->sent;
    for (SentArray *sent = least; sent < resumptions->sent + REMEMBERED_DOWNLOADS; sent++) {
        int fewer_cuts =
            (least->cut_at + least->stale_up_to > 0) - (sent->cut_at + sent->stale_up_to > 0);
        if (fewer_cuts > 0 || (fewer_cuts == 0 && sent->used < least->used))
            least = sent;
    }
    return least;
}

void resumptions_note_start(Resumptions *resumptions, uint64_t array, uint64_t version) {
    HOLD(&resumptions->lock);
    SentArray *sent = find(resumptions, array);
    if (!sent) {
        sent = least_needed(resumptions);
        *sent = (SentArray){0};
    }
    if (sent->version != version)
        *sent = (SentArray){array, version, .stale_up_to = max64(sent->stale_up_to, sent->cut_at),
                            .has_changed = sent->array != 0};
    sent->used = ++resumptions->clock;
}

void resumptions_note_cut(Resumptions *resumptions, uint64_t array, uint64_t version,
                          int64_t position) {
    HOLD(&resumptions->lock);
    SentArray *sent = find(resumptions, array);
    if (sent) {
        int64_t *farthest = sent->version == version ? &sent->cut_at : &sent->stale_up_to;
        *farthest = max64(*farthest, position);
    }
}

bool resumption_is_safe(Resumptions *resumptions, uint64_t array, uint64_t version,
                        int64_t position) {
    HOLD(&resumptions->lock);
    const SentArray *sent = find(resumptions, array);
    return sent && sent->version == version && position > sent->stale_up_to &&
           (!sent->has_changed || position <= sent->cut_at);
}
