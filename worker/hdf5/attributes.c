#include "attributes.h"

#include "netcdf_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static hid_t open_attribute(hid_t id, const char *name, hssize_t *count) {
    hid_t attribute = H5Aexists(id, name) > 0 ? H5Aopen(id, name, H5P_DEFAULT) : H5I_INVALID_HID;
    OWNED space = attribute < 0 ? attribute : H5Aget_space(attribute);
    *count = space < 0 ? 0 : H5Sget_simple_extent_npoints(space);
    return attribute;
}

int object_numbers(Object object, const char *name, long double *values, int room, int *bytes) {
    if (object.id < 0)
        return classic_numbers(object.variable, name, values, room, bytes);
    hssize_t count;
    OWNED attribute = open_attribute(object.id, name, &count);
    if (count <= 0)
        return 0;
    OWNED type = H5Aget_type(attribute);
    if (H5Tget_class(type) != H5T_INTEGER && H5Tget_class(type) != H5T_FLOAT)
        return -1;
    if (count > room)
        return room + 1;
    *bytes = (int)H5Tget_size(type);
    return H5Aread(attribute, H5T_NATIVE_LDOUBLE, values) < 0 ? -1 : (int)count;
}

bool object_text(Object object, const char *name, int index, char *text, size_t room) {
    text[0] = '\0';
    if (object.id < 0)
        return index == 0 && classic_text(object.variable, name, text, room);
    hssize_t count;
    OWNED attribute = open_attribute(object.id, name, &count);
    if (index >= count || count > MAX_DATASET_DIMENSIONS)
        return false;
    OWNED type = H5Aget_type(attribute);
    if (H5Tget_class(type) != H5T_STRING)
        return false;
    if (H5Tis_variable_str(type) > 0) {
        char *strings[MAX_DATASET_DIMENSIONS] = {0};
        if (H5Aread(attribute, type, strings) >= 0 && strings[index])
            snprintf(text, room, "%s", strings[index]);
        for (int i = 0; i < count; i++)
            H5free_memory(strings[i]);
    } else {
        size_t each = H5Tget_size(type);
        char *strings = calloc((size_t)count, each);
        if (strings && H5Aread(attribute, type, strings) >= 0)
            snprintf(text, room, "%.*s", (int)each, strings + (size_t)index * each);
        free(strings);
    }
    for (size_t length = strlen(text); length > 0 && text[length - 1] == ' ';) /* Fortran's */
        text[--length] = '\0';
    return text[0];
}

bool attribute_number(hid_t id, const char *name, double *value) {
    long double number;
    if (object_numbers((Object){id, -1}, name, &number, 1, &(int){0}) != 1)
        return false;
    *value = (double)number;
    return true;
}

Phrase attribute_text(hid_t id, const char *name) {
    Phrase text = {""};
    if (id >= 0)
        object_text((Object){id, -1}, name, 0, text.text, sizeof text.text);
    return text;
}

bool is_bare_dimension(hid_t id) {
    static const char MARK[] = "This is a netCDF dimension but not";
    return strncmp(attribute_text(id, "NAME").text, MARK, strlen(MARK)) == 0;
}
