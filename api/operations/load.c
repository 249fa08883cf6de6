#include "load.h"

#include "base/failure.h"
#include "base/names.h"
#include "copy.h"
#include "elements/dtype.h"
#include "files.h"
#include "geometry/decomposition.h"
#include "geometry/description.h"

#include <inttypes.h>
#include <string.h>

#define MISMATCH(param, ...) FAIL_AS(PENCIL_ARRAY_MISMATCH, param, __VA_ARGS__)

static bool has_file_gdims(const pencil_file *file) {
    return file->file_gdims[0] || file->file_gdims[1] || file->file_gdims[2];
}

pencil_status resolve_load(pencil_file *file) {
    /* Taking these for raw would load noise. */
    static const char *const OTHER_FORMATS[] = {".npz", ".mat", ".vtk", ".vti",
                                                ".csv", ".gz",  ".zip", NULL};
    bool goes_by_suffix = file->array.format == PENCIL_FORMAT_AUTO;
    TRY(resolve_file(file));
    const char *other = goes_by_suffix ? suffix_among(file->path, OTHER_FORMATS) : NULL;
    if (other)
        return FAIL_PARAM("path",
                          "%s files cannot be loaded; use a .npy or .h5 file, or give format "
                          "\"raw\" if bare elements are meant",
                          other);
    if (file->record < 0)
        return FAIL_PARAM("record", "record is %" PRId64 "; the first is 0", file->record);
    TRY(check_key_format(file, "record", file->record > 0, PENCIL_FORMAT_FORTRAN));
    TRY(check_key_format(file, "step", file->has_step, PENCIL_FORMAT_HDF5));
    if (!has_file_gdims(file))
        return PENCIL_OK;
    if (format_states_shape(file->array.format))
        return check_key_format(file, "file_gdims", true, PENCIL_FORMAT_RAW);
    for (int dim = 0; dim < 3; dim++)
        if (file->file_gdims[dim] < 1 || file->file_gdims[dim] > MAX_AXIS_POINTS)
            return FAIL_PARAM("file_gdims", "file_gdims is %s; give 1 to %d along each axis",
                              phrase_triple(file->file_gdims).text, MAX_AXIS_POINTS);
    return PENCIL_OK;
}

pencil_status check_load(const pencil_file *file) {
    pencil_file by_suffix = *file, by_signature = *file;
    by_signature.array.format = PENCIL_FORMAT_HDF5;
    if (file->array.format == PENCIL_FORMAT_AUTO && resolve_load(&by_signature) == PENCIL_OK)
        return PENCIL_OK;
    return resolve_load(&by_suffix);
}

/* Read as raw from its first byte, a file with a header or markers gives shifted values. Only a
   caller who has counted every byte of it as the array is believed. */
static pencil_status check_really_raw(const pencil_file *file, const StoredArray *stored,
                                      const Load *load, bool has_length) {
    if (stored->resembles == PENCIL_FORMAT_AUTO || file->offset > 0 || load->trailer == 0)
        return PENCIL_OK;
    if (stored->resembles != PENCIL_FORMAT_FORTRAN)
        return MISMATCH("format", "%.200s begins as %s file does; give format \"%s\"", file->path,
                        stored->resembles == PENCIL_FORMAT_NPY ? "a .npy" : "an HDF5 or NetCDF",
                        FORMAT_NAMES[stored->resembles]);
    /* A few small integers can look like markers by chance. */
    if (has_length && stored->longest_record < array_bytes(&load->whole))
        return PENCIL_OK;
    return MISMATCH("format",
                    "%.200s has Fortran's record markers, 4 bytes before and after each record; "
                    "give format \"fortran\"",
                    file->path);
}

static pencil_status check_length(const pencil_file *file, const StoredArray *stored, Load *load) {
    const Array *array = &load->whole;
    int64_t bytes = array_bytes(array);
    if (bytes > MAX_FIELD_BYTES)
        return MISMATCH("shape", "%s points of %s take more than 2^61 bytes",
                        phrase_triple(array->slice.count).text, dtype_name(array->dtype).text);
    if (file->array.format == PENCIL_FORMAT_HDF5) /* which says itself where a dataset ends */
        return PENCIL_OK;
    load->trailer = stored->bytes - file->offset - bytes;
    bool any = file->trailer == PENCIL_ANY_TRAILER;
    bool has_length = any ? load->trailer >= 0 : load->trailer == file->trailer;
    TRY(check_really_raw(file, stored, load, has_length));
    if (has_length)
        return PENCIL_OK;
    Phrase holder = {""};
    if (file->array.format == PENCIL_FORMAT_FORTRAN)
        phrase_append(&holder, "record %" PRId64 " of ", file->record);
    int64_t header = holder.text[0] ? 0 : stored->start, trailer = any ? 0 : file->trailer;
    return MISMATCH("path",
                    "%s%.100s has %" PRId64 " bytes, and should have %s%" PRId64 ": %s %" PRId64
                    ", then %" PRId64 " for %s points of %s, then trailer %" PRId64 "%s",
                    holder.text, file->path, header + stored->bytes, any ? "at least " : "",
                    header + file->offset + bytes + trailer, header ? "header" : "offset",
                    header + file->offset, bytes, phrase_triple(array->slice.count).text,
                    dtype_name(array->dtype).text, trailer,
                    load->trailer > trailer ? "; a trailer of \"any\" accepts a longer one" : "");
}

