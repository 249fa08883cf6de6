#include "exports.h"

#include <stdlib.h>

/* What a rank tells its node. */
typedef struct {
    bool keeps[MOST_EXPORTS];
    int64_t new_slot, new_bytes; /* no bytes: nothing new */
    ShareHandle handle;
} News;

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

Detour exports_find(Exports *exports, const char *data, int64_t bytes, int *slot) {
    if (exports->switched_off)
        return DETOUR_SWITCHED_OFF;
    Provenance found = trace(exports, data);
    Detour detour = detour_of(&found, data, bytes);
    if (detour != DETOUR_NONE)
        return detour;
    int unused = -1;
    for (*slot = 0; *slot < MOST_EXPORTS; ++*slot) {
        const Export *entry = &exports->own[*slot];
        if (entry->state != EXPORT_UNUSED && entry->serial == found.serial)
            return entry->state == EXPORT_REFUSED ? DETOUR_MAPPING_FAILED : DETOUR_NONE;
        if (entry->state == EXPORT_UNUSED && unused < 0)
            unused = *slot;
    }
    if (unused < 0)
        return DETOUR_TABLE_FULL;
    exports->own[unused] = (Export){EXPORT_NEW, found.allocation, found.serial};
    exports->slots_used = (int)max64(exports->slots_used, unused + 1);
    *slot = unused;
    return DETOUR_NONE;
}

static void drop(Exports *exports, Export *entry) {
    exports->has_dropped |= entry->state == EXPORT_MAPPED;
    entry->state = EXPORT_UNUSED;
}

void exports_drop_freed(Exports *exports) {
    for (Export *entry = exports->own; entry < exports->own + exports->slots_used; entry++) {
        if (entry->state == EXPORT_UNUSED)
            continue;
        Provenance now = trace(exports, entry->allocation.data);
        if (now.origin != ORIGIN_SHAREABLE || now.serial != entry->serial)
            drop(exports, entry);
    }
}

static int first_new_slot(const Exports *exports) {
    for (int slot = 0; slot < exports->slots_used; slot++)
        if (exports->own[slot].state == EXPORT_NEW)
            return slot;
    return -1;
}

bool exports_have_news(const Exports *exports) {
    return exports->has_dropped || first_new_slot(exports) >= 0;
}

static News gather_news(Exports *exports) {
    Device *device = exports->queue->device;
    News news = {.new_slot = first_new_slot(exports)};
    for (int slot = 0; slot < MOST_EXPORTS; slot++)
        news.keeps[slot] = exports->own[slot].state == EXPORT_MAPPED;
    if (news.new_slot < 0)
        return news;
    Export *entry = &exports->own[news.new_slot];
    if (device->ops->share(device, &entry->allocation, &news.handle) == PENCIL_OK)
        news.new_bytes = entry->allocation.bytes;
    else
        entry->state = EXPORT_REFUSED;
    return news;
}

/* All but those that `news` keeps; with NULL, all. */
static void unmap_others(Exports *exports, const News *news) {
    Device *device = exports->queue->device;
    for (int peer = 0; peer < exports->team->node_size; peer++)
        for (int slot = 0; slot < MOST_EXPORTS; slot++) {
            Mapping *mapping = &exports->peers[peer][slot];
            if (mapping->data && !(news && news[peer].keeps[slot])) {
                device->ops->unmap(device, mapping->data, mapping->bytes);
                *mapping = (Mapping){0};
            }
        }
}

static pencil_status map_new(Exports *exports, const News *news) {
    Device *device = exports->queue->device;
    for (int peer = 0; peer < exports->team->node_size; peer++) {
        if (peer == exports->team->node_rank || news[peer].new_bytes == 0)
            continue;
        Mapping *mapping = &exports->peers[peer][news[peer].new_slot];
        mapping->bytes = news[peer].new_bytes;
        TRY(device->ops->map(device, &news[peer].handle, mapping->bytes, &mapping->data));
    }
    return PENCIL_OK;
}

static pencil_status exchange_news(Exports *exports, News *news) {
    Team *team = exports->team;
    /* An earlier call on a stream may still be reading through what is about to be unmapped. */
    TRY(team_vote(team, queue_settle(exports->queue), NULL));
    News mine = gather_news(exports);
    TRY(team_allgather(team, team->node, &mine, news, sizeof mine));
    unmap_others(exports, news);
    exports->has_dropped = false;
    Ballot failed = {{map_new(exports, news) != PENCIL_OK}};
    TRY(team_vote(team, PENCIL_OK, &failed));
    if (failed.word[0])
        unmap_others(exports, news);
    if (mine.new_bytes > 0)
        exports->own[mine.new_slot].state = failed.word[0] ? EXPORT_REFUSED : EXPORT_MAPPED;
    return PENCIL_OK;
}

pencil_status exports_publish(Exports *exports) {
    Team *team = exports->team;
    pencil_status status = PENCIL_OK;
    if (!exports->peers)
        exports->peers = team_calloc(team, team->node_size, sizeof *exports->peers, &status);
    if (!exports->peers)
        return status;
    News *news = team_calloc(team, team->node_size, sizeof *news, &status);
    if (news)
        status = exchange_news(exports, news);
    free(news);
    return status;
}

pencil_status exports_collect(Exports *exports) {
    exports_drop_freed(exports);
    Ballot dropped = {{exports->has_dropped}};
    TRY(team_vote(exports->team, PENCIL_OK, &dropped));
    return dropped.word[0] ? exports_publish(exports) : PENCIL_OK;
}

pencil_status exports_withdraw(Exports *exports, const char *data) {
    for (int slot = 0; slot < MOST_EXPORTS; slot++)
        if (!data || exports->own[slot].allocation.data == data)
            drop(exports, &exports->own[slot]);
    return exports_collect(exports);
}

void exports_close(Exports *exports) {
    if (exports->peers)
        unmap_others(exports, NULL);
    free(exports->peers);
    exports->peers = NULL;
}
