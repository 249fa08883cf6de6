#include "hdf5_plan.h"

#include "base/fingerprint.h"

#include <stdio.h>
#include <string.h>

/* HDF5 ignores a name's empty parts, and those that are a dot. */
static void tidy_name(const char *name, char *tidy) {
    char *end = tidy;
    for (size_t length; *name; name += length + (name[length] == '/')) {
        length = strcspn(name, "/");
        if (length > 1 || (length == 1 && *name != '.'))
            end += sprintf(end, "%s%.*s", end > tidy ? "/" : "", (int)length, name);
    }
}

static PlannedItem *add(Hdf5Plan *plan, ItemRole role, const char *name, ArrayHeader header) {
    PlannedItem *planned = &plan->items[plan->count++];
    planned->item = (Hdf5Item){.role = role, .header = header};
    tidy_name(name, planned->item.name);
    return planned;
}

static bool is_taken(const Hdf5Plan *plan, const char *name) {
    for (int i = 0; i < plan->count; i++)
        if (dataset_name_within(plan->items[i].item.name, name))
            return true;
    return false;
}

static uint64_t coordinates_fingerprint(const SavedArray *array, int dim) {
    uint64_t hash = 0;
    for (int64_t i = 0; array->coordinates[dim].first && i < array->array.slice.count[dim]; i++)
        hash = fingerprint(hash, &(double){saved_coordinate(array, dim, i)}, sizeof(double));
    return hash;
}

static void add_field(Hdf5Plan *plan, const SavedArray *array) {
    PlannedItem *planned = add(plan, ITEM_FIELD, array->name, array->header);
    Hdf5Item *item = &planned->item;
    planned->array = array;
    item->indexing = array->indexing;
    item->has_time = array->has_time;
    item->time = array->time;
    memcpy(item->basis, array->basis, sizeof item->basis);
    for (int i = 0; i < array->header.dimensions; i++)
        if (array->indexing.letters[i] != 'c')
            item->coordinates[i] = coordinates_fingerprint(array, array->indexing.letters[i] - 'x');
}

/* Fields share a scale where they have the same points. Others, as on a staggered grid, get x_1,
   x_2 and so on. */
static const char *scale_for(Hdf5Plan *plan, const PlannedItem *field, int index) {
    char letter = field->item.indexing.letters[index], name[MAX_SCALE_NAME_BYTES];
    int64_t length = field->item.header.shape[index];
    uint64_t coordinates = field->item.coordinates[index];
    ItemRole role = coordinates ? ITEM_COORDINATES : ITEM_BARE_DIMENSION;
    for (int i = 0; i < plan->count; i++) {
        const Hdf5Item *item = &plan->items[i].item;
        if (item->role == role && item->indexing.letters[0] == letter &&
            item->header.shape[0] == length && item->coordinates[0] == coordinates)
            return item->name;
    }
    const char *stem = letter == 'c' ? LANES_DIMENSION : (char[]){letter, '\0'};
    snprintf(name, sizeof name, "%s", stem);
    for (unsigned short number = 1; is_taken(plan, name); number++)
        snprintf(name, sizeof name, "%s_%hu", stem, number);
    PlannedItem *scale = add(
        plan, role, name, (ArrayHeader){.scalar = PENCIL_F64, .dimensions = 1, .shape = {length}});
    scale->array = field->array;
    scale->item.indexing.letters[0] = letter;
    scale->item.coordinates[0] = coordinates;
    return scale->item.name;
}

/* libnetcdf needs a scale for every dimension of a variable, or for none. */
static void add_scales(Hdf5Plan *plan, PlannedItem *field, bool is_netcdf) {
    Hdf5Item *item = &field->item;
    bool are_needed = is_netcdf;
    for (int i = 0; i < item->header.dimensions; i++)
        are_needed = are_needed || item->coordinates[i];
    for (int i = 0; are_needed && i < item->header.dimensions; i++)
        memcpy(item->scales[i], scale_for(plan, field, i), sizeof item->scales[i]);
}

void hdf5_plan(const Contents *contents, bool is_netcdf, Hdf5Plan *plan) {
    for (int i = 0; i < contents->count; i++)
        add_field(plan, &contents->arrays[i]);
    for (int i = 0; i < contents->request->extra_count; i++) {
        const pencil_extra *extra = &contents->request->extras[i];
        ArrayHeader header = {
            .scalar = extra->scalar, .dimensions = !extra->is_scalar, .shape = {extra->count}};
        add(plan, ITEM_EXTRA, extra->name, header)->extra = extra;
    }
    for (int i = 0; i < contents->count; i++)
        add_scales(plan, &plan->items[i], is_netcdf);
    const SavedArray *timed = shared_time(contents->arrays, contents->count);
    if (!timed || is_taken(plan, TIME_NAME))
        return;
    add(plan, ITEM_TIME, TIME_NAME, (ArrayHeader){.scalar = PENCIL_F64})->array = timed;
    for (int i = 0; i < contents->count; i++)
        plan->items[i].item.has_time_item = contents->arrays[i].has_time;
}
