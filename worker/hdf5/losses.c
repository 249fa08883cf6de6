#include "losses.h"

#include "attributes.h"
#include "base/names.h"
#include "geometry/basis_text.h"
#include "operations/save.h"
#include "writing.h"

#include <hdf5_hl.h>
#include <string.h>

static Hdf5Item items[MAX_HDF5_ITEMS];
static int item_count;

void losses_expect(const Hdf5Item *item) {
    if (item_count < MAX_HDF5_ITEMS)
        items[item_count++] = *item;
}

/* The item that has this name, or lies in the group that has it; or NULL. */
static const Hdf5Item *item_at(const char *name) {
    for (int i = 0; i < item_count; i++)
        if (dataset_name_within(items[i].name, name))
            return &items[i];
    return NULL;
}

/* One object of the old file. */
typedef struct {
    const char *name;
    const Hdf5Item *item; /* that takes its place, or NULL */
    Phrase *lost;
} Visit;

static bool has_text(hid_t object, const char *attribute, const char *text) {
    return strcmp(attribute_text(object, attribute).text, text) == 0;
}

/* Coordinates and a time that were saved with a field are part of its older values. So are the
   dimensions that a save makes, and the types that it names. */
static bool came_with_a_field(hid_t object, const char *name) {
    if (H5Iget_type(object) == H5I_DATATYPE)
        return strcmp(name, complex_type_name(PENCIL_C64)) == 0 ||
               strcmp(name, complex_type_name(PENCIL_C128)) == 0;
    size_t stem = strcspn(name, "_");
    bool has_own_name = (stem == 1 && strchr("xyz", name[0])) ||
                        (stem == strlen(LANES_DIMENSION) && !strncmp(name, LANES_DIMENSION, stem));
    if (H5Iget_type(object) != H5I_DATASET)
        return false;
    if (has_own_name && is_bare_dimension(object))
        return true;
    /* Tools that join saved files to a series copy the attributes, and make the time a scale. */
    return has_text(object, "source", OWN_SOURCE) && has_own_name == (H5DSis_scale(object) > 0);
}

static bool has_only_axes_as_labels(hid_t dataset) {
    OWNED space = H5Dget_space(dataset);
    for (int i = 0; i < H5Sget_simple_extent_ndims(space); i++) {
        char label[4] = "";
        if (H5DSget_label(dataset, (unsigned)i, label, sizeof label) > 1 || !strchr("xyzc", *label))
            return false;
    }
    return true;
}

/* Whether the attribute only ties the file's parts together, or is one that a save writes. */
static bool is_renewed(hid_t object, const char *attribute, const Visit *visit) {
    static const char *const TIES[] = {
        "_NCProperties",  "_nc3_strict",    "_Netcdf4Dimid", "_Netcdf4Coordinates",
        "DIMENSION_LIST", "REFERENCE_LIST", BASIS_ATTRIBUTE, NULL};
    if (name_index(TIES, attribute) >= 0)
        return true;
    if (H5Iget_type(object) != H5I_DATASET)
        return false;
    const Hdf5Item *item = visit->item;
    bool is_own_field = H5Aexists(object, BASIS_ATTRIBUTE) > 0;
    if (strcmp(attribute, "CLASS") == 0)
        return H5DSis_scale(object) > 0;
    if (strcmp(attribute, "NAME") == 0)
        return has_text(object, attribute, visit->name) || is_bare_dimension(object);
    if (strcmp(attribute, "DIMENSION_LABELS") == 0)
        return has_only_axes_as_labels(object);
    if (strcmp(attribute, "axis") == 0 || strcmp(attribute, "source") == 0)
        return has_text(object, "source", OWN_SOURCE);
    if (strcmp(attribute, "coordinates") == 0)
        return has_text(object, attribute, TIME_NAME) && is_own_field;
    return strcmp(attribute, TIME_NAME) == 0 && is_own_field && item &&
           (item->has_time || has_text(object, "coordinates", TIME_NAME));
}

