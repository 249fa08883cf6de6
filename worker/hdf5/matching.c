#include "matching.h"

#include "base/fingerprint.h"
#include "geometry/basis_text.h"
#include "meaning.h"
#include "types.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A soft or external link on the way would lead to values that have another name. */
static bool is_reached_directly(hid_t file, const char *name) {
    char start[MAX_DATASET_BYTES] = "";
    for (const char *end = name; *end;) {
        end = strchrnul(end + 1, '/');
        memcpy(start, name, (size_t)(end - name));
        H5L_info_t link;
        if (H5Lget_info(file, start, &link, H5P_DEFAULT) < 0 || link.type != H5L_TYPE_HARD)
            return false;
    }
    return true;
}

static bool has_header(hid_t dataset, const ArrayHeader *header) {
    OWNED space = H5Dget_space(dataset);
    OWNED type = H5Dget_type(dataset);
    OWNED wanted = type_of_scalar(header->scalar, header->big_endian);
    hsize_t shape[H5S_MAX_RANK];
    bool is_alike = H5Sget_simple_extent_dims(space, shape, NULL) == header->dimensions;
    for (int i = 0; is_alike && i < header->dimensions; i++)
        is_alike = (int64_t)shape[i] == header->shape[i];
    /* Fortran programs often keep a number as an array of one. */
    is_alike = is_alike || (header->dimensions == 0 && H5Sget_simple_extent_npoints(space) == 1);
    return is_alike && H5Tequal(type, wanted) > 0;
}

/* With one of these attributes, readers would scale or mask the new values. */
static bool is_read_as_stored(hid_t dataset) {
    static const char *const RULES[] = {"scale_factor",  "add_offset",  "_Unsigned", "_FillValue",
                                        "missing_value", "valid_range", "valid_min", "valid_max"};
    for (int i = 0; i < COUNT_OF(RULES); i++) {
        double value = 0;
        if (H5Aexists(dataset, RULES[i]) != 0 &&
            !(attribute_number(dataset, RULES[i], &value) && isnan(value)))
            return false;
    }
    return true;
}

/* 0 if there are none. */
static uint64_t positions_fingerprint(const Dataset *dataset, int index) {
    int64_t count = dataset->facts.dimensions.shape[index];
    Hdf5Box all = {.stride = {1}, .count = {count}, .memory = HDF5_DESCRIBING_BYTES};
    double *positions = calloc((size_t)count + 1, sizeof *positions);
    bool are_read = positions && dataset_positions(dataset, index, &all, positions) == PENCIL_OK;
    uint64_t hash = 0;
    for (int64_t i = 0; are_read && i < count; i++)
        hash = fingerprint(hash, &positions[i], sizeof *positions);
    free(positions);
    return hash;
}

static bool dimension_matches(const Dataset *dataset, const Hdf5Item *field, int index) {
    const Dimension *dimension = &dataset->facts.dimensions.at[index];
    int role = dimension->mark ? dimension->mark : role_of_name(dimension->name);
    return (!role || role == field->indexing.letters[index]) &&
           (!field->coordinates[index] ||
            positions_fingerprint(dataset, index) == field->coordinates[index]);
}

static bool basis_matches(hid_t dataset, const Hdf5Item *field) {
    Phrase old = H5Aexists(dataset, BASIS_ATTRIBUTE) != 0 ? attribute_text(dataset, BASIS_ATTRIBUTE)
                                                          : basis_to_text((pencil_basis[3]){0});
    return strcmp(old.text, basis_to_text(field->basis).text) == 0;
}

/* As a load would understand the dataset. */
static bool field_matches(hid_t file, const Hdf5Item *field) {
    Source source = {.id = file};
    SCOPED(dataset_close) Dataset old = {0};
    bool matches = dataset_open(&source, field->name, &old) == PENCIL_OK &&
                   dataset_interpret(&old, true) == PENCIL_OK &&
                   basis_matches(old.object.id, field);
    for (int i = 0; matches && i < field->header.dimensions; i++)
        matches = dimension_matches(&old, field, i);
    if (!matches || !field->has_time)
        return matches;
    dataset_find_time(&old);
    return old.facts.has_time && old.facts.time == field->time;
}

int64_t matching_start(hid_t file, const Hdf5Item *item) {
    if (!is_reached_directly(file, item->name))
        return -1;
    OWNED dataset = H5Dopen2(file, item->name, H5P_DEFAULT);
    if (dataset < 0 || !has_header(dataset, &item->header) || !is_read_as_stored(dataset) ||
        (item->role == ITEM_FIELD && !field_matches(file, item)))
        return -1;
    OWNED creation = H5Dget_create_plist(dataset);
    bool is_plain = H5Pget_layout(creation) == H5D_CONTIGUOUS &&
                    H5Pget_external_count(creation) == 0 && H5Dget_storage_size(dataset) > 0;
    return is_plain ? (int64_t)H5Dget_offset(dataset) : -1;
}
