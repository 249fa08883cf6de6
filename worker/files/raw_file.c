/* Bare elements, between `offset` bytes and a trailer. */
#include "elements/dtype.h"
#include "format.h"

#include <inttypes.h>
#include <string.h>

enum { KEPT_BLOCK_BYTES = 128 << 10 };

static pencil_status describe(DataFile *file, const pencil_file *request, StoredArray *stored) {
    stored->bytes = file->is.bytes;
    if (request->offset == 0)
        stored->resembles = format_resembled(file, &stored->longest_record);
    return PENCIL_OK;
}

static pencil_status list(DataFile *file, const Lister *lister) {
    (void)file, (void)lister;
    return PENCIL_OK;
}

static pencil_status copy_range(const DataFile *from, const DataFile *to, int64_t start,
                                int64_t end) {
    char block[KEPT_BLOCK_BYTES];
    for (end = min64(end, from->is.bytes); start < end; start += KEPT_BLOCK_BYTES) {
        int64_t count = min64(KEPT_BLOCK_BYTES, end - start);
        TRY(data_file_read(from, block, count, start));
        TRY(data_file_write(to, block, count, start));
        ++*to->progress;
    }
    return PENCIL_OK;
}

static pencil_status write_trailer_values(const DataFile *file, const pencil_file *request,
                                          const Array *array, int64_t position) {
    char bytes[PENCIL_MAX_TRAILER_VALUES * sizeof(double)];
    int64_t each = trailer_value_bytes(array->dtype), length = request->trailer_count * each;
    for (int i = 0; i < request->trailer_count; i++) {
        float single = (float)request->trailer_values[i];
        memcpy(bytes + i * each,
               each == sizeof single ? (const void *)&single : &request->trailer_values[i],
               (size_t)each);
    }
    array_swap_bytes(array, bytes, length);
    return data_file_write(file, bytes, length, position);
}

/* Saving into a checkpoint keeps what surrounds the array there, such as its time and step. */
static pencil_status lay_out(DataFile *file, DataFile *old, const Contents *contents) {
    const pencil_file *request = contents->request;
    const Array *array = &contents->arrays->array;
    int64_t end = request->offset + array_bytes(array);
    int64_t bytes = end + max64(request->trailer, (int64_t)request->trailer_count *
                                                      trailer_value_bytes(array->dtype));
    bool keeps = old->descriptor >= 0 && (request->offset != 0 || request->trailer != 0);
    if (keeps && request->trailer == PENCIL_ANY_TRAILER)
        bytes = max64(bytes, old->is.bytes);
    if (keeps && old->is.bytes > bytes)
        return FAIL_AS(PENCIL_ARRAY_MISMATCH, "path",
                       "%.100s has %" PRId64 " bytes, and offset, array and trailer make %" PRId64
                       ", so its end would be lost; a trailer of \"any\" keeps it, or save to a "
                       "new file",
                       request->path, old->is.bytes, bytes);
    TRY(data_file_create(file, bytes));
    if (keeps) {
        TRY(copy_range(old, file, 0, request->offset));
        TRY(copy_range(old, file, end, bytes));
    }
    contents->stored->start = request->offset;
    return request->trailer_count > 0 ? write_trailer_values(file, request, array, end) : PENCIL_OK;
}

const Format RAW_FORMAT = {describe, list, read_plain_box, lay_out, write_plain_box};
