#include "save.h"

#include "base/failure.h"
#include "base/names.h"
#include "elements/dtype.h"
#include "files.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Bare elements under one of these would be a file that its name's readers cannot open. */
static pencil_status check_suffix(const char *path) {
    static const char *const OTHER_FORMATS[] = {
        ".nc",     ".nc4", ".cdf",         ".hdf",     ".h4",      ".he5",   ".npz",  ".mat",
        ".zarr",   ".bp",  ".cgns",        ".fits",    ".grib",    ".grib2", ".plt",  ".szplt",
        ".silo",   ".exo", ".nrrd",        ".nii",     ".vtk",     ".vti",   ".vtr",  ".vts",
        ".vtu",    ".vtp", ".vtm",         ".pvti",    ".pvtr",    ".pvts",  ".pvtu", ".pvd",
        ".vtkhdf", ".xmf", ".xdmf",        ".txt",     ".csv",     ".tsv",   ".json", ".xml",
        ".yaml",   ".yml", ".xlsx",        ".parquet", ".feather", ".arrow", ".pkl",  ".pickle",
        ".pt",     ".pth", ".safetensors", ".jld",     ".jld2",    ".rds",   ".png",  ".jpg",
        ".jpeg",   ".tif", ".tiff",        ".pdf",     ".gz",      ".bz2",   ".xz",   ".zst",
        ".lz4",    ".zip", ".tar",         ".tgz",     ".7z",      NULL};
    const char *other = suffix_among(path, OTHER_FORMATS);
    if (!other)
        return PENCIL_OK;
    return FAIL_PARAM("path",
                      "%s files cannot be saved; use a .npy or .h5 file, with xdmf for ParaView, "
                      "or give format \"raw\" if bare elements are meant",
                      other);
}

static pencil_status check_trailer_values(const pencil_file *file) {
    if (file->trailer_count == 0)
        return PENCIL_OK;
    if (file->trailer_count < 0 || file->trailer_count > PENCIL_MAX_TRAILER_VALUES ||
        !file->trailer_values)
        return FAIL_PARAM("trailer_values", "trailer_values must be 1 to %d numbers",
                          PENCIL_MAX_TRAILER_VALUES);
    return check_key_format(file, "trailer_values", true, PENCIL_FORMAT_RAW);
}

static pencil_status check_extras(const pencil_file *file) {
    TRY(check_key_format(file, "extras", file->extra_count != 0, PENCIL_FORMAT_HDF5));
    if (file->extra_count < 0 || file->extra_count > PENCIL_MAX_EXTRAS ||
        (file->extra_count > 0 && !file->extras))
        return FAIL_PARAM("extras", "a file takes 0 to %d extras", PENCIL_MAX_EXTRAS);
    for (int i = 0; i < file->extra_count; i++) {
        const pencil_extra *extra = &file->extras[i];
        TRY(check_dataset_name("extras", extra->name));
        int64_t count = extra->is_scalar ? 1 : extra->count;
        if ((unsigned)extra->scalar > PENCIL_C128 || count < 0 || count > INT32_MAX ||
            (count > 0 && !extra->values))
            return FAIL_PARAM("extras", "\"%.200s\" needs a type, a count below 2^31, and values",
                              extra->name);
    }
    return PENCIL_OK;
}

pencil_status resolve_save(pencil_file *file) {
    bool goes_by_suffix = file->array.format == PENCIL_FORMAT_AUTO;
    TRY(resolve_file(file));
    if (goes_by_suffix)
        TRY(check_suffix(file->path));
    TRY(check_key_format(file, "offset", file->offset > 0, PENCIL_FORMAT_RAW));
    TRY(check_key_format(file, "trailer", file->trailer > 0, PENCIL_FORMAT_RAW));
    for (int dim = 0; dim < 3; dim++)
        if (file->coordinates[dim] && !file->xdmf)
            return FAIL_PARAM("coordinates", "coordinates go in the XDMF file; give xdmf as well");
    TRY(check_trailer_values(file));
    return check_extras(file);
}

