/* Transposes a strip, one block of columns at a time. A block takes a line from each source row,
   once, so rows that share a cache set do no harm. It is transposed in registers into a small
   stage, from which each destination row gets whole aligned lines, whatever its own alignment. */
#ifndef PENCIL_HOST_TRANSPOSING_H
#define PENCIL_HOST_TRANSPOSING_H

#include "lookahead.h"

enum { PAGE = 4096 };
enum { SCALAR_BLOCK = 8 };       /* columns, where vectors do not apply */
enum { PADDED_BLOCK_LINES = 4 }; /* of padded elements, which make three whole lines of a row */

_Static_assert((int)STRIP_BYTES >= MAX_MOVE_BYTES && (int)STRIP_BYTES <= MAX_STRIP_BYTES,
               "two elements fit a stage, and a strip's rows fit its list");

/* A column's share of a strip, after the bytes that were carried over to it. */
typedef struct {
    _Alignas(LINE) char carried[LINE], fresh[2 * STRIP_BYTES + LINE];
} Staged;

/* A misaligned store across two pages is very slow, so the page ends between two columns, in the
   middle of a scalar block. */
typedef struct {
    _Alignas(PAGE) char unused[PAGE - SCALAR_BLOCK / 2 * sizeof(Staged)];
    Staged columns[LINE];
} Stage;

/* Within each part of PART / bytes vectors, by repeated perfect shuffles. */
ALWAYS_INLINE void transpose_within_parts(Vector *vectors, int bytes) {
    int side = PART / bytes;
    UNROLLED for (int round = 0; round < __builtin_ctz((unsigned)side); round++) {
        Vector mixed[PART];
        UNROLLED for (int i = 0; i < side; i++) mixed[i] =
            interleave(vectors[i / 2], vectors[(i + side) / 2], bytes, i % 2);
        UNROLLED for (int i = 0; i < side; i++) vectors[i] = mixed[i];
    }
}

#ifdef PADS_ELEMENTS
/* Elements of 3, 6 or 12 bytes are padded to a `width` of 4, 8 or 16 while they are in registers.
 */
ALWAYS_INLINE Vector load_elements(const char *at, int bytes, int width) {
    static const char PADDED[2][PART] = {{0, 1, 2, 0, 3, 4, 5, 0, 6, 7, 8, 0, 9, 10, 11},
                                         {0, 1, 2, 3, 4, 5, 0, 0, 6, 7, 8, 9, 10, 11}};
    if (bytes == width)
        return load(at);
    return width == PART ? load_twelves(at) : pick_bytes(load_twelves(at), PADDED[bytes / 6]);
}

/* Any surplus is overwritten by the next rows, or never leaves the stage. */
ALWAYS_INLINE void store_elements(char *at, Vector vector, int bytes, int width) {
    static const char DENSE[2][PART] = {{0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14},
                                        {0, 1, 2, 3, 4, 5, 8, 9, 10, 11, 12, 13}};
    if (bytes < width)
        store_twelves(at, width == PART ? vector : pick_bytes(vector, DENSE[bytes / 6]));
    else
        store(at, vector);
}

#define CAN_PAD(bytes) is_paddable(bytes)
#else
#define load_elements(at, bytes, width) ((void)(bytes), load(at))
#define store_elements(at, vector, bytes, width) store(at, vector)
#define CAN_PAD(bytes) false
#endif

/* One vector from each of VECTOR / width rows, into as many columns of the stage. */
ALWAYS_INLINE void transpose_square(const char *const *rows, int64_t from_offset, Staged *stage,
                                    int to_offset, int bytes, int width) {
    int side = PART / width;
    Vector groups[PARTS][PART];
    UNROLLED for (int group = 0; group < PARTS; group++) {
        UNROLLED for (int i = 0; i < side; i++) groups[group][i] =
            load_elements(rows[group * side + i] + from_offset, bytes, width);
        transpose_within_parts(groups[group], width);
    }
    UNROLLED for (int i = 0; i < side; i++) {
        Vector parts[PARTS];
        UNROLLED for (int group = 0; group < PARTS; group++) parts[group] = groups[group][i];
        transpose_parts(parts);
        UNROLLED for (int part = 0; part < PARTS; part++)
            store_elements(stage[part * side + i].fresh + to_offset, parts[part], bytes, width);
    }
}

