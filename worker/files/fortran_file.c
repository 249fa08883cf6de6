/* Fortran's sequential unformatted files. A record is one or more subrecords, each between two
   markers of 4 bytes that give its length. The first marker is negative where another subrecord
   follows, and the second where one came before. */
#include "format.h"

#include <byteswap.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MARKER_BYTES = 4,
    WRITTEN_SUBRECORD_BYTES = 2147483639, /* as gfortran's */
    RECORDS_TO_RESEMBLE = 64,
};

typedef struct {
    const DataFile *file;
    bool big_endian;
    int64_t next; /* where the next record begins */
    /* Of the latest record. */
    int64_t start, bytes, subrecord_bytes;
} Records;

static bool read_marker(const Records *records, int64_t position, int64_t *marker) {
    uint32_t bits = 0;
    bool is_read = position <= records->file->is.bytes - MARKER_BYTES &&
                   data_file_read(records->file, &bits, MARKER_BYTES, position) == PENCIL_OK;
    *marker = (int32_t)(records->big_endian ? bswap_32(bits) : bits);
    return is_read;
}

/* False where the markers do not match, or the subrecords before the last differ in length. */
static bool read_record(Records *records) {
    int64_t position = records->next, before, after;
    records->start = position + MARKER_BYTES;
    records->bytes = records->subrecord_bytes = 0;
    do {
        bool is_first = position == records->next;
        if (!read_marker(records, position, &before))
            return false;
        int64_t length = llabs(before);
        if (is_first && before < 0)
            records->subrecord_bytes = length;
        if (!read_marker(records, position + MARKER_BYTES + length, &after) ||
            after != (is_first ? length : -length) ||
            (!is_first &&
             (before < 0 ? length != records->subrecord_bytes : length > records->subrecord_bytes)))
            return false;
        records->bytes += length;
        position += length + MARKER_BYTES + MARKER_BYTES;
        if (records->file->progress)
            ++*records->file->progress;
    } while (before < 0);
    records->next = position;
    return true;
}

static bool at_end(const Records *records) {
    return records->next == records->file->is.bytes;
}

/* How many of the first records are sound; one more than any limit if all are. */
static int count_sound(Records records, int64_t *longest) {
    int count = 0;
    *longest = 0;
    for (; count < RECORDS_TO_RESEMBLE && !at_end(&records) && read_record(&records); count++)
        *longest = max64(*longest, records.bytes);
    return at_end(&records) ? RECORDS_TO_RESEMBLE + 1 : count;
}

/* The markers show the byte order, unless they read as well in both. */
static Records first_record(const DataFile *file, bool big_endian) {
    Records said = {.file = file, .big_endian = big_endian},
            other = {.file = file, .big_endian = !big_endian};
    int64_t longest;
    return count_sound(other, &longest) > count_sound(said, &longest) ? other : said;
}

bool resembles_fortran(const DataFile *file, int64_t *longest_record) {
    return count_sound(first_record(file, false), longest_record) >= RECORDS_TO_RESEMBLE &&
           *longest_record > 0;
}

static pencil_status refuse_markers(const Records *records, int64_t index) {
    return FAIL_AS(PENCIL_UNREADABLE_FILE, "path",
                   "%s has no matching 4-byte markers around record %" PRId64 ", at byte %" PRId64
                   "; it is cut short, or was written with stream or direct access, which format "
                   "\"raw\" reads",
                   data_file_phrase(records->file).text, index, records->next);
}

static pencil_status describe(DataFile *file, const pencil_file *request, StoredArray *stored) {
    Records records = first_record(file, request->array.big_endian);
    for (int64_t index = 0; index <= request->record; index++) {
        if (at_end(&records))
            return FAIL_PARAM("record",
                              "record is %" PRId64 ", counted from 0, and %s has only %" PRId64,
                              request->record, data_file_phrase(file).text, index);
        if (!read_record(&records))
            return refuse_markers(&records, index);
    }
    stored->start = records.start;
    stored->bytes = records.bytes;
    stored->subrecord_bytes = records.subrecord_bytes;
    stored->header.big_endian = records.big_endian;
    return PENCIL_OK;
}

static pencil_status list(DataFile *file, const Lister *lister) {
    Records records = first_record(file, false);
    for (int index = 0; index <= MAX_LISTED_ARRAYS && !at_end(&records); index++) {
        if (!read_record(&records))
            return refuse_markers(&records, index);
        char name[16];
        snprintf(name, sizeof name, "%d", index);
        lister->on_array(lister->user,
                         &(ListedArray){.name = name, .dimensions = -1, .bytes = records.bytes});
    }
    return PENCIL_OK;
}

/* Only its length says what a record holds. */
static pencil_status check_nothing_lost(const Replacement *replacement, int64_t bytes) {
    Records records = first_record(&replacement->old, false);
    if (!read_record(&records))
        return refuse_other_format(replacement);
    if (!at_end(&records))
        return refuse_loss(replacement, "more records, or other bytes after its first");
    if (records.bytes != bytes)
        return refuse_loss(replacement,
                           "a record of %" PRId64 " bytes where the array has %" PRId64
                           ": other data",
                           records.bytes, bytes);
    return PENCIL_OK;
}

static pencil_status write_marker(const DataFile *file, bool big_endian, int64_t marker,
                                  int64_t position) {
    uint32_t bits = big_endian ? bswap_32((uint32_t)marker) : (uint32_t)marker;
    return data_file_write(file, &bits, MARKER_BYTES, position);
}

static pencil_status lay_out(Replacement *replacement, const Contents *contents) {
    DataFile *file = &replacement->file;
    const Array *array = &contents->arrays->array;
    int64_t bytes = array_bytes(array), parts = max64(1, ceil_div(bytes, WRITTEN_SUBRECORD_BYTES));
    if (replacement_is_guarded(replacement))
        TRY(check_nothing_lost(replacement, bytes));
    contents->stored->start = MARKER_BYTES;
    contents->stored->subrecord_bytes = parts > 1 ? WRITTEN_SUBRECORD_BYTES : 0;
    TRY(data_file_create(file, bytes + parts * 2 * MARKER_BYTES));
    for (int64_t part = 0, position = 0; part < parts; part++) {
        int64_t length = min64(WRITTEN_SUBRECORD_BYTES, bytes - part * WRITTEN_SUBRECORD_BYTES);
        TRY(write_marker(file, array->big_endian, part < parts - 1 ? -length : length, position));
        position += MARKER_BYTES + length;
        TRY(write_marker(file, array->big_endian, part > 0 ? -length : length, position));
        position += MARKER_BYTES;
    }
    return PENCIL_OK;
}

const Format FORTRAN_FORMAT = {describe, list, read_plain_box, lay_out};
