#include "exports.h"

#include <stdlib.h>
#include <string.h>

typedef struct StaleMapping {
    Mapping mapping;
    struct StaleMapping *next;
} StaleMapping;

static bool has_slot(const SlotSet *set, int64_t slot) {
    return set->bits[slot / 64] >> slot % 64 & 1;
}

static void put_slot(SlotSet *set, int64_t slot, bool is_in) {
    uint64_t *word = &set->bits[slot / 64];
    *word = (*word & ~(UINT64_C(1) << slot % 64)) | (uint64_t)is_in << slot % 64;
}

pencil_status exports_open(Exports *exports) {
    Team *team = exports->team;
    pencil_status status;
    exports->peers = team_calloc(team, team->node_size, sizeof *exports->peers, &status);
    TRY(status);
    exports->told = team_calloc(team, 2L * team->node_size, sizeof *exports->told, &status);
    return status;
}

static Provenance trace(const Exports *exports, const char *data) {
    Device *device = exports->queue->device;
    return device->ops->trace(device, data);
}

static Detour detour_of(const Provenance *found, const char *data, int64_t bytes) {
    static const Detour DETOURS[] = {[ORIGIN_HOST] = DETOUR_HOST_MEMORY,
                                     [ORIGIN_MANAGED] = DETOUR_MANAGED,
                                     [ORIGIN_UNSHAREABLE] = DETOUR_UNSHAREABLE};
    if (found->origin != ORIGIN_SHAREABLE)
        return DETOURS[found->origin];
    bool fits = bytes <= found->allocation.bytes - (data - found->allocation.data);
    return fits ? DETOUR_NONE : DETOUR_UNSHAREABLE;
}

static Detour find_among(Exports *exports, int first, int end, const Allocation *allocation,
                         uint64_t serial, int *slot) {
    int unused = -1;
    for (*slot = first; *slot < end; ++*slot) {
        const Export *entry = &exports->own[*slot];
        if (entry->state != EXPORT_UNUSED && entry->serial == serial)
            return entry->state == EXPORT_REFUSED ? DETOUR_MAPPING_FAILED : DETOUR_NONE;
        if (entry->state == EXPORT_UNUSED && unused < 0)
            unused = *slot;
    }
    if (unused < 0)
        return DETOUR_TABLE_FULL;
    *slot = unused;
    Export *entry = &exports->own[unused];
    Device *device = exports->queue->device;
    *entry = (Export){.state = EXPORT_SHARED, .allocation = *allocation, .serial = serial};
    if (unused < MOST_EXPORTS)
        exports->slots_used = (int)max64(exports->slots_used, unused + 1);
    if (device->ops->share(device, allocation, &entry->handle) == PENCIL_OK)
        return DETOUR_NONE;
    entry->state = EXPORT_REFUSED;
    return DETOUR_MAPPING_FAILED;
}

Detour exports_find(Exports *exports, const char *data, int64_t bytes, int *slot) {
    if (exports->switched_off)
        return DETOUR_SWITCHED_OFF;
    Provenance found = trace(exports, data);
    Detour detour = detour_of(&found, data, bytes);
    return detour == DETOUR_NONE
               ? find_among(exports, 0, MOST_EXPORTS, &found.allocation, found.serial, slot)
               : detour;
}

Detour exports_find_own(Exports *exports, const Allocation *allocation, int *slot) {
    return find_among(exports, MOST_EXPORTS, EXPORT_SLOTS, allocation, (uintptr_t)allocation->data,
                      slot);
}

static void drop(Exports *exports, int slot) {
    if (exports->own[slot].state == EXPORT_UNUSED)
        return;
    exports->own[slot].state = EXPORT_UNUSED;
    exports->has_dropped = true;
    for (int peer = 0; peer < exports->team->node_size; peer++)
        put_slot(&exports->peers[peer].given, slot, false);
}

void exports_drop_freed(Exports *exports) {
    for (int slot = 0; slot < exports->slots_used; slot++) {
        const Export *entry = &exports->own[slot];
        if (entry->state == EXPORT_UNUSED)
            continue;
        Provenance now = trace(exports, entry->allocation.data);
        if (now.origin != ORIGIN_SHAREABLE || now.serial != entry->serial)
            drop(exports, slot);
    }
}

static int first_lacking(const ExportPeer *peer, const int *slots, int count) {
    for (int i = 0; i < count; i++)
        if (slots[i] >= 0 && !has_slot(&peer->given, slots[i]))
            return slots[i];
    return -1;
}

bool exports_lack(const Exports *exports, int peer, const int *slots, int count) {
    return first_lacking(&exports->peers[peer], slots, count) >= 0;
}