ALWAYS_INLINE void stage_by_vectors(const Strip *strip, int64_t offset, Staged *stage, int bytes,
                                    int width) {
    for (int row = 0; row < strip->count; row += VECTOR / width)
        for (int column = 0; column < (bytes < width ? PADDED_BLOCK_LINES : 1) * LINE / width;
             column += VECTOR / width)
            transpose_square(strip->rows + row, offset + (int64_t)column * bytes, stage + column,
                             row * bytes, bytes, width);
}

ALWAYS_INLINE void stage_by_elements(const Strip *strip, int64_t offset, int64_t stride,
                                     int columns, Staged *stage, int bytes, int unit) {
    for (int64_t row = 0, rows = strip->count; row < rows; row++) {
        const char *from = strip->rows[row] + offset;
        for (int column = 0; column < columns; column++)
            move_element(stage[column].fresh + row * bytes, from + column * stride, bytes, unit);
    }
}

/* For dense elements of an odd size that another follows: one move of the next power of two. What
   it takes too much is overwritten by the next row, or never leaves the stage. */
ALWAYS_INLINE void stage_by_wide_moves(const Strip *strip, int64_t offset, Staged *stage,
                                       int64_t bytes, int width) {
    for (int64_t row = 0, rows = strip->count; row < rows; row++) {
        const char *from = strip->rows[row] + offset;
        UNROLLED for (int column = 0; column < SCALAR_BLOCK; column++)
            memcpy(stage[column].fresh + row * bytes, from + column * bytes, (size_t)width);
    }
}

/* Whether a column's first line is also the last of the column before, which then writes it. */
ALWAYS_INLINE bool joins_previous(const Transposition *shared, const Strip *strip, int column) {
    return shared->columns_touch && column > 0 && column < strip->columns;
}

/* Streams the lines that `bytes` more complete. A strip that is not the last has over a line. */
ALWAYS_INLINE void stream_column(Transposition *shared, const Strip *strip, int column, char *to,
                                 Staged *staged, int bytes) {
    char *fresh = (char *)staged + LINE;
    int at = -line_offset(to);
    if (at < 0 && strip->is_first) {
        at += LINE;
        if (joins_previous(shared, strip, column))
            move_line(shared->heads[column], fresh);
        else
            move_few(to, fresh, at < bytes ? at : bytes);
    } else if (at < 0) {
        move_line(staged->carried, shared->carried[column]);
    }
    for (; at + LINE <= bytes; at += LINE)
        stream_line(to + at, fresh + at);
    if (at >= bytes)
        return;
    if (!strip->is_last) {
        move_line(shared->carried[column], fresh + bytes - LINE);
    } else if (joins_previous(shared, strip, column + 1)) {
        move_line(fresh + bytes, shared->heads[column + 1]);
        stream_line(to + at, fresh + at);
    } else {
        move_few(to + at, fresh + at, bytes - at);
    }
}

/* A row's ends share their lines with other bytes, so those lines must be read after all. */
ALWAYS_INLINE void prefetch_row_ends(const Transposition *shared, const Strip *next, int column) {
    char *start = next->to + column * shared->to_stride;
    char *end = start + (int64_t)next->count * shared->element_bytes;
    if (next->is_first && line_offset(start) > 0 && !joins_previous(shared, next, column))
        __builtin_prefetch(start, 1);
    if (next->is_last && line_offset(end) > 0 && !joins_previous(shared, next, column + 1))
        __builtin_prefetch(end, 1);
}

