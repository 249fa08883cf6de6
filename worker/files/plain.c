/* Boxes of arrays whose elements lie in the file as they are. A box is runs of bytes, repeated by
   up to three nested loops, and only those are read, unless they lie close together. */
#include "format.h"

#include <string.h>

enum {
    MARKERS_BYTES = 8,      /* between two of Fortran's subrecords */
    SHORT_GAP_BYTES = 512,  /* costs less to read than a system call does */
    WINDOW_BYTES = 64 << 10 /* through which close runs are read together */
};

typedef struct {
    int64_t start, bytes;
    int64_t count[3], step[3]; /* the innermost loop first */
} Runs;

/* Reads or writes bytes of what holds the array, passing over any markers among them. */
static pencil_status transfer(const DataFile *file, const StoredArray *stored, bool writes,
                              char *bytes, int64_t count, int64_t position) {
    int64_t each = stored->subrecord_bytes > 0 ? stored->subrecord_bytes : INT64_MAX;
    for (int64_t part; count > 0; bytes += part, count -= part, position += part) {
        int64_t place = stored->start + position + position / each * MARKERS_BYTES;
        part = min64(count, each - position % each);
        TRY(writes ? data_file_write(file, bytes, part, place)
                   : data_file_read(file, bytes, part, place));
    }
    return PENCIL_OK;
}

pencil_status stored_read(const DataFile *file, const StoredArray *stored, void *bytes,
                          int64_t count, int64_t position) {
    return transfer(file, stored, false, bytes, count, position);
}

static Runs runs_of(const OpenArray *array, const FileBox *box) {
    const Array *whole = array->whole;
    int64_t strides[4];
    array_strides(whole, whole->slice.count, array_planes(whole), strides);
    Runs runs = {.start = array->offset + box->plane * strides[3],
                 .bytes = array_cell_bytes(whole),
                 .count = {1, 1, 1}};
    for (int i = 0, loops = 0; i < 3; i++) {
        int dim = whole->order[i];
        int64_t count = box->slice.count[dim], step = strides[dim] * box->slice.stride[dim];
        runs.start += box->slice.start[dim] * strides[dim];
        if (count == 1 || (loops == 0 && step == runs.bytes)) {
            runs.bytes *= count;
        } else if (loops > 0 && step == runs.step[loops - 1] * runs.count[loops - 1]) {
            runs.count[loops - 1] *= count;
        } else {
            runs.count[loops] = count;
            runs.step[loops++] = step;
        }
    }
    return runs;
}

/* Where the n-th pass of the innermost loop begins. */
static int64_t row_start(const Runs *runs, int64_t n) {
    return runs->start + n % runs->count[1] * runs->step[1] + n / runs->count[1] * runs->step[2];
}

static pencil_status read_row(const OpenArray *array, const Runs *runs, int64_t position,
                              char *to) {
    char window[WINDOW_BYTES];
    int64_t step = runs->step[0], at_once = 1;
    if (runs->count[0] > 1 && step - runs->bytes <= SHORT_GAP_BYTES)
        at_once = max64(1, WINDOW_BYTES / step);
    for (int64_t first = 0; first < runs->count[0]; first += at_once) {
        int64_t count = min64(at_once, runs->count[0] - first);
        TRY(stored_read(array->file, array->stored, count == 1 ? to : window,
                        (count - 1) * step + runs->bytes, position + first * step));
        for (int64_t i = 0; count > 1 && i < count; i++)
            memcpy(to + i * runs->bytes, window + i * step, (size_t)runs->bytes);
        to += count * runs->bytes;
    }
    return PENCIL_OK;
}

pencil_status read_plain_box(OpenArray *array, const FileBox *box) {
    Runs runs = runs_of(array, box);
    for (int64_t n = 0; n < runs.count[1] * runs.count[2]; n++)
        TRY(read_row(array, &runs, row_start(&runs, n),
                     box->bytes + n * runs.count[0] * runs.bytes));
    return PENCIL_OK;
}

pencil_status write_plain_box(const OpenArray *array, const FileBox *box) {
    Runs runs = runs_of(array, box);
    char *from = box->bytes;
    for (int64_t n = 0; n < runs.count[1] * runs.count[2]; n++)
        for (int64_t i = 0; i < runs.count[0]; i++, from += runs.bytes)
            TRY(transfer(array->file, array->stored, true, from, runs.bytes,
                         row_start(&runs, n) + i * runs.step[0]));
    return PENCIL_OK;
}