News exports_tell(Exports *exports, int peer, const int *slots, int count) {
    ExportPeer *theirs = &exports->peers[peer];
    int slot = first_lacking(theirs, slots, count);
    News news = {.keeps = theirs->given, .new_slot = slot, .refusal = theirs->refusal};
    theirs->refusal = 0;
    if (slot >= 0) {
        news.new_bytes = exports->own[slot].allocation.bytes;
        news.handle = exports->own[slot].handle;
        put_slot(&theirs->given, slot, true);
        put_slot(&theirs->on_offer, slot, true);
    }
    return news;
}

void exports_conclude(Exports *exports, int peer, bool was_broken_off) {
    ExportPeer *theirs = &exports->peers[peer];
    for (int i = 0; was_broken_off && i < EXPORT_SLOTS / 64; i++)
        theirs->given.bits[i] &= ~theirs->on_offer.bits[i];
    theirs->on_offer = (SlotSet){0};
    theirs->refusal = 0;
}

static void unmap(const Exports *exports, Mapping mapping) {
    Device *device = exports->queue->device;
    device->ops->unmap(device, mapping.data, mapping.bytes);
}

static void unmap_stale(Exports *exports) {
    while (exports->stale) {
        StaleMapping *stale = exports->stale;
        exports->stale = stale->next;
        unmap(exports, stale->mapping);
        free(stale);
    }
}

/* Without memory to note it in, a mapping lasts as long as the process. */
static void unmap_later(Exports *exports, Mapping mapping) {
    StaleMapping *stale = malloc(sizeof *stale);
    if (!stale)
        return;
    *stale = (StaleMapping){mapping, exports->stale};
    exports->stale = stale;
}

static void keep_only(Exports *exports, ExportPeer *peer, const SlotSet *keeps, bool is_captured) {
    if (!is_captured)
        unmap_stale(exports);
    if (memcmp(&peer->mapped, keeps, sizeof *keeps) == 0)
        return;
    for (int slot = 0; slot < EXPORT_SLOTS; slot++) {
        if (!has_slot(&peer->mapped, slot) || has_slot(keeps, slot))
            continue;
        put_slot(&peer->mapped, slot, false);
        if (is_captured)
            unmap_later(exports, peer->mappings[slot]);
        else
            unmap(exports, peer->mappings[slot]);
    }
}

void exports_hear(Exports *exports, int peer, const News *news, bool is_captured) {
    Device *device = exports->queue->device;
    ExportPeer *theirs = &exports->peers[peer];
    if (news->refusal > 0) {
        exports->own[news->refusal - 1].state = EXPORT_REFUSED;
        put_slot(&theirs->given, news->refusal - 1, false);
    }
    keep_only(exports, theirs, &news->keeps, is_captured);
    if (news->new_bytes == 0)
        return;
    Mapping *mapping = &theirs->mappings[news->new_slot];
    mapping->bytes = news->new_bytes;
    if (device->ops->map(device, &news->handle, mapping->bytes, &mapping->data) == PENCIL_OK)
        put_slot(&theirs->mapped, news->new_slot, true);
    else
        theirs->refusal = news->new_slot + 1;
}

static pencil_status tell_all_peers(Exports *exports) {
    Team *team = exports->team;
    /* An earlier call on a stream may still be reading through what is about to be unmapped. */
    TRY(team_vote(team, queue_settle(exports->queue), NULL));
    SlotSet *told = exports->told, *heard = told + team->node_size;
    for (int peer = 0; peer < team->node_size; peer++)
        told[peer] = exports->peers[peer].given;
    MPI_Request request;
    TRY(MPI_CALL(MPI_Ialltoall, told, sizeof *told, MPI_BYTE, heard, sizeof *heard, MPI_BYTE,
                 team->node, &request));
    TRY(team_wait(team, 1, &request));
    for (int peer = 0; peer < team->node_size; peer++)
        keep_only(exports, &exports->peers[peer], &heard[peer], false);
    exports->has_dropped = false;
    return team_vote(team, PENCIL_OK, NULL);
}

pencil_status exports_collect(Exports *exports) {
    exports_drop_freed(exports);
    Ballot dropped = {{exports->has_dropped}};
    TRY(team_vote(exports->team, PENCIL_OK, &dropped));
    return dropped.word[0] ? tell_all_peers(exports) : PENCIL_OK;
}

pencil_status exports_withdraw(Exports *exports, const char *data) {
    for (int slot = 0; slot < MOST_EXPORTS; slot++)
        if (!data || exports->own[slot].allocation.data == data)
            drop(exports, slot);
    return exports_collect(exports);
}

pencil_status exports_withdraw_own(Exports *exports) {
    for (int slot = MOST_EXPORTS; slot < EXPORT_SLOTS; slot++)
        drop(exports, slot);
    return exports_collect(exports);
}

void exports_close(Exports *exports) {
    for (int peer = 0; exports->peers && peer < exports->team->node_size; peer++)
        keep_only(exports, &exports->peers[peer], &(SlotSet){0}, false);
    free(exports->peers);
    free(exports->told);
    *exports = (Exports){0};
}