static pencil_status check_trailer_fits(const pencil_file *file, pencil_dtype dtype) {
    int64_t bytes = (int64_t)file->trailer_count * trailer_value_bytes(dtype);
    if (bytes == 0)
        return FAIL_PARAM("trailer_values",
                          "trailer_values have the field's precision, which must be single or "
                          "double, and this one is %s",
                          dtype_name(dtype).text);
    if (file->trailer != 0 && file->trailer != bytes)
        return FAIL_PARAM("trailer",
                          "trailer_values make a trailer of %" PRId64 " bytes; leave trailer out",
                          bytes);
    return PENCIL_OK;
}

static pencil_status check_coordinates(const pencil_file *file, const int64_t gdims[3],
                                       const Slice *slice, int dim) {
    int64_t count = file->coordinate_counts[dim];
    if (count != slice->count[dim] && count != gdims[dim])
        return FAIL_PARAM("coordinates",
                          "coordinates has %" PRId64 " along %s; give one for each of the %" PRId64
                          " points that are saved, or for all of the field's",
                          count, AXIS_NAMES[dim], slice->count[dim]);
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(file->coordinates[dim][i]))
            return FAIL_PARAM("coordinates", "coordinate %" PRId64 " along %s is not finite", i,
                              AXIS_NAMES[dim]);
    return PENCIL_OK;
}

static pencil_status check_xdmf(const pencil_file *file, const pencil_description *field,
                                const SavedArray *saved) {
    const Array *array = &saved->array;
    pencil_scalar scalar = array->dtype.scalar;
    if (scalar == PENCIL_F16 || scalar == PENCIL_U64 || scalar_kind(scalar) == 'c' ||
        array->dtype.lanes > 3)
        return FAIL_PARAM("xdmf", "XDMF has no type for %s; copy it to a field of f32 or f64 first",
                          dtype_name(array->dtype).text);
    bool has_shape = format_states_shape(file->array.format);
    if (array->order[0] != 0 || array->order[1] != 1 || array->lane_place != LANES_FIRST ||
        array->pads_lanes || (has_shape && saved->header.dimensions < 3 + (array->dtype.lanes > 1)))
        return FAIL_PARAM("xdmf", "XDMF has x fastest, and a vector's lanes side by side; give %s",
                          has_shape ? "index_order \"zyx\"" : "neither order nor lanes");
    if (volume(array->slice.count) == 0)
        return FAIL_PARAM("count", "XDMF needs at least one point");
    for (int dim = 0; dim < 3; dim++)
        if (file->coordinates[dim])
            TRY(check_coordinates(file, field->grid.gdims, &array->slice, dim));
    return PENCIL_OK;
}

pencil_status save_array(const pencil_file *file, const pencil_description *field, const char *name,
                         SavedArray *saved) {
    *saved = (SavedArray){.name = file->dataset ? file->dataset : name ? name : "field"};
    TRY(check_dataset_name("fields", saved->name));
    TRY(array_of_field(&file->array, &field->grid, &field->settings, WHOLE_FIELD, &saved->array));
    if (format_states_shape(file->array.format))
        TRY(array_take_header(&file->array, &saved->array, &saved->header));
    if (file->trailer_count > 0)
        TRY(check_trailer_fits(file, field->settings.dtype));
    return file->xdmf ? check_xdmf(file, field, saved) : PENCIL_OK;
}

pencil_status check_saved_arrays(const pencil_file *file, const SavedArray *saved, int count) {
    if (count > 1 && file->array.format != PENCIL_FORMAT_HDF5)
        return FAIL_PARAM("fields", "only an HDF5 file holds several fields; save to a .h5 file");
    if (count > 1 && file->dataset)
        return FAIL_PARAM("dataset", "dataset names one field's; let fields name each of theirs");
    for (int i = 1; i < count && file->xdmf; i++)
        if (memcmp(&saved[i].array.slice, &saved->array.slice, sizeof(Slice)) != 0)
            return FAIL_PARAM("xdmf",
                              "XDMF puts the fields on one grid, and \"%.100s\" has other "
                              "points than \"%.100s\"; save them to two files",
                              saved[i].name, saved->name);
    return PENCIL_OK;
}
