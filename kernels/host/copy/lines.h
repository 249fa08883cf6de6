/* Whole cache lines, in terms of the including file's vector operations:
     Vector                            16, 32 or 64 bytes: PARTS parts of 16
     STRIP_BYTES                       the strip_bytes of its CopyKernels
     load(at), store(at, vector)       at any alignment
     stream(at, vector)                aligned, and past the caches where the processor can
     interleave(a, b, bytes, high)     within each part, the low or high elements of a and b in turn
     transpose_parts(vectors)          swaps part p of vector v with part v of vector p
     move_few(to, from, bytes)         1 to 63 bytes, touching no other byte
   and, where it defines PADS_ELEMENTS:
     load_twelves(at)                  each part begins with the next 12 bytes; reads no others
     store_twelves(at, vector)         those bytes side by side again; may write a whole vector
     pick_bytes(vector, picks)         within each part, byte i becomes byte picks[i] */
#ifndef PENCIL_HOST_LINES_H
#define PENCIL_HOST_LINES_H

#include "copy.h"

#define UNROLLED _Pragma("GCC unroll 16")

enum { VECTOR = sizeof(Vector), PART = 16, PARTS = VECTOR / PART };

ALWAYS_INLINE void move_line(char *to, const char *from) {
    UNROLLED for (int at = 0; at < LINE; at += VECTOR) store(to + at, load(from + at));
}

ALWAYS_INLINE void stream_line(char *to, const char *from) {
    UNROLLED for (int at = 0; at < LINE; at += VECTOR) stream(to + at, load(from + at));
}

ALWAYS_INLINE void move_bytes(char *to, const char *from, int64_t bytes) {
    int64_t at = 0;
    for (; at + LINE <= bytes; at += LINE)
        move_line(to + at, from + at);
    if (at < bytes)
        move_few(to + at, from + at, (int)(bytes - at));
}

ALWAYS_INLINE int line_offset(const char *at) {
    return (int)((uintptr_t)at % LINE);
}

#endif
