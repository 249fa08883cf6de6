#include "hdf5_reading.h"

#include "elements/dtype.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { FIRST_USER_BLOCK_BYTES = 512 };

static bool has_bytes_at(const DataFile *file, int64_t position, const char *expected) {
    char bytes[8];
    int64_t count = (int64_t)strlen(expected);
    return position <= file->is.bytes - count &&
           data_file_read(file, bytes, count, position) == PENCIL_OK &&
           memcmp(bytes, expected, (size_t)count) == 0;
}

/* The signature may follow a block of the writer's own, as in MATLAB's files. */
bool resembles_hdf5(const DataFile *file) {
    for (int64_t at = 0; at < file->is.bytes; at = max64(2 * at, FIRST_USER_BLOCK_BYTES))
        if (has_bytes_at(file, at, "\x89HDF\r\n\x1a\n"))
            return true;
    return false;
}

bool resembles_hdf5_or_netcdf(const DataFile *file) {
    return has_bytes_at(file, 0, "CDF\x01") || has_bytes_at(file, 0, "CDF\x02") ||
           has_bytes_at(file, 0, "CDF\x05") || resembles_hdf5(file);
}

static pencil_status open_to_read(DataFile *file, Hdf5Link *link) {
    if (resembles_hdf5_or_netcdf(file))
        return hdf5_open(file, link);
    const char *what = "not an HDF5 or NetCDF file; give its format";
    if (has_bytes_at(file, 0, "\x0e\x03\x13\x01"))
        what = "an HDF4 file; convert it with h4toh5";
    else if (file->is.bytes == 0)
        what = "empty";
    return FAIL_AS(PENCIL_UNREADABLE_FILE, "path", "%s is %s", data_file_phrase(file).text, what);
}

/* The datasets with the number of dimensions that is most likely meant. */
typedef struct {
    int64_t count;
    int preference;
    char first[MAX_DATASET_BYTES];
    Phrase names;
} Candidates;

static int preference_of(const Dimensions *dimensions) {
    static const int PREFERENCES[MAX_DATASET_DIMENSIONS + 1] = {[3] = 4, [4] = 3, [2] = 2, [1] = 1};
    return PREFERENCES[dimensions->count - (time_dimension(dimensions) >= 0)];
}

static pencil_status find_candidates(Hdf5Link *link, Candidates *found) {
    *found = (Candidates){0};
    Hdf5Reply reply;
    TRY(hdf5_ask(link, &(Hdf5Request){.verb = HDF5_LIST}, &reply));
    while (reply.dataset[0]) {
        int preference = preference_of(&reply.dimensions);
        if (preference > found->preference)
            *found = (Candidates){.preference = preference};
        if (preference == found->preference && found->count++ == 0)
            memcpy(found->first, reply.dataset, sizeof found->first);
        if (preference == found->preference && strlen(found->names.text) < 160)
            phrase_append(&found->names, "%s\"%.60s\"", found->count > 1 ? ", " : "",
                          reply.dataset);
        TRY(hdf5_next(link, &reply));
    }
    return PENCIL_OK;
}

static pencil_status choose_dataset(Hdf5Link *link, const pencil_file *asked, Hdf5Reply *reply) {
    const char *wanted = asked->dataset;
    Hdf5Request request = {.verb = HDF5_DESCRIBE, .as_stored = asked->as_stored};
    if (wanted) {
        snprintf(request.dataset, sizeof request.dataset, "%s", wanted);
        pencil_status status = hdf5_ask(link, &request, reply);
        if (status != PENCIL_INVALID)
            return status;
    }
    Candidates found;
    TRY(find_candidates(link, &found));
    Phrase file = data_file_phrase(link->file);
    if (found.count == 0)
        return FAIL_PARAM("dataset", "%s has no dataset", file.text);
    if (wanted)
        return FAIL_PARAM("dataset", "%.80s has no dataset \"%.60s\"; give one such as %s",
                          file.text, wanted, found.names.text);
    if (found.count > 1)
        return FAIL_PARAM("dataset", "%.80s has several datasets; give one as dataset, such as %s",
                          file.text, found.names.text);
    memcpy(request.dataset, found.first, sizeof request.dataset);
    return hdf5_ask(link, &request, reply);
}

static pencil_scalar scalar_given(const Hdf5Reply *reply) {
    return reply->decoding.is_needed ? decoded_scalar(&reply->decoding) : reply->scalar;
}

/* The ranks read the array themselves if it lies in one piece: nothing slower than time has several
   points, and classic NetCDF's records, between which other variables lie, are the steps. */
