#include "prepared.h"

#include "expression.h"

#include <stdlib.h>

_Static_assert(3 * (KEPT_SCRIPTS + 1) < MOST_COMPILED_PROGRAMS, "a script holds up to three");

void prepared_destroy(Prepared *prepared) {
    if (!prepared)
        return;
    pencil_error cause = *pencil_last_error();
    if (script_has_work(&prepared->script)) /* whose plans may still be running */
        queue_settle(&prepared->script.context->queue);
    restore_failure(&cause);
    script_close(&prepared->script);
    free(prepared);
}

void forget_agreements(PreparedCache *cache) {
    cache->agreement_count = 0;
}

void forget_prepared(void *context) {
    PreparedCache *cache = ((pencil_context *)context)->prepared;
    forget_agreements(cache);
    for (int i = 0; i < KEPT_SCRIPTS; i++) {
        prepared_destroy(cache->kept[i]);
        cache->kept[i] = NULL;
    }
}

static void put_first(PreparedCache *cache, int place, Prepared *prepared) {
    for (; place > 0; place--)
        cache->kept[place] = cache->kept[place - 1];
    cache->kept[0] = prepared;
}

Prepared *prepared_find(PreparedCache *cache, uint64_t key, const Prepared *like) {
    for (int place = 0; place < KEPT_SCRIPTS && cache->kept[place]; place++) {
        Prepared *prepared = cache->kept[place];
        if (prepared->key == key &&
            (like ? prepared->serial == like->serial : !prepared->is_variant)) {
            put_first(cache, place, prepared);
            return prepared;
        }
    }
    return NULL;
}

static bool is_agreed(const PreparedCache *cache, const Prepared *prepared, int among) {
    for (int i = 0; i < among; i++)
        if (cache->agreements[i].prepared == prepared)
            return true;
    return false;
}

/* Of those that no agreement needs: one with the same key, or a free place, or else the oldest. */
static int place_for(const PreparedCache *cache, uint64_t key) {
    int oldest = 0;
    for (int place = 0; place < KEPT_SCRIPTS; place++) {
        const Prepared *prepared = cache->kept[place];
        if (prepared && is_agreed(cache, prepared, cache->agreement_count))
            continue;
        if (!prepared || prepared->key == key)
            return place;
        oldest = place;
    }
    return oldest;
}

void prepared_keep(PreparedCache *cache, Prepared *prepared) {
    int place = place_for(cache, prepared->key);
    prepared_destroy(cache->kept[place]);
    put_first(cache, place, prepared);
}

static int place_of_agreement(const PreparedCache *cache, uint64_t shared) {
    int place = 0;
    while (place < cache->agreement_count && cache->agreements[place].shared != shared)
        place++;
    return place;
}

Prepared *agreement_find(const PreparedCache *cache, uint64_t shared) {
    int place = place_of_agreement(cache, shared);
    return place < cache->agreement_count ? cache->agreements[place].prepared : NULL;
}

/* Two agreements have the same script on one rank only if they do on all, so all end alike. */
static void end_oldest_agreements(PreparedCache *cache) {
    int scripts = 0;
    for (int i = 0; i < cache->agreement_count; i++) {
        scripts += !is_agreed(cache, cache->agreements[i].prepared, i);
        if (scripts > MOST_AGREED_SCRIPTS)
            cache->agreement_count = i;
    }
}

void agreement_keep(PreparedCache *cache, uint64_t shared, Prepared *prepared) {
    int place = place_of_agreement(cache, shared);
    bool is_new = place == cache->agreement_count || cache->agreements[place].prepared != prepared;
    if (place == KEPT_AGREEMENTS)
        place--;
    else if (place == cache->agreement_count)
        cache->agreement_count++;
    for (; place > 0; place--)
        cache->agreements[place] = cache->agreements[place - 1];
    cache->agreements[0] = (Agreement){shared, prepared};
    if (is_new)
        end_oldest_agreements(cache);
}
