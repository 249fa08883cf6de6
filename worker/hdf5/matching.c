#include "matching.h"

#include "attributes.h"
#include "base/fingerprint.h"
#include "geometry/basis_text.h"
#include "types.h"

#include <hdf5_hl.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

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

static uint64_t values_fingerprint(hid_t dataset, int64_t count) {
    OWNED space = H5Dget_space(dataset);
    double *values = H5Sget_simple_extent_npoints(space) == count
                         ? calloc((size_t)count + 1, sizeof *values)
                         : NULL;
    bool is_read =
        values && H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0;
    uint64_t hash = 0;
    for (int64_t i = 0; is_read && i < count; i++)
        hash = fingerprint(hash, &values[i], sizeof *values);
    free(values);
    return hash;
}

/* "x", "X" and "x_1" do. */
static bool names_axis(const char *name, char letter) {
    if (letter == 'c')
        return !strchr("xyzXYZ", name[0]) || (name[1] && name[1] != '_');
    return strncasecmp(name, &letter, 1) == 0 && (!name[1] || name[1] == '_');
}

static herr_t scale_matches(hid_t dataset, unsigned index, hid_t scale, void *item) {
    (void)dataset;
    const Hdf5Item *field = item;
    char path[PATH_MAX] = "/", letter = field->indexing.letters[index];
    H5Iget_name(scale, path, sizeof path);
    Phrase axis = attribute_text(scale, "axis");
    const char *slash = strrchr(path, '/');
    return names_axis(axis.text[0] || !slash ? axis.text : slash + 1, letter) &&
           (!field->coordinates[index] ||
            values_fingerprint(scale, field->header.shape[index]) == field->coordinates[index]);
}

static bool dimension_matches(hid_t dataset, const Hdf5Item *field, unsigned index) {
    char label[MAX_SCALE_NAME_BYTES] = "";
    if (H5DSget_label(dataset, index, label, sizeof label) > 0 &&
        !names_axis(label, field->indexing.letters[index]))
        return false;
    if (H5DSget_num_scales(dataset, index) == 0)
        return !field->coordinates[index];
    return H5DSiterate_scales(dataset, index, NULL, scale_matches, (void *)field) > 0;
}

static bool basis_matches(hid_t dataset, const Hdf5Item *field) {
    Phrase old = H5Aexists(dataset, BASIS_ATTRIBUTE) != 0 ? attribute_text(dataset, BASIS_ATTRIBUTE)
                                                          : basis_to_text((pencil_basis[3]){0});
    return strcmp(old.text, basis_to_text(field->basis).text) == 0;
}

static bool time_matches(hid_t file, hid_t dataset, double time) {
    double old;
    if (attribute_number(dataset, TIME_NAME, &old) || attribute_number(file, TIME_NAME, &old))
        return old == time;
    OWNED variable = H5Dopen2(file, TIME_NAME, H5P_DEFAULT);
    return variable >= 0 && values_fingerprint(variable, 1) == fingerprint(0, &time, sizeof time);
}

static bool field_matches(hid_t file, hid_t dataset, const Hdf5Item *field) {
    for (int i = 0; i < field->header.dimensions; i++)
        if (!dimension_matches(dataset, field, (unsigned)i))
            return false;
    return basis_matches(dataset, field) &&
           (!field->has_time || time_matches(file, dataset, field->time));
}

int64_t matching_start(hid_t file, const Hdf5Item *item) {
    if (!is_reached_directly(file, item->name))
        return -1;
    OWNED dataset = H5Dopen2(file, item->name, H5P_DEFAULT);
    if (dataset < 0 || !has_header(dataset, &item->header) || !is_read_as_stored(dataset) ||
        (item->role == ITEM_FIELD && !field_matches(file, dataset, item)))
        return -1;
    OWNED creation = H5Dget_create_plist(dataset);
    bool is_plain = H5Pget_layout(creation) == H5D_CONTIGUOUS &&
                    H5Pget_external_count(creation) == 0 && H5Dget_storage_size(dataset) > 0;
    return is_plain ? (int64_t)H5Dget_offset(dataset) : -1;
}
