/* The copy kernels for any processor, in the compiler's generic vectors, which become SSE2, NEON or
   plain moves. lines.h says what each operation does. */
#include "copy.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef uint8_t Vector __attribute__((vector_size(16)));

ALWAYS_INLINE Vector load(const char *at) {
    Vector vector;
    memcpy(&vector, at, sizeof vector);
    return vector;
}

ALWAYS_INLINE void store(char *at, Vector vector) {
    memcpy(at, &vector, sizeof vector);
}

ALWAYS_INLINE void stream(char *at, Vector vector) {
#ifdef __SSE2__
    _mm_stream_si128((__m128i *)at, (__m128i)vector);
#else
    store(at, vector);
#endif
}

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (Vector){__VA_ARGS__})
#endif

/* Where byte i comes from, among the 32 of both vectors. */
#define BYTE(i, size, half)                                                                        \
    ((i) / (size) % 2 * 16 + (half)*8 + (i) / (size) / 2 * (size) + (i) % (size))
#define FOUR(i, ...)                                                                               \
    BYTE(i, __VA_ARGS__), BYTE((i) + 1, __VA_ARGS__), BYTE((i) + 2, __VA_ARGS__),                  \
        BYTE((i) + 3, __VA_ARGS__)
#define ZIP(a, b, ...)                                                                             \
    SHUFFLE(a, b, FOUR(0, __VA_ARGS__), FOUR(4, __VA_ARGS__), FOUR(8, __VA_ARGS__),                \
            FOUR(12, __VA_ARGS__))

ALWAYS_INLINE Vector interleave(Vector a, Vector b, int bytes, bool high) {
    switch (bytes) {
    case 1:
        return high ? ZIP(a, b, 1, 1) : ZIP(a, b, 1, 0);
    case 2:
        return high ? ZIP(a, b, 2, 1) : ZIP(a, b, 2, 0);
    case 4:
        return high ? ZIP(a, b, 4, 1) : ZIP(a, b, 4, 0);
    default:
        return high ? ZIP(a, b, 8, 1) : ZIP(a, b, 8, 0);
    }
}

#define transpose_parts(only_one) (void)(only_one)
#define move_few move_by_size

enum { STRIP_BYTES = 2 * LINE };

#include "pieces.h"
#include "transposing.h"

const CopyKernels PORTABLE_KERNELS = {copy_rows, transpose_strip, STRIP_BYTES};
