#include "dataset.h"

#include "base/failure.h"
#include "elements/dtype.h"
#include "storage.h"
#include "types.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define UNREADABLE(...) FAIL_AS(PENCIL_UNREADABLE_FILE, "dataset", __VA_ARGS__)

/* Step by step, which tells a wrong name from a damaged file. */
static pencil_status open_by_name(hid_t file, const char *name, hid_t *id) {
    char start[MAX_DATASET_BYTES];
    for (const char *end = name + strspn(name, "/"); *end; end += strspn(end, "/")) {
        end = strchrnul(end, '/');
        snprintf(start, sizeof start, "%.*s", (int)(end - name), name);
        if ((*id >= 0 && H5Iget_type(*id) != H5I_GROUP) || H5Lexists(file, start, H5P_DEFAULT) == 0)
            return FAIL_PARAM("dataset", "there is no \"%s\"", start);
        release_id(id);
        if ((*id = H5Oopen(file, start, H5P_DEFAULT)) < 0)
            return fail_hdf5(name);
    }
    return H5Iget_type(*id) == H5I_DATASET ? PENCIL_OK
                                           : FAIL_PARAM("dataset", "\"%s\" is no dataset", name);
}

static pencil_status read_shape_and_type(Dataset *dataset) {
    Hdf5Reply *facts = &dataset->facts;
    OWNED space = H5Dget_space(dataset->id);
    OWNED type = H5Dget_type(dataset->id);
    hsize_t shape[H5S_MAX_RANK + 1];
    int dimensions = H5Sget_simple_extent_dims(space, shape, NULL);
    if (dimensions < 0 || type < 0)
        return fail_hdf5(facts->dataset);
    dataset->has_array_type = H5Tget_class(type) == H5T_ARRAY && H5Tget_array_ndims(type) == 1 &&
                              dimensions < MAX_LISTED_DIMENSIONS;
    if (dataset->has_array_type)
        H5Tget_array_dims2(type, &shape[dimensions++]);
    for (facts->dimensions = 0; facts->dimensions < dimensions; facts->dimensions++)
        facts->shape[facts->dimensions] = (int64_t)shape[facts->dimensions];
    if (H5Sget_simple_extent_type(space) == H5S_NULL)
        return UNREADABLE("\"%.100s\" has no values", facts->dataset);
    OWNED element = dataset->has_array_type ? H5Tget_super(type) : H5Tcopy(type);
    if (scalar_of_type(element, &facts->scalar, &facts->big_endian))
        return PENCIL_OK;
    H5T_class_t kind = H5Tget_class(element);
    return FAIL_AS(PENCIL_ARRAY_MISMATCH, "dataset",
                   "\"%.100s\" holds %s; a field holds integers, IEEE reals of 2, 4 or 8 bytes, or "
                   "complex numbers",
                   facts->dataset,
                   kind == H5T_STRING     ? "text"
                   : kind == H5T_COMPOUND ? "records"
                                          : "another type");
}

/* Gives the attribute's bytes as it is stored, or 0 unless it is one number. */
static size_t read_number(hid_t dataset, const char *name, double *value) {
    if (H5Aexists(dataset, name) <= 0)
        return 0;
    OWNED attribute = H5Aopen(dataset, name, H5P_DEFAULT);
    OWNED space = H5Aget_space(attribute);
    OWNED type = H5Aget_type(attribute);
    bool is_read = H5Sget_simple_extent_npoints(space) == 1 &&
                   H5Aread(attribute, H5T_NATIVE_DOUBLE, value) >= 0;
    return is_read ? H5Tget_size(type) : 0;
}

static pencil_status read_packing(Dataset *dataset) {
    Packing *packing = &dataset->packing;
    Hdf5Reply *facts = &dataset->facts;
    *packing = (Packing){.scale = 1, .missing = {NAN, NAN}};
    size_t scale_bytes = read_number(dataset->id, "scale_factor", &packing->scale);
    size_t offset_bytes = read_number(dataset->id, "add_offset", &packing->offset);
    bool is_garbled = (scale_bytes == 0 && H5Aexists(dataset->id, "scale_factor") > 0) ||
                      (offset_bytes == 0 && H5Aexists(dataset->id, "add_offset") > 0);
    packing->is_packed = packing->scale != 1 || packing->offset != 0;
    read_number(dataset->id, "_FillValue", &packing->missing[0]);
    if (!packing->is_packed && !is_garbled) {
        facts->fill_value = isnan(packing->missing[0]) ? 0 : packing->missing[0];
        return PENCIL_OK;
    }
    if (is_garbled || dataset->has_array_type || scalar_kind(facts->scalar) == 'c' ||
        H5Aexists(dataset->id, "_Unsigned") > 0)
        return UNREADABLE(
            "\"%.100s\" has a scale_factor or add_offset that cannot be applied: each "
            "must be one number, for real values without _Unsigned; unpack it first",
            facts->dataset);
    read_number(dataset->id, "missing_value", &packing->missing[1]);
    bool is_single = scale_bytes <= sizeof(float) && offset_bytes <= sizeof(float) &&
                     (scalar_bytes(facts->scalar) <= 2 || facts->scalar == PENCIL_F32);
    facts->scalar = is_single ? PENCIL_F32 : PENCIL_F64;
    facts->big_endian = false;
    facts->start = HDF5_ENCODED;
    return PENCIL_OK;
}

