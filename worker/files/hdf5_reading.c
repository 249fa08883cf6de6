#include "hdf5_reading.h"

#include "elements/dtype.h"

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

static pencil_status open_to_read(DataFile *file, Hdf5Link *link) {
    if (resembles_hdf5(file))
        return hdf5_open(file, link);
    const char *what = "not an HDF5 or NetCDF-4 file; give its format";
    if (has_bytes_at(file, 0, "CDF"))
        what = "in NetCDF's classic format; convert it with nccopy -k nc4";
    else if (has_bytes_at(file, 0, "\x0e\x03\x13\x01"))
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

static pencil_status find_candidates(Hdf5Link *link, Candidates *found) {
    static const int PREFERENCES[MAX_LISTED_DIMENSIONS + 1] = {[3] = 4, [4] = 3, [2] = 2, [1] = 1};
    *found = (Candidates){0};
    Hdf5Reply reply;
    TRY(hdf5_ask(link, &(Hdf5Request){.verb = HDF5_LIST}, &reply));
    while (reply.dataset[0]) {
        int preference = PREFERENCES[reply.dimensions];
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

static pencil_status choose_dataset(Hdf5Link *link, const char *wanted, Hdf5Reply *reply) {
    Hdf5Request request = {.verb = HDF5_DESCRIBE};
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

static pencil_status take_description(const DataFile *file, const Hdf5Reply *reply,
                                      StoredArray *stored) {
    if (reply->dimensions < 1 || reply->dimensions > MAX_ARRAY_DIMENSIONS)
        return FAIL_AS(PENCIL_ARRAY_MISMATCH, "dataset",
                       "\"%.200s\" has %d dimensions; give a dataset of 1 to 3, or 4 with a "
                       "vector's lanes",
                       reply->dataset, reply->dimensions);
    stored->header = (ArrayHeader){reply->scalar, reply->big_endian, false, reply->dimensions, {0}};
    memcpy(stored->header.shape, reply->shape, sizeof stored->header.shape);
    memcpy(stored->chunk, reply->chunk, sizeof stored->chunk);
    memcpy(stored->dataset, reply->dataset, sizeof stored->dataset);
    stored->is_encoded = reply->start == HDF5_ENCODED;
    stored->start = reply->start;
    stored->fill_value = reply->fill_value;
    stored->bytes = scalar_bytes(reply->scalar);
    bool is_sound = true;
    for (int i = 0; i < reply->dimensions; i++)
        is_sound = is_sound && reply->shape[i] >= 0 &&
                   !__builtin_mul_overflow(stored->bytes, reply->shape[i], &stored->bytes);
    if (is_sound && (stored->is_encoded ||
                     (stored->start >= 0 && stored->bytes <= file->is.bytes - stored->start)))
        return PENCIL_OK;
    return FAIL_AS(PENCIL_UNREADABLE_FILE, "path",
                   "%.150s is cut short or damaged: \"%.150s\" does not fit in it",
                   data_file_phrase(file).text, reply->dataset);
}

pencil_status hdf5_describe(DataFile *file, const pencil_file *request, StoredArray *stored) {
    Hdf5Link link;
    Hdf5Reply reply;
    TRY(open_to_read(file, &link));
    pencil_status status = choose_dataset(&link, request->dataset, &reply);
    hdf5_close(&link);
    return status == PENCIL_OK ? take_description(file, &reply, stored) : status;
}

static pencil_status list_datasets(Hdf5Link *link, const Lister *lister) {
    Hdf5Reply reply;
    TRY(hdf5_ask(link, &(Hdf5Request){.verb = HDF5_LIST, .wants_values = true}, &reply));
    for (int count = 0; reply.dataset[0] && count <= MAX_LISTED_ARRAYS; count++) {
        ListedArray listed = {.name = reply.dataset,
                              .dimensions = reply.dimensions,
                              .shape = reply.shape,
                              .bytes = -1,
                              .scalar = reply.scalar,
                              .obstacle =
                                  reply.error.status == PENCIL_OK ? NULL : reply.error.message};
        double values[2 * MAX_LISTED_VALUES];
        if (reply.data_bytes > 0) {
            int64_t points = reply.dimensions == 0 ? 1 : reply.shape[0];
            int64_t bytes = reply.dimensions > 1 || points < 1 || points > MAX_LISTED_VALUES
                                ? 0
                                : points * scalar_bytes(reply.scalar);
            TRY(hdf5_take_data(link, &reply, values, bytes));
            if (reply.big_endian)
                dtype_swap_bytes((pencil_dtype){reply.scalar, 1}, (char *)values, bytes);
            listed.values = values;
        }
        lister->on_array(lister->user, &listed);
        TRY(hdf5_next(link, &reply));
    }
    return PENCIL_OK;
}

pencil_status hdf5_list(DataFile *file, const Lister *lister) {
    Hdf5Link link;
    TRY(open_to_read(file, &link));
    pencil_status status = list_datasets(&link, lister);
    hdf5_close(&link);
    return status;
}

pencil_status hdf5_read_box(OpenArray *array, const FileBox *box) {
    const StoredArray *stored = array->stored;
    if (!stored->is_encoded)
        return read_plain_box(array, box);
    if (!array->decoder.process)
        TRY(hdf5_open(array->file, &array->decoder));
    Hdf5Request request = {.verb = HDF5_READ};
    memcpy(request.dataset, stored->dataset, sizeof request.dataset);
    for (int i = 0; i < stored->header.dimensions; i++) {
        int dim = array->indexing->letters[i] - 'x';
        bool is_lanes = array->indexing->letters[i] == 'c';
        request.start[i] = is_lanes ? box->plane : box->slice.start[dim];
        request.stride[i] = is_lanes ? 1 : box->slice.stride[dim];
        request.count[i] =
            is_lanes ? stored->header.shape[i] / array_planes(array->whole) : box->slice.count[dim];
    }
    Hdf5Reply reply;
    TRY(hdf5_ask(&array->decoder, &request, &reply));
    return hdf5_take_data(&array->decoder, &reply, box->bytes,
                          volume(box->slice.count) * array_cell_bytes(array->whole));
}
