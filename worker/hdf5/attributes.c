#include "attributes.h"

static hid_t open_single(hid_t object, const char *name) {
    if (H5Aexists(object, name) <= 0)
        return H5I_INVALID_HID;
    OWNED attribute = H5Aopen(object, name, H5P_DEFAULT);
    OWNED space = H5Aget_space(attribute);
    return H5Sget_simple_extent_npoints(space) == 1 && H5Iinc_ref(attribute) > 0 ? attribute
                                                                                 : H5I_INVALID_HID;
}

bool attribute_number(hid_t object, const char *name, double *value) {
    OWNED attribute = open_single(object, name);
    return attribute >= 0 && H5Aread(attribute, H5T_NATIVE_DOUBLE, value) >= 0;
}

Phrase attribute_text(hid_t object, const char *name) {
    Phrase text = {""};
    OWNED attribute = open_single(object, name);
    OWNED type = attribute < 0 ? attribute : H5Aget_type(attribute);
    if (type < 0 || H5Tget_class(type) != H5T_STRING)
        return text;
    char *held = NULL;
    if (H5Tis_variable_str(type) <= 0) {
        H5Tset_size(type, sizeof text.text);
        H5Tset_strpad(type, H5T_STR_NULLTERM);
        H5Aread(attribute, type, text.text);
    } else if (H5Aread(attribute, type, (void *)&held) >= 0 && held) {
        phrase_append(&text, "%s", held);
        H5free_memory(held);
    }
    return text;
}
