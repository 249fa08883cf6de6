#include "request/array_options.h"

#include "arrays/indexing.h"

#include <ctype.h>

static const char *const BODY_FORMAT_NAMES[] = {"npy", "raw", NULL};
static const char *const LANE_LAYOUT_NAMES[] = {"packed", "padded", "planar", NULL};
static const char *const BYTE_ORDER_NAMES[] = {"little", "big", NULL};

/* Which letters they may be is the library's to check. */
static bool parse_letters(const json_t *value, void *out) {
    size_t length = json_string_length(value);
    if (length == 0 || length >= sizeof(Indexing))
        return false;
    for (size_t i = 0; i <= length; i++)
        ((char *)out)[i] = (char)tolower((unsigned char)json_string_value(value)[i]);
    return true;
}

static void read_layout(Reader *reader, const char *const formats[],
                        pencil_array_options *options) {
    const Form *letters =
        FORM(Indexing, parse_letters,
             "the letters x, y and z, and c for a vector's lanes, as in \"zyx\" or \"cxyz\"");
    int format, order[3];
    if (read_key(reader, "format", CHOICE(formats), &format))
        options->format = PENCIL_FORMAT_NPY + format;
    read_key(reader, "index_order", letters, options->index_order);
    if (read_key(reader, "order", ORDER, order))
        for (int i = 0; i < 3; i++)
            options->order[i] = (char)('x' + order[i]);
    read_key(reader, "lanes", CHOICE(LANE_LAYOUT_NAMES), &options->lanes);
    /* An incoming file's header overrules this, so that one URL serves both directions. */
    read_key(reader, "fortran_order", BOOLEAN, &options->fortran_order);
}

void read_body_options(Reader *reader, int rank, pencil_array_options *options) {
    *options = (pencil_array_options){.format = rank == WHOLE_FIELD ? PENCIL_FORMAT_NPY
                                                                    : PENCIL_FORMAT_RAW};
    read_layout(reader, BODY_FORMAT_NAMES, options);
}

void read_file_options(Reader *reader, pencil_array_options *options) {
    *options = (pencil_array_options){0};
    read_layout(reader, FORMAT_NAMES + PENCIL_FORMAT_NPY, options);
    int byte_order = 0;
    read_key(reader, "byte_order", CHOICE(BYTE_ORDER_NAMES), &byte_order);
    options->big_endian = byte_order;
}

bool read_slice(Reader *reader, pencil_slice *slice) {
    bool has_start = read_key(reader, "start", INDICES, slice->start);
    bool has_stride = read_key(reader, "stride", STRIDES, slice->stride);
    bool has_count = read_key(reader, "count", INDICES, slice->count);
    for (int dim = 0; dim < 3 && has_count; dim++)
        if (slice->count[dim] == 0)
            slice->count[dim] = PENCIL_NO_POINTS;
    return has_start || has_stride || has_count;
}