static pencil_status locate_excerpt(const DataFile *file, const Hdf5Reply *reply,
                                    StoredArray *stored) {
    const Excerpt *excerpt = &stored->excerpt;
    const int64_t *shape = reply->dimensions.shape;
    stored->is_encoded = reply->start == HDF5_ENCODED ||
                         (reply->record_bytes > 0 && excerpt->time != 0 && shape[0] > 1);
    for (int i = 0; i < excerpt->time; i++)
        stored->is_encoded |= shape[i] > 1;
    bool is_sound = true;
    stored->bytes = scalar_bytes(reply->scalar);
    for (int i = 0; i < excerpt->dimensions; i++)
        is_sound &= !__builtin_mul_overflow(stored->bytes, stored->header.shape[i], &stored->bytes);
    if (is_sound && stored->is_encoded)
        return PENCIL_OK;
    bool has_records = reply->record_bytes > 0 && excerpt->time == 0;
    if (is_sound && reply->start >= 0 &&
        !__builtin_mul_overflow(excerpt->step, has_records ? reply->record_bytes : stored->bytes,
                                &stored->start) &&
        !__builtin_add_overflow(stored->start, reply->start, &stored->start) &&
        stored->bytes <= file->is.bytes - stored->start)
        return PENCIL_OK;
    return FAIL_AS(PENCIL_UNREADABLE_FILE, "path",
                   "%.150s is cut short or damaged: \"%.150s\" does not fit in it",
                   data_file_phrase(file).text, reply->dataset);
}

static pencil_status take_description(const DataFile *file, const pencil_file *request,
                                      const Hdf5Reply *reply, StoredArray *stored) {
    Excerpt *excerpt = &stored->excerpt;
    TRY(choose_excerpt(request, reply->dataset, &reply->dimensions, excerpt));
    stored->header = (ArrayHeader){.scalar = scalar_given(reply),
                                   .big_endian = reply->big_endian && !reply->decoding.is_needed,
                                   .dimensions = excerpt->dimensions};
    for (int i = 0; i < excerpt->dimensions; i++) {
        int kept = excerpt->kept[i];
        bool is_time = kept == excerpt->time;
        stored->header.shape[i] = is_time ? 1 : reply->dimensions.shape[kept];
        stored->chunk[i] = reply->chunk[kept];
        stored->has_positions[i] = !is_time && reply->dimensions.at[kept].has_positions;
    }
    memcpy(stored->dataset, reply->dataset, sizeof stored->dataset);
    memcpy(stored->filler, reply->filler, sizeof stored->filler);
    stored->is_compressed = reply->is_compressed;
    stored->decoding = reply->decoding;
    stored->linked_version = reply->linked_version;
    stored->has_time = reply->has_time;
    stored->time = reply->time;
    stored->has_basis = reply->has_basis;
    memcpy(stored->basis, reply->basis, sizeof stored->basis);
    stored->warning = reply->warning;
    return locate_excerpt(file, reply, stored);
}

static Hdf5Request request_about(Hdf5Verb verb, const StoredArray *stored) {
    Hdf5Request request = {.verb = verb};
    memcpy(request.dataset, stored->dataset, sizeof request.dataset);
    return request;
}

pencil_status hdf5_read_positions(Hdf5Link *link, const StoredArray *stored, int dimension,
                                  const int64_t taken[3], double *positions, bool *is_found) {
    Hdf5Request request = request_about(HDF5_POSITIONS, stored);
    request.dimension = dimension;
    request.box = (Hdf5Box){.start = {taken[0]}, .stride = {taken[1]}, .count = {taken[2]}};
    request.box.memory = HDF5_DESCRIBING_BYTES;
    Hdf5Reply reply;
    TRY(hdf5_ask(link, &request, &reply));
    *is_found = reply.data_bytes > 0;
    return hdf5_take_data(link, &reply, positions, *is_found * taken[2] * (int64_t)sizeof(double));
}

pencil_status hdf5_describe(Hdf5Link *link, DataFile *file, const pencil_file *request,
                            StoredArray *stored) {
    Hdf5Reply reply;
    TRY(open_to_read(file, link));
    TRY(choose_dataset(link, request, &reply));
    TRY(take_description(file, request, &reply, stored));
    const Excerpt *excerpt = &stored->excerpt;
    if (excerpt->time < 0)
        return PENCIL_OK;
    TRY(hdf5_read_positions(link, stored, excerpt->time, (int64_t[]){excerpt->step, 1, 1},
                            &stored->time, &stored->has_time));
    stored->has_time = stored->has_time && isfinite(stored->time);
    return PENCIL_OK;
}