static herr_t check_attribute(hid_t object, const char *name, const H5A_info_t *info, void *user) {
    (void)info;
    const Visit *visit = user;
    if (is_renewed(object, name, visit))
        return 0;
    phrase_append(visit->lost, "the attribute \"%.80s\" of \"%.100s\"", name, visit->name);
    return 1;
}

/* As in HDF5's walks, 1 ends the search, and a negative result is a failure. */
static herr_t check_notes(hid_t object, const Visit *visit) {
    if (H5Oget_comment(object, NULL, 0) <= 0)
        return H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, check_attribute,
                           (void *)visit);
    phrase_append(visit->lost, "a comment on \"%.100s\"", visit->name);
    return 1;
}

/* Whether the dataset is nothing but an older version of the item. */
static bool is_older_version(hid_t dataset, const Hdf5Item *item) {
    OWNED creation = H5Dget_create_plist(dataset);
    OWNED space = H5Dget_space(dataset);
    OWNED type = H5Dget_type(dataset);
    hsize_t extents[H5S_MAX_RANK];
    int64_t shape[H5S_MAX_RANK];
    int dimensions = H5Sget_simple_extent_dims(space, extents, NULL);
    for (int i = 0; i < dimensions; i++)
        shape[i] = (int64_t)extents[i];
    if (dimensions < 0 || H5Pget_layout(creation) == H5D_VIRTUAL ||
        H5Pget_external_count(creation) != 0 || H5Tget_class(type) == H5T_STRING ||
        item->role == ITEM_BARE_DIMENSION)
        return false;
    if (item->role == ITEM_COORDINATES)
        return H5DSis_scale(dataset) > 0;
    if (H5Tget_class(type) == H5T_COMPOUND && H5Tget_nmembers(type) != 2)
        return false;
    return H5Aexists(dataset, BASIS_ATTRIBUTE) > 0 ||
           !shape_holds_several(dimensions, shape, &item->header);
}

static bool is_replaced(hid_t object, const Visit *visit) {
    const Hdf5Item *item = visit->item;
    if (came_with_a_field(object, visit->name))
        return true;
    if (!item)
        return false;
    if (strcmp(item->name, visit->name) != 0)
        return H5Iget_type(object) == H5I_GROUP;
    return H5Iget_type(object) == H5I_DATASET && is_older_version(object, item);
}

static herr_t check_link(hid_t file, const char *name, const H5L_info_t *link, void *lost) {
    if (link->type != H5L_TYPE_HARD) {
        phrase_append(lost, "the link \"%.100s\"", name);
        return 1;
    }
    Visit visit = {name, item_at(name), lost};
    OWNED object = H5Oopen(file, name, H5P_DEFAULT);
    if (object < 0)
        return -1;
    if (is_replaced(object, &visit))
        return check_notes(object, &visit);
    H5I_type_t kind = H5Iget_type(object);
    phrase_append(lost, "%s \"%.100s\"",
                  kind == H5I_GROUP      ? "the group"
                  : kind == H5I_DATATYPE ? "the type"
                  : visit.item           ? "more than the saved array in the dataset"
                                         : "the dataset",
                  name);
    return 1;
}

/* MATLAB and others keep a block of their own before HDF5's part of the file. */
static bool has_user_block(hid_t file) {
    OWNED creation = H5Fget_create_plist(file);
    hsize_t bytes = 0;
    return H5Pget_userblock(creation, &bytes) < 0 || bytes > 0;
}

pencil_status losses_find(hid_t file, Phrase *lost) {
    *lost = (Phrase){""};
    OWNED root = H5Gopen2(file, "/", H5P_DEFAULT);
    herr_t found = H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, check_link, lost);
    if (found == 0)
        found = check_notes(root, &(Visit){"/", NULL, lost});
    if (found == 0 && has_user_block(file))
        phrase_append(lost, "a user block");
    return found < 0 ? fail_hdf5("") : PENCIL_OK;
}
