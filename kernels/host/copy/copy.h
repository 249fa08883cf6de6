/* The host's box copies. A call's boxes are first joined into panels, whose destination rows run on
   from one box into the next, so that a seam between two peers costs nothing. Then:
   - a panel that keeps its rows is copied piece by piece (pieces.h);
   - one that does not is transposed strip by strip (strips.c, transposing.h);
   - a box whose destination has gaps between its elements is scattered (copy.c).
   The first two are compiled for each SIMD level, from the few vector operations that avx512.c,
   avx2.c and portable.c define. When a call is large they write whole lines past the caches, which
   saves reading the destination first; only the ends of rows that touch no other take ordinary
   stores. */
#ifndef PENCIL_HOST_COPY_H
#define PENCIL_HOST_COPY_H

#include "host/rows.h"

#include <string.h>

enum {
    LINE = 64,                /* bytes in a cache line */
    MAX_STRIP_BYTES = 256,    /* see CopyKernels */
    STRIP_COLUMNS = 512,      /* destination rows under way, each of which may need a TLB entry */
    MAX_MOVE_BYTES = 128,     /* of an element, or of a short row that is moved as one */
    MAX_GATHERED_ELEMENT = 3, /* bytes; wider ones make strips of few rows */
    GATHERED_BYTES = MAX_STRIP_BYTES * 3 / 2 * (STRIP_COLUMNS + LINE), /* room for such a strip */
};

/* Boxes whose destination rows are dense and lie end to end. They differ only in count[0], and in
   their sources. */
typedef struct {
    const NormalCopy *boxes;
    int count, element_bytes;
    int64_t row_bytes; /* of all the boxes together */
    bool streams;
} Panel;

/* Some source rows of `columns` elements. Each column becomes part of one destination row. */
typedef struct {
    const char *rows[MAX_STRIP_BYTES]; /* those beyond `count` repeat the last, to fill vectors */
    int count, columns;
    char *to;
    bool is_first, is_last; /* in its destination rows */
} Strip;

/* What the strips of a panel share. */
typedef struct Transposition {
    int64_t from_stride, to_stride; /* from one column to the next */
    int element_bytes;
    bool streams;
    bool columns_touch; /* each destination row begins where the one before ends */
    bool gathers;       /* see lookahead.h */
    int turn;           /* of `gathered` */
    /* For each column, the last bytes of the previous strip, which did not complete a line; and
       where columns touch its very first bytes, which complete the last line of the column before.
     */
    _Alignas(LINE) char carried[STRIP_COLUMNS][LINE], heads[STRIP_COLUMNS][LINE];
    _Alignas(LINE) char gathered[2][GATHERED_BYTES];
} Transposition;

typedef struct {
    void (*copy_rows)(const Panel *panel);
    /* Fetches `next`, which may have no rows, and may point it to copies of them. */
    void (*transpose_strip)(Transposition *shared, const Strip *strip, Strip *next);
    /* Written to a destination row at a time. Memory takes short scattered runs far more slowly,
       but long ones need many source rows at once. */
    int strip_bytes;
} CopyKernels;

extern const CopyKernels PORTABLE_KERNELS, AVX2_KERNELS, AVX512_KERNELS;

void transpose_panel(const Panel *panel, const CopyKernels *kernels, Transposition *shared);

/* Whether elements fill three quarters of a size that vectors can transpose. */
ALWAYS_INLINE bool is_paddable(int element_bytes) {
    return element_bytes == 3 || element_bytes == 6 || element_bytes == 12;
}

/* Moves from `unit` to twice `unit` bytes. With a constant `unit` that is one or two plain moves.
 */
ALWAYS_INLINE void move_element(char *to, const char *from, int bytes, int unit) {
    memcpy(to, from, (size_t)unit);
    if (bytes > unit)
        memcpy(to + bytes - unit, from + bytes - unit, (size_t)unit);
}

/* Runs CALL(unit) with the constant unit that suits `bytes`. */
#define WITH_UNIT(bytes, CALL)                                                                     \
    ((bytes) < 2    ? CALL(1)                                                                      \
     : (bytes) < 4  ? CALL(2)                                                                      \
     : (bytes) < 8  ? CALL(4)                                                                      \
     : (bytes) < 16 ? CALL(8)                                                                      \
     : (bytes) < 32 ? CALL(16)                                                                     \
     : (bytes) < 64 ? CALL(32)                                                                     \
                    : CALL(64))

/* Moves 1 to 63 bytes. */
ALWAYS_INLINE void move_by_size(char *to, const char *from, int bytes) {
#define MOVE(unit) move_element(to, from, bytes, unit)
    bytes %= LINE; /* tells the compiler its range */
    WITH_UNIT(bytes, MOVE);
#undef MOVE
}

#endif
