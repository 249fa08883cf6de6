/* The names of grids and fields. The main thread changes it; any thread may read it, and gets
   copies, so that nothing it holds can change or vanish. */
#ifndef PENCILD_CATALOG_H
#define PENCILD_CATALOG_H

#include "arrays/indexing.h"
#include "command.h"
#include "dispatch/placement.h"
#include "request/forms.h"

#include <pthread.h>

typedef struct {
    Name name;
    ObjectId id;
    pencil_grid_settings settings;
    Name origin; /* the grid of the real fields whose transforms it was made for, or empty */
} Grid;

typedef struct {
    Name name;
    ObjectId id;
    Grid grid;
    pencil_field_settings settings;
    pencil_basis basis[3];
    Indexing indexing; /* of the array that it came from, so that clients can hand it back alike */
    /* The catalog owns its values, and frees them when the field is next written or deleted. So
       only the main thread may read them from a copy; others call catalog_show_field(). */
    Placement placement;
} Field;

pencil_description describe(const Field *field);

/* Main thread. One for each index along the axis, or NULL. */
const double *field_coordinates(const Field *field, int dim);

/* Entries that begin with a Name, sorted by it. */
typedef struct {
    pthread_mutex_t lock;
    const char *noun; /* "grid" or "field" */
    int missing;      /* the refusal for a name that is not there */
    size_t entry_bytes, count, capacity;
    char *entries;
    size_t most;
    const char *why_no_more; /* what sets `most`, if not MAX_NAMES; or NULL */
} Catalog;

void catalog_init(Catalog *catalog, const char *noun, int missing, size_t entry_bytes);
void catalog_free(Catalog *catalog);

bool catalog_find(Catalog *catalog, const char *name, void *entry);

/* The same, refusing an unknown name as the value of `key`. */
pencil_status catalog_get(Catalog *catalog, const char *key, const char *name, void *entry);

/* The first entry whose name sorts after `name`; from "" on, this walks over them all. */
bool catalog_next(Catalog *catalog, const char *name, void *entry);

/* Makes room for one more, so that the catalog_put() after a command cannot fail. */
pencil_status catalog_reserve(Catalog *catalog);

/* Adds or replaces. */
void catalog_put(Catalog *catalog, const void *entry);
void catalog_remove(Catalog *catalog, const char *name);

size_t catalog_count(Catalog *catalog);

/* Brings a copy of a field up to date, unless it has been deleted, and gives placement_json(). */
json_t *catalog_show_field(Catalog *fields, Field *field);

#endif
