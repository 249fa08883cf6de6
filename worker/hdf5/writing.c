#include "writing.h"

#include "base/failure.h"
#include "elements/dtype.h"
#include "geometry/basis_text.h"
#include "types.h"

#include <ctype.h>
#include <errno.h>
#include <hdf5_hl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

hid_t writing_create(const char *path, hid_t access) {
    if (ftruncate(HDF5_DESCRIPTOR, 0) != 0) {
        trouble.system_error = errno;
        return H5I_INVALID_HID;
    }
    OWNED creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_obj_track_times(creation, false);
    /* libnetcdf adds only to files that know the order of their contents. */
    if (has_netcdf_suffix(path)) {
        H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
        H5Pset_attr_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    }
    return H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
}

const char *complex_type_name(pencil_scalar scalar) {
    return scalar == PENCIL_C64 ? "complex64" : "complex128";
}

static hid_t type_of_item(hid_t file, const Hdf5Item *item) {
    pencil_scalar scalar = item->header.scalar;
    hid_t type = type_of_scalar(scalar, item->header.big_endian);
    const char *name = complex_type_name(scalar);
    if (scalar_kind(scalar) == 'c' && item->scales[0][0] && H5Lexists(file, name, H5P_DEFAULT) == 0)
        H5Tcommit2(file, name, type, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    return type;
}

static hid_t create_dataset(hid_t file, const Hdf5Item *item) {
    hsize_t shape[MAX_ARRAY_DIMENSIONS];
    for (int i = 0; i < item->header.dimensions; i++)
        shape[i] = (hsize_t)item->header.shape[i];
    OWNED space = H5Screate_simple(item->header.dimensions, shape, NULL);
    OWNED type = type_of_item(file, item);
    OWNED link = H5Pcreate(H5P_LINK_CREATE);
    OWNED creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_create_intermediate_group(link, true);
    H5Pset_char_encoding(link, H5T_CSET_UTF8);
    if (item->role != ITEM_BARE_DIMENSION)
        H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    H5Pset_obj_track_times(creation, false);
    return H5Dcreate2(file, item->name, type, space, link, creation, H5P_DEFAULT);
}

static bool set_text(hid_t dataset, const char *name, const char *text) {
    return H5LTset_attribute_string(dataset, ".", name, text) >= 0;
}

static bool set_time(hid_t dataset, double time) {
    OWNED space = H5Screate(H5S_SCALAR);
    OWNED attribute =
        H5Acreate2(dataset, TIME_NAME, H5T_IEEE_F64LE, space, H5P_DEFAULT, H5P_DEFAULT);
    return H5Awrite(attribute, H5T_NATIVE_DOUBLE, &time) >= 0;
}

/* Labels say which dimension is which, unless the scales' names do. */
static bool name_dimensions(hid_t file, hid_t dataset, const Hdf5Item *item) {
    bool needs_labels = false, is_done = true;
    for (int i = 0; i < item->header.dimensions; i++) {
        const char *name = item->scales[i];
        needs_labels = needs_labels || !name[0] || name[1] == '_';
        if (!name[0])
            continue;
        OWNED scale = H5Dopen2(file, name, H5P_DEFAULT);
        is_done = is_done && H5DSattach_scale(dataset, scale, (unsigned)i) >= 0;
    }
    for (int i = 0; needs_labels && i < item->header.dimensions; i++)
        is_done = is_done && H5DSset_label(dataset, (unsigned)i,
                                           (char[]){item->indexing.letters[i], '\0'}) >= 0;
    return is_done;
}

static bool describe_field(hid_t file, hid_t dataset, const Hdf5Item *item) {
    return name_dimensions(file, dataset, item) &&
           set_text(dataset, BASIS_ATTRIBUTE, basis_to_text(item->basis).text) &&
           (!item->has_time || set_time(dataset, item->time)) &&
           (!item->has_time_item || set_text(dataset, "coordinates", TIME_NAME));
}

/* By the conventions of NetCDF-4 and CF. */
static bool describe(hid_t file, hid_t dataset, const Hdf5Item *item) {
    char text[80];
    switch (item->role) {
    case ITEM_FIELD:
        return describe_field(file, dataset, item);
    case ITEM_COORDINATES:
        snprintf(text, sizeof text, "%c", toupper(item->indexing.letters[0]));
        return H5DSset_scale(dataset, item->name) >= 0 && set_text(dataset, "axis", text) &&
               set_text(dataset, "source", OWN_SOURCE);
    case ITEM_BARE_DIMENSION:
        snprintf(text, sizeof text,
                 "This is a netCDF dimension but not a netCDF variable.%10" PRId64,
                 item->header.shape[0]);
        return H5DSset_scale(dataset, text) >= 0;
    case ITEM_TIME:
        return set_text(dataset, "axis", "T") && set_text(dataset, "source", OWN_SOURCE);
    default:
        return true;
    }
}

pencil_status writing_add(hid_t file, const Hdf5Item *item, int64_t *start) {
    OWNED dataset = create_dataset(file, item);
    if (dataset < 0)
        return FAIL_PARAM("dataset",
                          "\"%.100s\" cannot be made; no two datasets may have one name, "
                          "nor may one lie inside another (%.100s)",
                          item->name, trouble.reason);
    *start = (int64_t)H5Dget_offset(dataset);
    return describe(file, dataset, item) ? PENCIL_OK : fail_hdf5(item->name);
}
