#include "dataset.h"

#include "base/failure.h"
#include "netcdf_file.h"
#include "types.h"

#include <stdio.h>
#include <string.h>

/* NetCDF-4 puts this before a variable's name where a dimension's dataset has taken that. */
#define DISPLACED "_nc4_non_coord_"

static const char *last_part(const char *name) {
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

void name_of_link(const char *link, char name[MAX_DATASET_BYTES]) {
    const char *last = last_part(link);
    size_t skipped = strncmp(last, DISPLACED, strlen(DISPLACED)) == 0 ? strlen(DISPLACED) : 0;
    snprintf(name, MAX_DATASET_BYTES, "%.*s%s", (int)(last - link), link, last + skipped);
}

/* Step by step, which tells a wrong name from a damaged file. */
static pencil_status open_by_name(hid_t file, const char *name, hid_t *id) {
    char start[2 * MAX_DATASET_BYTES];
    for (const char *end = name + strspn(name, "/"); *end; end += strspn(end, "/")) {
        end = strchrnul(end, '/');
        snprintf(start, sizeof start, "%.*s", (int)(end - name), name);
        if ((*id >= 0 && H5Iget_type(*id) != H5I_GROUP) || H5Lexists(file, start, H5P_DEFAULT) == 0)
            return FAIL_PARAM("dataset", "there is no \"%.255s\"", start);
        release_id(id);
        if ((*id = H5Oopen(file, start, H5P_DEFAULT)) < 0)
            return fail_hdf5(name);
    }
    return H5Iget_type(*id) == H5I_DATASET ? PENCIL_OK
                                           : FAIL_PARAM("dataset", "\"%s\" is no dataset", name);
}

static Phrase phrase_type(hid_t type) {
    static const char *const KINDS[H5T_NCLASSES] = {[H5T_STRING] = "text",
                                                    [H5T_COMPOUND] = "records",
                                                    [H5T_VLEN] = "lists of varying length",
                                                    [H5T_REFERENCE] = "references",
                                                    [H5T_ARRAY] = "arrays of several dimensions",
                                                    [H5T_BITFIELD] = "bit fields",
                                                    [H5T_OPAQUE] = "opaque bytes"};
    H5T_class_t kind = H5Tget_class(type);
    size_t bytes = H5Tget_size(type);
    if (kind == H5T_FLOAT && bytes > sizeof(double))
        return phrase_of("long doubles of %zu bytes", bytes);
    if (kind == H5T_FLOAT || kind == H5T_INTEGER)
        return phrase_of("%s of %zu bits in %zu bytes, in an uncommon form",
                         kind == H5T_FLOAT ? "reals" : "integers", H5Tget_precision(type), bytes);
    return phrase_of("%s", kind >= 0 && KINDS[kind] ? KINDS[kind] : "another type");
}

static pencil_status read_shape_and_type(Dataset *dataset) {
    Hdf5Reply *facts = &dataset->facts;
    OWNED space = H5Dget_space(dataset->object.id);
    OWNED type = H5Dget_type(dataset->object.id);
    hsize_t shape[H5S_MAX_RANK + 1], largest[H5S_MAX_RANK] = {0};
    int count = H5Sget_simple_extent_dims(space, shape, largest);
    if (count < 0 || type < 0)
        return fail_hdf5(facts->dataset);
    dataset->has_array_type = H5Tget_class(type) == H5T_ARRAY && H5Tget_array_ndims(type) == 1 &&
                              count < MAX_DATASET_DIMENSIONS;
    if (dataset->has_array_type)
        H5Tget_array_dims2(type, &shape[count++]);
    facts->dimensions.count = count;
    for (int i = 0; i < count; i++)
        dataset->extent[i] = facts->dimensions.shape[i] = (int64_t)shape[i];
    facts->dimensions.at[0].is_record = dataset->source->is_netcdf && largest[0] == H5S_UNLIMITED;
    if (H5Sget_simple_extent_type(space) == H5S_NULL)
        return FAIL_AS(PENCIL_ARRAY_MISMATCH, "dataset", "\"%.100s\" is empty: it has no values",
                       facts->dataset);
    OWNED element = dataset->has_array_type ? H5Tget_super(type) : H5Tcopy(type);
    if (scalar_of_type(element, &facts->scalar, &facts->big_endian))
        return PENCIL_OK;
    return FAIL_AS(PENCIL_ARRAY_MISMATCH, "dataset",
                   "\"%.100s\" holds %.80s; a field holds integers, IEEE reals of 2, 4 or 8 bytes, "
                   "or complex numbers",
                   facts->dataset, phrase_type(element).text);
}

static pencil_status describe_hdf5(Dataset *dataset) {
    if (is_bare_dimension(dataset->object.id))
        return FAIL_PARAM("dataset", "\"%s\" is a dimension, and no variable",
                          dataset->facts.dataset);
    TRY(read_shape_and_type(dataset));
    return storage_describe(dataset->source->id, dataset->object.id, &dataset->facts,
                            &dataset->storage);
}

pencil_status dataset_open(const Source *source, const char *name, Dataset *dataset) {
    *dataset = (Dataset){.source = source, .object = {H5I_INVALID_HID, -1}};
    snprintf(dataset->facts.dataset, sizeof dataset->facts.dataset, "%s", name);
    if (source->id < 0) {
        dataset->object.variable = classic_find(name);
        return dataset->object.variable < 0
                   ? FAIL_PARAM("dataset", "there is no \"%s\"", name)
                   : classic_describe(dataset->object.variable, &dataset->facts);
    }
    const char *last = last_part(name);
    snprintf(dataset->link, sizeof dataset->link, "%.*s" DISPLACED "%s", (int)(last - name), name,
             last);
    if (H5Lexists(source->id, dataset->link, H5P_DEFAULT) <= 0)
        snprintf(dataset->link, sizeof dataset->link, "%s", name);
    TRY(open_by_name(source->id, dataset->link, &dataset->object.id));
    return describe_hdf5(dataset);
}

pencil_status dataset_adopt(const Source *source, hid_t id, Dataset *dataset) {
    *dataset = (Dataset){.source = source, .object = {id, -1}, .facts.dataset = "its scale"};
    return H5Iget_type(id) == H5I_DATASET ? describe_hdf5(dataset)
                                          : FAIL_PARAM("dataset", "a scale is no dataset");
}

void dataset_close(Dataset *dataset) {
    if (dataset->source)
        release_id(&dataset->object.id);
    *dataset = (Dataset){0};
}