static pencil_status take_elements(const pencil_file *file, const StoredArray *stored,
                                   const int64_t *gdims, pencil_dtype dtype, Load *load) {
    if (!has_file_gdims(file) && !gdims)
        return FAIL_PARAM("file_gdims", "%.200s does not state its shape; give file_gdims",
                          file->path);
    load->whole =
        array_of_elements(&file->array, has_file_gdims(file) ? file->file_gdims : gdims, dtype);
    if (file->array.format == PENCIL_FORMAT_FORTRAN)
        load->whole.big_endian = stored->header.big_endian;
    load->indexing = (Indexing){"xyz"};
    return PENCIL_OK;
}

static pencil_status take_header(const pencil_file *file, const StoredArray *stored,
                                 const int64_t *gdims, Load *load) {
    pencil_array_options options = file->array;
    Indexing named = {""};
    Phrase doubt = {""};
    if (!options.index_order[0])
        TRY(indexing_of_roles(&stored->excerpt, &stored->header, gdims, &named, &doubt));
    if (named.letters[0])
        memcpy(options.index_order, named.letters, sizeof named.letters);
    TRY(array_of_header(&options, &stored->header, gdims, &load->whole, &load->indexing,
                        &load->warning));
    if (!load->warning.text[0])
        load->warning = doubt.text[0] ? doubt : stored->warning;
    return PENCIL_OK;
}

pencil_status load_array(const pencil_file *file, const StoredArray *stored, const int64_t *gdims,
                         pencil_dtype dtype, Load *load) {
    *load = (Load){.grain = {1, 1, 1}, .grain_planes = 1};
    if (format_states_shape(file->array.format))
        TRY(take_header(file, stored, gdims, load));
    else
        TRY(take_elements(file, stored, gdims, dtype, load));
    for (int i = 0; i < stored->header.dimensions; i++)
        if (load->indexing.letters[i] != 'c')
            load->grain[load->indexing.letters[i] - 'x'] = max64(1, stored->chunk[i]);
        else if (stored->is_compressed)
            load->grain_planes = (int)max64(1, min64(stored->chunk[i], array_planes(&load->whole)));
    return slice_resolve(&file->array.slice, load->whole.slice.count, &load->slice);
}

/* Each dimension takes its basis along, to whichever axis index_order gives it. */
static pencil_status take_basis(const StoredArray *stored, const Load *load,
                                pencil_description *result) {
    const char *roles = stored->excerpt.roles, *letters = load->indexing.letters;
    pencil_description whole = array_description(&load->whole, &load->whole.slice);
    for (int dim = 0; dim < 3; dim++) {
        const char *letter = strchr(letters, 'x' + dim);
        int role = letter ? roles[letter - letters] : 0;
        if (role >= 'x' && role <= 'z')
            whole.basis[dim] = stored->basis[role - 'x'];
        else if (!strchr(roles, 'x' + dim))
            whole.basis[dim] = stored->basis[dim];
    }
    if (basis_check(&whole) != PENCIL_OK) {
        pencil_error cause = *pencil_last_error();
        return MISMATCH("dataset",
                        "the basis of \"%.100s\" does not fit it: %.150s; decode false loads the "
                        "values without it",
                        stored->dataset, cause.message);
    }
    for (int dim = 0; dim < 3; dim++)
        result->basis[dim] = basis_of_slice(&whole, &load->slice, dim);
    return PENCIL_OK;
}

pencil_status load_result(const pencil_file *file, const StoredArray *stored,
                          const pencil_description *field, Load *load, pencil_description *result) {
    const int64_t *gdims = field->grid.gdims;
    TRY(load_array(file, stored, gdims, field->settings.dtype, load));
    pencil_description taken = array_description(&load->whole, &load->slice);
    if (!format_states_shape(file->array.format) && !has_file_gdims(file) &&
        volume(load->slice.count) != volume(gdims))
        return MISMATCH("file_gdims",
                        "start, stride and count take %s of the field's own %s points; give "
                        "file_gdims, the size of the array in the file",
                        phrase_triple(load->slice.count).text, phrase_triple(gdims).text);
    TRY(check_array_fits(&taken, field, &load->indexing));
    *result = *field;
    if (stored->has_basis)
        TRY(take_basis(stored, load, result));
    return check_length(file, stored, load);
}

/* With a stride as long as a grain, each point has its own, and some grains have none. */
static int64_t grains_along(const Load *load, int dim) {
    const Slice *slice = &load->slice;
    int64_t last = slice->start[dim] + (slice->count[dim] - 1) * slice->stride[dim];
    return min64(slice->count[dim],
                 last / load->grain[dim] - slice->start[dim] / load->grain[dim] + 1);
}

int64_t load_grains(const Load *load) {
    return grains_along(load, 0) * grains_along(load, 1) * grains_along(load, 2);
}

static int64_t first_point_of_grain(const Load *load, int dim, int64_t grain) {
    int64_t start = load->slice.start[dim], stride = load->slice.stride[dim];
    if (stride >= load->grain[dim] || grain == 0)
        return grain;
    int64_t border = (start / load->grain[dim] + grain) * load->grain[dim];
    return min64(ceil_div(border - start, stride), load->slice.count[dim]);
}

Box load_grain(const Load *load, int64_t number) {
    Box box;
    for (int dim = 0; dim < 3; dim++) {
        int64_t grain = number % grains_along(load, dim);
        number /= grains_along(load, dim);
        box.start[dim] = first_point_of_grain(load, dim, grain);
        box.count[dim] = first_point_of_grain(load, dim, grain + 1) - box.start[dim];
    }
    return box;
}