pencil_status dataset_open(hid_t file, const char *name, Dataset *dataset) {
    *dataset = (Dataset){.id = H5I_INVALID_HID};
    snprintf(dataset->facts.dataset, sizeof dataset->facts.dataset, "%s", name);
    TRY(open_by_name(file, name, &dataset->id));
    TRY(read_shape_and_type(dataset));
    TRY(storage_describe(file, dataset->id, &dataset->facts));
    return read_packing(dataset);
}

void dataset_close(Dataset *dataset) {
    release_id(&dataset->id);
    *dataset = (Dataset){.id = H5I_INVALID_HID};
}

bool dataset_is_bare_dimension(const Dataset *dataset) {
    static const char MARK[] = "This is a netCDF dimension but not";
    if (dataset->id < 0 || H5Aexists(dataset->id, "NAME") <= 0)
        return false;
    OWNED attribute = H5Aopen(dataset->id, "NAME", H5P_DEFAULT);
    OWNED space = H5Aget_space(attribute);
    OWNED type = H5Tcopy(H5T_C_S1);
    char start[sizeof MARK];
    return H5Tset_size(type, sizeof start) >= 0 && H5Sget_simple_extent_npoints(space) == 1 &&
           H5Aread(attribute, type, start) >= 0 && memcmp(start, MARK, sizeof MARK) == 0;
}

/* From doubles, in place. */
static void unpack(const Dataset *dataset, char *bytes, int64_t count) {
    const Packing *packing = &dataset->packing;
    for (int64_t i = 0; i < count; i++) {
        double value;
        memcpy(&value, bytes + i * sizeof value, sizeof value);
        bool is_missing = value == packing->missing[0] || value == packing->missing[1];
        value = is_missing ? NAN : value * packing->scale + packing->offset;
        if (dataset->facts.scalar == PENCIL_F32)
            memcpy(bytes + i * sizeof(float), &(float){(float)value}, sizeof(float));
        else
            memcpy(bytes + i * sizeof value, &value, sizeof value);
    }
}

/* One buffer serves all reads, since fresh memory costs as much as a fast filter. */
static char *room_for(int64_t bytes) {
    static char *buffer;
    static int64_t room;
    if (bytes > room || !buffer) {
        free(buffer);
        buffer = malloc((size_t)max64(room = bytes, 1));
    }
    return buffer;
}

pencil_status dataset_read(Dataset *dataset, const Hdf5Request *box, const void **bytes) {
    Hdf5Reply *facts = &dataset->facts;
    int dimensions = facts->dimensions - dataset->has_array_type;
    if (facts->dimensions > MAX_ARRAY_DIMENSIONS ||
        (dataset->has_array_type && box->count[dimensions] != facts->shape[dimensions]))
        return UNREADABLE(
            "the elements of \"%.100s\" are arrays, which can only be read whole; end "
            "index_order with c",
            facts->dataset);
    hsize_t start[MAX_ARRAY_DIMENSIONS], stride[MAX_ARRAY_DIMENSIONS], count[MAX_ARRAY_DIMENSIONS];
    int64_t scalars = 1;
    for (int i = 0; i < facts->dimensions; i++) {
        start[i] = (hsize_t)box->start[i];
        stride[i] = (hsize_t)box->stride[i];
        count[i] = (hsize_t)box->count[i];
        scalars *= box->count[i];
    }
    bool is_packed = dataset->packing.is_packed;
    int64_t needed = scalars * scalar_bytes(is_packed ? PENCIL_F64 : facts->scalar);
    char *buffer = room_for(needed);
    if (!buffer)
        return FAIL_NO_MEMORY("decoding the dataset", needed, -1);
    OWNED type = is_packed ? H5Tcopy(H5T_NATIVE_DOUBLE) : H5Dget_type(dataset->id);
    OWNED in_file = H5Dget_space(dataset->id);
    OWNED in_memory = H5Screate_simple(dimensions, count, NULL);
    if ((dimensions > 0 &&
         H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, stride, count, NULL) < 0) ||
        H5Dread(dataset->id, type, in_memory, in_file, H5P_DEFAULT, buffer) < 0)
        return fail_hdf5(facts->dataset);
    if (is_packed)
        unpack(dataset, buffer, scalars);
    facts->data_bytes = scalars * scalar_bytes(facts->scalar);
    *bytes = buffer;
    return PENCIL_OK;
}
