/* Bare elements, between `offset` bytes and a trailer. */
#include "format.h"

#include <inttypes.h>
#include <string.h>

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

/* As for a load, an offset shows that the caller knows of a header, and a few small integers can
   look like Fortran's markers by chance. */
static bool has_other_format(const DataFile *old, ByteRange array) {
    int64_t longest_record = 0;
    pencil_format format =
        array.start > 0 ? PENCIL_FORMAT_AUTO : format_resembled(old, &longest_record);
    return format == PENCIL_FORMAT_FORTRAN ? longest_record >= array.end
                                           : format != PENCIL_FORMAT_AUTO;
}

/* Only its length says what a raw file holds. One that ends within the array holds something else,
   and so does one that goes on beyond the trailer. */
static pencil_status check_nothing_lost(const Replacement *replacement, ByteRange array,
                                        int64_t bytes) {
    int64_t old_bytes = replacement->old.is.bytes;
    if (has_other_format(&replacement->old, array))
        return refuse_other_format(replacement);
    if (old_bytes <= array.start || (old_bytes >= array.end && old_bytes <= bytes))
        return PENCIL_OK;
    return refuse_loss(
        replacement, "%" PRId64 " bytes where offset, array and trailer make %" PRId64 ": %s",
        old_bytes, bytes,
        old_bytes > bytes ? "more data (a trailer of \"any\" keeps it)" : "other data");
}

/* Saving into a checkpoint keeps what surrounds the array there, such as its time and step. */
static pencil_status lay_out(Replacement *replacement, const Contents *contents) {
    const pencil_file *request = contents->request;
    const Array *array = &contents->arrays->array;
    DataFile *file = &replacement->file;
    ByteRange place = {request->offset, request->offset + array_bytes(array)};
    int64_t bytes = place.end + max64(request->trailer, (int64_t)request->trailer_count *
                                                            trailer_value_bytes(array->dtype));
    if (request->trailer == PENCIL_ANY_TRAILER)
        bytes = max64(bytes, replacement->old.is.bytes);
    if (replacement_is_guarded(replacement))
        TRY(check_nothing_lost(replacement, place, bytes));
    TRY(data_file_create(file, bytes));
    TRY(replacement_keep_around(replacement, &place, 1));
    contents->stored->start = request->offset;
    return request->trailer_count > 0 ? write_trailer_values(file, request, array, place.end)
                                      : PENCIL_OK;
}

const Format RAW_FORMAT = {describe, list, read_plain_box, lay_out};
