/* NumPy's files: a header, and one array. */
#include "arrays/npy.h"
#include "elements/dtype.h"
#include "format.h"

#include <inttypes.h>

static pencil_status describe(DataFile *file, const pencil_file *request, StoredArray *stored) {
    (void)request;
    char head[NPY_MAX_HEADER_BYTES];
    int64_t length = min64(file->is.bytes, sizeof head);
    TRY(data_file_read(file, head, length, 0));
    NpyHeader header;
    TRY(npy_parse(head, (size_t)length, &header));
    stored->header = header.array;
    stored->start = (int64_t)header.bytes;
    stored->bytes = file->is.bytes - stored->start;
    if (stored->bytes >= 0)
        return PENCIL_OK;
    return FAIL_AS(PENCIL_INVALID_NPY, "path",
                   "%s ends after %" PRId64 " bytes, inside the .npy header",
                   data_file_phrase(file).text, file->is.bytes);
}

static pencil_status list(DataFile *file, const Lister *lister) {
    StoredArray stored = {0};
    pencil_status status = describe(file, NULL, &stored);
    ListedArray listed = {.name = "", .dimensions = -1, .bytes = -1};
    if (status == PENCIL_ARRAY_MISMATCH) {
        listed.obstacle = pencil_last_error()->message;
        lister->on_array(lister->user, &listed);
        return PENCIL_OK;
    }
    TRY(status);
    const ArrayHeader *header = &stored.header;
    listed.dimensions = header->dimensions;
    listed.shape = header->shape;
    listed.scalar = header->scalar;
    double values[2 * MAX_LISTED_VALUES];
    if (header->dimensions == 1 && header->shape[0] <= MAX_LISTED_VALUES &&
        header->shape[0] * scalar_bytes(header->scalar) <= stored.bytes) {
        int64_t bytes = header->shape[0] * scalar_bytes(header->scalar);
        TRY(data_file_read(file, values, bytes, stored.start));
        if (header->big_endian)
            dtype_swap_bytes((pencil_dtype){header->scalar, 1}, (char *)values, bytes);
        listed.values = values;
    }
    lister->on_array(lister->user, &listed);
    return PENCIL_OK;
}

static pencil_status check_nothing_lost(Replacement *replacement, const ArrayHeader *saved) {
    if (format_resembled(&replacement->old, &(int64_t){0}) != PENCIL_FORMAT_NPY)
        return refuse_other_format(replacement);
    StoredArray stored = {0};
    if (describe(&replacement->old, NULL, &stored) != PENCIL_OK)
        return refuse_loss(replacement, "an array that no field can hold");
    const ArrayHeader *old = &stored.header;
    if (shape_holds_several(old->dimensions, old->shape, saved))
        return refuse_loss(replacement, "an array with a further dimension, of shape %s",
                           phrase_shape(old->dimensions, old->shape).text);
    double bytes = scalar_bytes(old->scalar); /* a damaged header's may be beyond counting */
    for (int i = 0; i < old->dimensions; i++)
        bytes *= (double)old->shape[i];
    if ((double)stored.bytes > bytes)
        return refuse_loss(replacement, "%.0f more bytes after its array",
                           (double)stored.bytes - bytes);
    return PENCIL_OK;
}

static pencil_status lay_out(Replacement *replacement, const Contents *contents) {
    if (replacement_is_guarded(replacement))
        TRY(check_nothing_lost(replacement, &contents->arrays->header));
    DataFile *file = &replacement->file;
    char header[NPY_WRITTEN_BYTES];
    npy_format(&contents->arrays->header, header);
    contents->stored->start = sizeof header;
    TRY(data_file_create(file, NPY_WRITTEN_BYTES + array_bytes(&contents->arrays->array)));
    return data_file_write(file, header, sizeof header, 0);
}

const Format NPY_FORMAT = {describe, list, read_plain_box, lay_out};
