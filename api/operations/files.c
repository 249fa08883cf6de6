#include "files.h"

#include "base/failure.h"
#include "base/names.h"
#include "geometry/decomposition.h"

#include <string.h>
#include <strings.h>

const char *suffix_among(const char *path, const char *const suffixes[]) {
    const char *own = strrchr(path, '.');
    int index = own ? name_index(suffixes, own) : -1;
    return index < 0 ? NULL : suffixes[index];
}

bool has_netcdf_suffix(const char *path) {
    return suffix_among(path, (const char *const[]){".nc", ".nc4", NULL});
}

pencil_format format_of_suffix(const char *path) {
    if (suffix_among(path, (const char *const[]){".npy", NULL}))
        return PENCIL_FORMAT_NPY;
    static const char *const HDF5[] = {".h5", ".hdf5", ".hdf", NULL};
    return suffix_among(path, HDF5) || has_netcdf_suffix(path) ? PENCIL_FORMAT_HDF5
                                                               : PENCIL_FORMAT_AUTO;
}

pencil_status check_key_format(const pencil_file *file, const char *key, bool is_given,
                               pencil_format only) {
    if (!is_given || file->array.format == only)
        return PENCIL_OK;
    return FAIL_PARAM(key, "%s is for format %s, and this file's is %s; leave it out", key,
                      FORMAT_NAMES[only], FORMAT_NAMES[file->array.format]);
}

pencil_status check_dataset_name(const char *key, const char *name) {
    if (name && name[strspn(name, "/.")] && strlen(name) < MAX_DATASET_BYTES)
        return PENCIL_OK;
    return FAIL_PARAM(key,
                      "\"%.64s\" cannot name a dataset; give 1 to %d bytes, as in \"fields/u\"",
                      name ? name : "", MAX_DATASET_BYTES - 1);
}

bool dataset_name_within(const char *name, const char *outer) {
    size_t length = strlen(outer);
    return strncmp(name, outer, length) == 0 && (name[length] == '\0' || name[length] == '/');
}

int trailer_value_bytes(pencil_dtype dtype) {
    if (dtype.scalar == PENCIL_F32 || dtype.scalar == PENCIL_C64)
        return sizeof(float);
    return dtype.scalar == PENCIL_F64 || dtype.scalar == PENCIL_C128 ? sizeof(double) : 0;
}

pencil_status resolve_file(pencil_file *file) {
    if (!file->path || !file->path[0])
        return FAIL_PARAM("path", "path is empty; name a file");
    pencil_format *format = &file->array.format;
    if (*format == PENCIL_FORMAT_AUTO)
        *format = format_of_suffix(file->path);
    if (*format == PENCIL_FORMAT_AUTO)
        *format = PENCIL_FORMAT_RAW;
    TRY(check_array_options(&file->array));
    if (file->offset < 0 || file->offset > MAX_FIELD_BYTES)
        return FAIL_PARAM("offset", "offset must be 0 to 2^61 bytes");
    if (file->trailer < PENCIL_ANY_TRAILER || file->trailer > MAX_FIELD_BYTES)
        return FAIL_PARAM("trailer", "trailer must be 0 to 2^61 bytes, or any");
    if (format_states_shape(*format)) {
        TRY(check_key_format(file, "offset", file->offset > 0, PENCIL_FORMAT_RAW));
        TRY(check_key_format(file, "trailer", file->trailer > 0, PENCIL_FORMAT_RAW));
    }
    TRY(check_key_format(file, "dataset", file->dataset, PENCIL_FORMAT_HDF5));
    return file->dataset ? check_dataset_name("dataset", file->dataset) : PENCIL_OK;
}
