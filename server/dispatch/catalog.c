#include "dispatch/catalog.h"

#include <stdlib.h>
#include <string.h>

enum { NAMES_OFFERED = 8 };

pencil_description describe(const Field *field) {
    pencil_description description = {.grid = field->grid.settings, .settings = field->settings};
    memcpy(description.basis, field->basis, sizeof description.basis);
    return description;
}

const double *field_coordinates(const Field *field, int dim) {
    pencil_description description = describe(field);
    return placement_coordinates(&field->placement, &description, dim);
}

void catalog_init(Catalog *catalog, const char *noun, int missing, size_t entry_bytes) {
    *catalog = (Catalog){.lock = PTHREAD_MUTEX_INITIALIZER,
                         .noun = noun,
                         .missing = missing,
                         .entry_bytes = entry_bytes,
                         .most = MAX_NAMES};
}

void catalog_free(Catalog *catalog) {
    free(catalog->entries);
}

/* An entry's address is also that of its name. */
static char *entry_at(const Catalog *catalog, size_t index) {
    return catalog->entries + index * catalog->entry_bytes;
}

/* Sets `index` to where the name is, or would go. */
static bool locate(const Catalog *catalog, const char *name, size_t *index) {
    size_t low = 0, high = catalog->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(entry_at(catalog, middle), name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *index = low;
    return low < catalog->count && strcmp(entry_at(catalog, low), name) == 0;
}

bool catalog_find(Catalog *catalog, const char *name, void *entry) {
    size_t index;
    pthread_mutex_lock(&catalog->lock);
    bool found = locate(catalog, name, &index);
    if (found)
        memcpy(entry, entry_at(catalog, index), catalog->entry_bytes);
    pthread_mutex_unlock(&catalog->lock);
    return found;
}

bool catalog_next(Catalog *catalog, const char *name, void *entry) {
    size_t index;
    pthread_mutex_lock(&catalog->lock);
    if (locate(catalog, name, &index))
        index++;
    bool found = index < catalog->count;
    if (found)
        memcpy(entry, entry_at(catalog, index), catalog->entry_bytes);
    pthread_mutex_unlock(&catalog->lock);
    return found;
}

static Phrase offer_names(Catalog *catalog) {
    const char *names[NAMES_OFFERED + 1] = {NULL};
    Phrase offer = {""};
    pthread_mutex_lock(&catalog->lock);
    if (catalog->count > NAMES_OFFERED) {
        phrase_append(&offer, "use one from GET /v1/%ss, or ", catalog->noun);
    } else if (catalog->count > 0) {
        for (size_t i = 0; i < catalog->count; i++)
            names[i] = entry_at(catalog, i);
        phrase_append(&offer, "use %.200s, or ", phrase_choices(names).text);
    }
    pthread_mutex_unlock(&catalog->lock);
    return offer;
}

pencil_status catalog_get(Catalog *catalog, const char *key, const char *name, void *entry) {
    if (catalog_find(catalog, name, entry))
        return PENCIL_OK;
    return REFUSE(catalog->missing, key,
                  "there is no %s \"%.64s\"; %screate it with PUT /v1/%ss/NAME", catalog->noun,
                  name, offer_names(catalog).text, catalog->noun);
}

pencil_status catalog_reserve(Catalog *catalog) {
    if (catalog->count >= catalog->most)
        return REFUSE(LIMIT_EXCEEDED, "",
                      "there are %zu %ss, the most there can be%s%s; delete some", catalog->most,
                      catalog->noun, catalog->why_no_more ? ": " : "",
                      catalog->why_no_more ? catalog->why_no_more : "");
    if (catalog->count < catalog->capacity)
        return PENCIL_OK;
    size_t capacity = catalog->capacity ? 2 * catalog->capacity : 16;
    pthread_mutex_lock(&catalog->lock);
    char *grown = realloc(catalog->entries, capacity * catalog->entry_bytes);
    if (grown) {
        catalog->entries = grown;
        catalog->capacity = capacity;
    }
    pthread_mutex_unlock(&catalog->lock);
    return grown ? PENCIL_OK : FAIL_ALLOCATION("another name");
}

void catalog_put(Catalog *catalog, const void *entry) {
    size_t index;
    pthread_mutex_lock(&catalog->lock);
    if (!locate(catalog, entry, &index))
        memmove(entry_at(catalog, index + 1), entry_at(catalog, index),
                (catalog->count++ - index) * catalog->entry_bytes);
    memcpy(entry_at(catalog, index), entry, catalog->entry_bytes);
    pthread_mutex_unlock(&catalog->lock);
}

void catalog_remove(Catalog *catalog, const char *name) {
    size_t index;
    pthread_mutex_lock(&catalog->lock);
    if (locate(catalog, name, &index))
        memmove(entry_at(catalog, index), entry_at(catalog, index + 1),
                (--catalog->count - index) * catalog->entry_bytes);
    pthread_mutex_unlock(&catalog->lock);
}

size_t catalog_count(Catalog *catalog) {
    pthread_mutex_lock(&catalog->lock);
    size_t count = catalog->count;
    pthread_mutex_unlock(&catalog->lock);
    return count;
}

json_t *catalog_show_field(Catalog *fields, Field *field) {
    size_t index;
    pthread_mutex_lock(&fields->lock);
    if (locate(fields, field->name.text, &index))
        memcpy(field, entry_at(fields, index), sizeof *field);
    else
        field->placement = (Placement){0};
    pencil_description description = describe(field);
    json_t *members = placement_json(&field->placement, &description);
    pthread_mutex_unlock(&fields->lock);
    return members;
}