/* Fetches about as many bytes as a column writes; odd columns make up for an odd line. */
ALWAYS_INLINE void keep_pace(Lookahead *ahead, int column, int bytes, bool may_gather) {
    look_ahead(ahead, may_gather);
    for (int fetched = column % 2 ? 3 * LINE : 4 * LINE; fetched <= bytes; fetched += 2 * LINE)
        look_ahead(ahead, may_gather);
}

ALWAYS_INLINE void write_columns(Transposition *shared, const Strip *strip, const Strip *next,
                                 int first, int end, Staged *staged, Lookahead *ahead,
                                 bool may_gather) {
    int bytes = strip->count * shared->element_bytes;
    int64_t stride = shared->to_stride;
    char *to = strip->to + first * stride;
    if (!shared->streams) {
        for (int column = first; column < end; column++, staged++, to += stride) {
            keep_pace(ahead, column, bytes, may_gather);
            move_bytes(to, staged->fresh, bytes);
        }
        return;
    }
    if (next->count > 0 && (next->is_first || next->is_last))
        for (int column = first; column < end && column < next->columns; column++)
            prefetch_row_ends(shared, next, column);
    if (bytes == STRIP_BYTES && line_offset(to) == 0 && stride % LINE == 0) {
        for (int column = first; column < end; column++, staged++, to += stride) {
            keep_pace(ahead, column, STRIP_BYTES, may_gather);
            UNROLLED for (int at = 0; at < STRIP_BYTES; at += LINE)
                stream_line(to + at, staged->fresh + at);
        }
        return;
    }
    for (int column = first; column < end; column++, staged++, to += stride) {
        keep_pace(ahead, column, bytes, may_gather);
        stream_column(shared, strip, column, to, staged, bytes);
    }
}

ALWAYS_INLINE void transpose_units(Transposition *shared, const Strip *strip, Strip *next,
                                   Staged *stage, int unit) {
    int bytes = shared->element_bytes, columns = strip->columns;
    int64_t stride = shared->from_stride;
    bool is_padded = unit > 1 && unit < PART && CAN_PAD(bytes);
    int vector_block = is_padded ? PADDED_BLOCK_LINES * LINE / (2 * unit) : LINE / unit;
    bool by_vectors =
        unit <= PART && (bytes == unit || is_padded) && stride == bytes && columns >= vector_block;
    int block = by_vectors ? vector_block : SCALAR_BLOCK;
    bool may_gather =
        unit <= MAX_GATHERED_ELEMENT; /* a constant, which spares wider elements the test */
    Lookahead ahead = start_lookahead(shared, next);
    for (int first = 0; first < columns; first += block) {
        int end = (int)min64(first + block, columns);
        /* The last block of vectors steps back, so as not to read beyond the rows; but for a sliver
         * that is not worth it. */
        bool takes_vectors = by_vectors && end - first > block / 16;
        int staged = takes_vectors ? end - block : first;
        if (takes_vectors && is_padded)
            stage_by_vectors(strip, staged * stride, stage, unit + unit / 2, 2 * unit);
        else if (takes_vectors)
            stage_by_vectors(strip, staged * stride, stage, unit, unit);
        else if (bytes > unit && stride == bytes && end < columns)
            stage_by_wide_moves(strip, first * stride, stage, bytes, 2 * unit);
        else
            stage_by_elements(strip, first * stride, stride, end - first, stage, bytes, unit);
        write_columns(shared, strip, next, first, end, stage + (first - staged), &ahead,
                      may_gather);
    }
    while (ahead.pair < ahead.end)
        look_ahead(&ahead, may_gather);
}

static void transpose_strip(Transposition *shared, const Strip *strip, Strip *next) {
    Stage stage;
#define TRANSPOSE(unit) transpose_units(shared, strip, next, stage.columns, unit)
    WITH_UNIT(shared->element_bytes, TRANSPOSE);
#undef TRANSPOSE
}

#endif
