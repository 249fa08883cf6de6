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
    HOLD(&catalog->lock);
    bool found = locate(catalog, name, &index);
    if (found)
        memcpy(entry, entry_at(catalog, index), catalog->entry_bytes);
    return found;
}

bool catalog_next(Catalog *catalog, const char *name, void *entry) {
    size_t index;
    HOLD(&catalog->lock);
    if (locate(catalog, name, &index))
        index++;
    bool found = index < catalog->count;
    if (found)
        memcpy(entry, entry_at(catalog, index), catalog->entry_bytes);
    return found;
}

static Phrase offer_names(Catalog *catalog) {
    HOLD(&catalog->lock);
    if (catalog->count > NAMES_OFFERED)
        return phrase_of("use one from GET /v1/%ss, or ", catalog->noun);
    const char *names[NAMES_OFFERED + 1] = {NULL};
    for (size_t i = 0; i < catalog->count; i++)
        names[i] = entry_at(catalog, i);
    return names[0] ? phrase_of("use %.200s, or ", phrase_choices(names).text) : (Phrase){""};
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
    HOLD(&catalog->lock);
    char *grown = realloc(catalog->entries, capacity * catalog->entry_bytes);
    if (!grown)
        return FAIL_ALLOCATION("another name");
    catalog->entries = grown;
    catalog->capacity = capacity;
    return PENCIL_OK;
}

void catalog_put(Catalog *catalog, const void *entry) {
    size_t index;
    HOLD(&catalog->lock);
    if (!locate(catalog, entry, &index))
        memmove(entry_at(catalog, index + 1), entry_at(catalog, index),
                (catalog->count++ - index) * catalog->entry_bytes);
    memcpy(entry_at(catalog, index), entry, catalog->entry_bytes);
}

void catalog_remove(Catalog *catalog, const char *name) {
    size_t index;
    HOLD(&catalog->lock);
    if (locate(catalog, name, &index))
        memmove(entry_at(catalog, index), entry_at(catalog, index + 1),
                (--catalog->count - index) * catalog->entry_bytes);
}

size_t catalog_count(Catalog *catalog) {
    HOLD(&catalog->lock);
    return catalog->count;
}

json_t *catalog_show_field(Catalog *fields, Field *field) {
    size_t index;
    HOLD(&fields->lock);
    if (locate(fields, field->name.text, &index))
        memcpy(field, entry_at(fields, index), sizeof *field);
    else
        field->placement = (Placement){0};
    pencil_description description = describe(field);
    return placement_json(&field->placement, &description);
}
