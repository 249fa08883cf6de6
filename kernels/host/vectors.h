/* Vectors of WIDTH times Real, both of which the including file has defined. */
#ifndef PENCIL_HOST_VECTORS_H
#define PENCIL_HOST_VECTORS_H

#include "arithmetic/inline.h"

#include <stdint.h>

#ifdef PENCIL_SANITIZED
#define FULLY_UNROLLED
#else
#define FULLY_UNROLLED _Pragma("GCC unroll 32")
#endif

#if WIDTH == 1
typedef Real Vector;
#define PICK(a, b, index, half) ((half) ? (b) : (a))
#else
typedef Real Vector __attribute__((vector_size(WIDTH * sizeof(Real)), aligned(sizeof(Real))));

/* Lane i of the result is the lane index(i, half) among those of both vectors. */
#define LANES_2(index, half, i) index(i, half), index((i) + 1, half)
#define LANES_4(index, half, i) LANES_2(index, half, i), LANES_2(index, half, (i) + 2)
#define LANES_8(index, half, i) LANES_4(index, half, i), LANES_4(index, half, (i) + 4)
#define LANES_16(index, half, i) LANES_8(index, half, i), LANES_8(index, half, (i) + 8)
#define LANES_OF(width, index, half) LANES_##width(index, half, 0)
#define LANES(width, index, half) LANES_OF(width, index, half)
#ifdef __clang__
#define PICK(a, b, index, half) __builtin_shufflevector(a, b, LANES(WIDTH, index, half))
#else
typedef __typeof__(__builtin_choose_expr(sizeof(Real) == 4, (int32_t)0, (int64_t)0)) Index;
typedef Index Indices __attribute__((vector_size(sizeof(Vector))));
#define PICK(a, b, index, half) __builtin_shuffle(a, b, (Indices){LANES(WIDTH, index, half)})
#endif
#endif

#define ZIPPED(i, half) ((i) % 2 * WIDTH + ((half)*WIDTH + (i)) / 2)

ALWAYS_INLINE void zip(Vector a, Vector b, Vector *both) {
    both[0] = PICK(a, b, ZIPPED, 0);
    both[1] = PICK(a, b, ZIPPED, 1);
}

ALWAYS_INLINE void transpose(Vector rows[WIDTH]) {
    FULLY_UNROLLED for (int round = 0; round < __builtin_ctz(WIDTH); round++) {
        Vector zipped[WIDTH];
        FULLY_UNROLLED for (int i = 0; i < WIDTH / 2; i++) {
            zip(rows[i], rows[i + WIDTH / 2], &zipped[i + i]);
        }
        FULLY_UNROLLED for (int i = 0; i < WIDTH; i++) {
            rows[i] = zipped[i];
        }
    }
}

#endif
