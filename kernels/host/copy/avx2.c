/* The copy kernels for AVX2. lines.h says what each operation does. */
#include "copy.h"

#include <immintrin.h>

typedef __m256i Vector;

ALWAYS_INLINE Vector load(const char *at) {
    return _mm256_loadu_si256((const Vector *)at);
}

ALWAYS_INLINE void store(char *at, Vector vector) {
    _mm256_storeu_si256((Vector *)at, vector);
}

ALWAYS_INLINE void stream(char *at, Vector vector) {
    _mm256_stream_si256((Vector *)at, vector);
}

ALWAYS_INLINE Vector interleave(Vector a, Vector b, int bytes, bool high) {
    switch (bytes) {
    case 1:
        return high ? _mm256_unpackhi_epi8(a, b) : _mm256_unpacklo_epi8(a, b);
    case 2:
        return high ? _mm256_unpackhi_epi16(a, b) : _mm256_unpacklo_epi16(a, b);
    case 4:
        return high ? _mm256_unpackhi_epi32(a, b) : _mm256_unpacklo_epi32(a, b);
    default:
        return high ? _mm256_unpackhi_epi64(a, b) : _mm256_unpacklo_epi64(a, b);
    }
}

ALWAYS_INLINE void transpose_parts(Vector vectors[2]) {
    enum { LOW = 0x20, HIGH = 0x31 };
    Vector low = _mm256_permute2x128_si256(vectors[0], vectors[1], LOW);
    vectors[1] = _mm256_permute2x128_si256(vectors[0], vectors[1], HIGH);
    vectors[0] = low;
}

#define PADS_ELEMENTS

/* Each part by itself, since shuffles between the parts are slow on some processors. */
ALWAYS_INLINE Vector load_twelves(const char *at) {
    Vector words = _mm256_loadu2_m128i((const __m128i *)(at + 8), (const __m128i *)at);
    return _mm256_castps_si256(_mm256_permutevar_ps(_mm256_castsi256_ps(words),
                                                    _mm256_setr_epi32(0, 1, 2, 0, 1, 2, 3, 0)));
}

ALWAYS_INLINE void store_twelves(char *at, Vector vector) {
    _mm_storeu_si128((__m128i *)at, _mm256_castsi256_si128(vector));
    _mm_storeu_si128((__m128i *)(at + 12), _mm256_extracti128_si256(vector, 1));
}

ALWAYS_INLINE Vector pick_bytes(Vector vector, const char *picks) {
    return _mm256_shuffle_epi8(
        vector, _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)picks)));
}

#define move_few move_by_size

enum { STRIP_BYTES = 4 * LINE }; /* Zen 3 streams scattered runs of two lines at 0.6 of the rate */

#include "pieces.h"
#include "transposing.h"

const CopyKernels AVX2_KERNELS = {copy_rows, transpose_strip, STRIP_BYTES};
