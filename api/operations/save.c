#include "save.h"

#include "base/failure.h"
#include "base/names.h"
#include "copy.h"
#include "elements/dtype.h"
#include "files.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Bare elements under one of these would be a file that its name's readers cannot open. */
static pencil_status check_suffix(const char *path) {
    static const char *const OTHER_FORMATS[] = {
        ".cdf",         ".hdf",     ".h4",      ".he5",   ".npz",  ".mat",    ".zarr",   ".bp",
        ".cgns",        ".fits",    ".grib",    ".grib2", ".plt",  ".szplt",  ".silo",   ".exo",
        ".nrrd",        ".nii",     ".vtk",     ".vti",   ".vtr",  ".vts",    ".vtu",    ".vtp",
        ".vtm",         ".pvti",    ".pvtr",    ".pvts",  ".pvtu", ".pvd",    ".vtkhdf", ".xmf",
        ".xdmf",        ".txt",     ".csv",     ".tsv",   ".json", ".xml",    ".yaml",   ".yml",
        ".xlsx",        ".parquet", ".feather", ".arrow", ".pkl",  ".pickle", ".pt",     ".pth",
        ".safetensors", ".jld",     ".jld2",    ".rds",   ".png",  ".jpg",    ".jpeg",   ".tif",
        ".tiff",        ".pdf",     ".gz",      ".bz2",   ".xz",   ".zst",    ".lz4",    ".zip",
        ".tar",         ".tgz",     ".7z",      NULL};
    const char *other = suffix_among(path, OTHER_FORMATS);
    if (!other)
        return PENCIL_OK;
    return FAIL_PARAM(
        "path",
        "%s files cannot be saved; use a .npy, .h5 or .nc file, with xdmf for ParaView, "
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
    bool is_placed = file->coordinates[0] || file->coordinates[1] || file->coordinates[2];
    if ((is_placed || file->has_time) && !file->xdmf && file->array.format != PENCIL_FORMAT_HDF5)
        return FAIL_PARAM(is_placed ? "coordinates" : "time",
                          "a %s file cannot hold coordinates or a time; give xdmf as well, or save "
                          "to a .h5 or .nc file",
                          FORMAT_NAMES[file->array.format]);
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

double saved_coordinate(const SavedArray *saved, int dim, int64_t n) {
    const SavedCoordinates *along = &saved->coordinates[dim];
    const Slice *slice = &saved->array.slice;
    return along->first ? along->first[n * along->stride]
                        : (double)(slice->start[dim] + n * slice->stride[dim]);
}

const SavedArray *shared_time(const SavedArray *saved, int count) {
    const SavedArray *timed = NULL;
    for (int i = 0; i < count; i++) {
        if (saved[i].has_time && timed && timed->time != saved[i].time)
            return NULL;
        timed = saved[i].has_time ? &saved[i] : timed;
    }
    return timed;
}

bool shape_holds_several(int dimensions, const int64_t shape[], const ArrayHeader *saved) {
    int more_dimensions = 0;
    double times_larger = 1;
    for (int i = 0; i < dimensions; i++) {
        more_dimensions += shape[i] > 1;
        times_larger *= (double)shape[i];
    }
    for (int i = 0; i < saved->dimensions; i++) {
        more_dimensions -= saved->shape[i] > 1;
        times_larger /= (double)max64(1, saved->shape[i]);
    }
    return more_dimensions > 0 && times_larger > 1;
}

/* They are those of the points that are saved, or of all of the field's. */
static pencil_status take_coordinates(const double *given, int64_t count, int64_t field_points,
                                      int dim, SavedArray *saved) {
    const Slice *slice = &saved->array.slice;
    if (count == slice->count[dim])
        saved->coordinates[dim] = (SavedCoordinates){given, 1};
    else if (count == field_points)
        saved->coordinates[dim] = (SavedCoordinates){given + slice->start[dim], slice->stride[dim]};
    else
        return FAIL_PARAM("coordinates",
                          "coordinates has %" PRId64 " along %s; give one for each of the %" PRId64
                          " points that are saved, or for all of the field's",
                          count, AXIS_NAMES[dim], slice->count[dim]);
    return PENCIL_OK;
}

/* Such as "meta/time". A load would prefer the field's own time to it, were that saved too. */
static bool has_time_as_extra(const pencil_file *file) {
    for (int i = 0; i < file->extra_count; i++) {
        const char *name = file->extras[i].name, *slash = strrchr(name, '/');
        if (strcmp(slash ? slash + 1 : name, "time") == 0)
            return true;
    }
    return false;
}

static pencil_status take_placement(const pencil_file *file, const pencil_description *field,
                                    const pencil_placement *own, SavedArray *saved) {
    saved->has_time = file->has_time || (own->has_time && !has_time_as_extra(file));
    saved->time = file->has_time ? file->time : own->time;
    for (int dim = 0; dim < 3; dim++) {
        int64_t points = field->grid.gdims[dim];
        saved->basis[dim] = basis_of_slice(field, &saved->array.slice, dim);
        if (file->coordinates[dim])
            TRY(take_coordinates(file->coordinates[dim], file->coordinate_counts[dim], points, dim,
                                 saved));
        else if (own->coordinates[dim])
            TRY(take_coordinates(own->coordinates[dim], own->coordinate_counts[dim], points, dim,
                                 saved));
    }
    return PENCIL_OK;
}

static pencil_status check_finite(const SavedArray *saved) {
    for (int dim = 0; dim < 3; dim++)
        for (int64_t i = 0; saved->coordinates[dim].first && i < saved->array.slice.count[dim]; i++)
            if (!isfinite(saved_coordinate(saved, dim, i)))
                return FAIL_PARAM("coordinates",
                                  "coordinate %" PRId64 " along %s is not finite; give XDMF "
                                  "coordinates that are",
                                  i, AXIS_NAMES[dim]);
    if (saved->has_time && !isfinite(saved->time))
        return FAIL_PARAM("time", "the time is not finite; give XDMF one that is");
    return PENCIL_OK;
}

static pencil_status check_xdmf(const pencil_file *file, const SavedArray *saved) {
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
    return check_finite(saved);
}

pencil_status save_array(const pencil_file *file, const pencil_description *field, int index,
                         const char *name, SavedArray *saved) {
    *saved = (SavedArray){.name = file->dataset ? file->dataset : name ? name : "field"};
    TRY(check_dataset_name("fields", saved->name));
    TRY(array_of_field(&file->array, &field->grid, &field->settings, WHOLE_FIELD, &saved->array));
    if (format_states_shape(file->array.format)) {
        TRY(array_take_header(&file->array, &saved->array, &saved->header));
        saved->indexing = indexing_of_saved(&file->array, &saved->array);
    }
    if (file->array.format == PENCIL_FORMAT_HDF5 && has_netcdf_suffix(file->path) &&
        field->settings.dtype.scalar == PENCIL_F16)
        return FAIL_PARAM("path", "NetCDF has no type for f16; save to a .h5 file, or copy the "
                                  "field to one of f32 first");
    TRY(take_placement(
        file, field, file->placements ? &file->placements[index] : &(pencil_placement){0}, saved));
    if (file->trailer_count > 0)
        TRY(check_trailer_fits(file, field->settings.dtype));
    return file->xdmf ? check_xdmf(file, saved) : PENCIL_OK;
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