pencil_status hdf5_check_linked_unchanged(DataFile *file, const StoredArray *stored) {
    if (stored->linked_version == 0)
        return PENCIL_OK;
    SCOPED(hdf5_close) Hdf5Link link = {0};
    Hdf5Reply reply;
    Hdf5Request request = request_about(HDF5_DESCRIBE, stored);
    request.as_stored = true;
    TRY(hdf5_open(file, &link));
    TRY(hdf5_ask(&link, &request, &reply));
    if (reply.linked_version == stored->linked_version)
        return PENCIL_OK;
    return FAIL_PARAM("path",
                      "a file that holds \"%.100s\" for %.150s changed while it was being read; "
                      "load it again",
                      stored->dataset, data_file_phrase(file).text);
}

/* Decoded, and in the machine's byte order. */
static pencil_status take_listed_values(Hdf5Link *link, const Hdf5Reply *reply, void *values) {
    const Dimensions *dimensions = &reply->dimensions;
    int64_t points = dimensions->count == 0 ? 1 : dimensions->shape[0];
    if (dimensions->count > 1 || points < 1 || points > MAX_LISTED_VALUES)
        points = 0;
    int64_t bytes = points * scalar_bytes(reply->scalar);
    TRY(hdf5_take_data(link, reply, values, bytes));
    if (reply->decoding.is_needed)
        decode_values(&reply->decoding, values, points);
    else if (reply->big_endian)
        dtype_swap_bytes((pencil_dtype){reply->scalar, 1}, values, bytes);
    return PENCIL_OK;
}

pencil_status hdf5_list(DataFile *file, const Lister *lister) {
    SCOPED(hdf5_close) Hdf5Link link = {0};
    TRY(open_to_read(file, &link));
    Hdf5Reply reply;
    TRY(hdf5_ask(&link, &(Hdf5Request){.verb = HDF5_LIST, .wants_values = true}, &reply));
    for (int count = 0; reply.dataset[0] && count <= MAX_LISTED_ARRAYS; count++) {
        ListedArray listed = {.name = reply.dataset,
                              .dimensions = reply.dimensions.count,
                              .shape = reply.dimensions.shape,
                              .named = &reply.dimensions,
                              .bytes = -1,
                              .scalar = scalar_given(&reply),
                              .obstacle =
                                  reply.error.status == PENCIL_OK ? NULL : reply.error.message};
        double values[2 * MAX_LISTED_VALUES];
        if (reply.data_bytes > 0) {
            TRY(take_listed_values(&link, &reply, values));
            listed.values = values;
        }
        lister->on_array(lister->user, &listed);
        TRY(hdf5_next(&link, &reply));
    }
    return PENCIL_OK;
}

static pencil_status ask_for_box(OpenArray *array, const FileBox *box, int64_t bytes) {
    const StoredArray *stored = array->stored;
    const Excerpt *excerpt = &stored->excerpt;
    if (!array->decoder.process)
        TRY(hdf5_open(array->file, &array->decoder));
    Hdf5Request request = request_about(HDF5_READ, stored);
    Hdf5Box *asked = &request.box;
    *asked = (Hdf5Box){.memory = array->memory_limit, .keeps_chunks = array->keeps_chunks};
    memcpy(asked->filler, stored->filler, sizeof asked->filler);
    for (int i = 0; i < excerpt->dataset_dimensions; i++)
        asked->stride[i] = asked->count[i] = 1;
    for (int i = 0; i < excerpt->dimensions; i++) {
        int dim = array->indexing->letters[i] - 'x', kept = excerpt->kept[i];
        bool is_lanes = array->indexing->letters[i] == 'c';
        asked->start[kept] = is_lanes ? box->plane : box->slice.start[dim];
        asked->stride[kept] = is_lanes ? 1 : box->slice.stride[dim];
        asked->count[kept] =
            is_lanes ? stored->header.shape[i] / array_planes(array->whole) : box->slice.count[dim];
    }
    if (excerpt->time >= 0)
        asked->start[excerpt->time] = excerpt->step;
    Hdf5Reply reply;
    TRY(hdf5_ask(&array->decoder, &request, &reply));
    return hdf5_take_data(&array->decoder, &reply, box->bytes, bytes);
}

/* The stored elements come to the start of the box's memory, and are decoded there. */
pencil_status hdf5_read_box(OpenArray *array, const FileBox *box) {
    const Decoding *decoding = &array->stored->decoding;
    Array as_stored = *array->whole;
    if (decoding->is_needed)
        as_stored.dtype.scalar = decoding->stored;
    OpenArray plain = *array;
    plain.whole = &as_stored;
    int64_t bytes = volume(box->slice.count) * array_cell_bytes(&as_stored);
    TRY(array->stored->is_encoded ? ask_for_box(array, box, bytes) : read_plain_box(&plain, box));
    if (decoding->is_needed)
        decode_values(decoding, box->bytes, bytes / scalar_bytes(decoding->stored));
    return PENCIL_OK;
}
