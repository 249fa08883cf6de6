/* The copy kernels for AVX-512 F and BW. lines.h says what each operation does. */
#include "copy.h"

#include <immintrin.h>

typedef __m512i Vector;

ALWAYS_INLINE Vector load(const char *at) {
    return _mm512_loadu_si512(at);
}

ALWAYS_INLINE void store(char *at, Vector vector) {
    _mm512_storeu_si512(at, vector);
}

ALWAYS_INLINE void stream(char *at, Vector vector) {
    _mm512_stream_si512((Vector *)at, vector);
}

ALWAYS_INLINE Vector interleave(Vector a, Vector b, int bytes, bool high) {
    switch (bytes) {
    case 1:
        return high ? _mm512_unpackhi_epi8(a, b) : _mm512_unpacklo_epi8(a, b);
    case 2:
        return high ? _mm512_unpackhi_epi16(a, b) : _mm512_unpacklo_epi16(a, b);
    case 4:
        return high ? _mm512_unpackhi_epi32(a, b) : _mm512_unpacklo_epi32(a, b);
    default:
        return high ? _mm512_unpackhi_epi64(a, b) : _mm512_unpacklo_epi64(a, b);
    }
}

ALWAYS_INLINE void transpose_parts(Vector vectors[4]) {
    enum { EVEN = 0x88, ODD = 0xdd };
    Vector even_low = _mm512_shuffle_i32x4(vectors[0], vectors[1], EVEN);
    Vector odd_low = _mm512_shuffle_i32x4(vectors[0], vectors[1], ODD);
    Vector even_high = _mm512_shuffle_i32x4(vectors[2], vectors[3], EVEN);
    Vector odd_high = _mm512_shuffle_i32x4(vectors[2], vectors[3], ODD);
    vectors[0] = _mm512_shuffle_i32x4(even_low, even_high, EVEN);
    vectors[1] = _mm512_shuffle_i32x4(odd_low, odd_high, EVEN);
    vectors[2] = _mm512_shuffle_i32x4(even_low, even_high, ODD);
    vectors[3] = _mm512_shuffle_i32x4(odd_low, odd_high, ODD);
}

#define PADS_ELEMENTS

ALWAYS_INLINE Vector load_twelves(const char *at) {
    enum { TWELVE_WORDS = 0xfff };
    return _mm512_permutexvar_epi32(
        _mm512_setr_epi32(0, 1, 2, 0, 3, 4, 5, 0, 6, 7, 8, 0, 9, 10, 11, 0),
        _mm512_maskz_loadu_epi32(TWELVE_WORDS, at));
}

ALWAYS_INLINE void store_twelves(char *at, Vector vector) {
    Vector words = _mm512_setr_epi32(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0);
    store(at, _mm512_permutexvar_epi32(words, vector));
}

ALWAYS_INLINE Vector pick_bytes(Vector vector, const char *picks) {
    return _mm512_shuffle_epi8(vector,
                               _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)picks)));
}

ALWAYS_INLINE void move_few(char *to, const char *from, int bytes) {
    __mmask64 mask = (1ULL << bytes) - 1;
    _mm512_mask_storeu_epi8(to, mask, _mm512_maskz_loadu_epi8(mask, from));
}

enum { STRIP_BYTES = 2 * LINE };

#include "pieces.h"
#include "transposing.h"

const CopyKernels AVX512_KERNELS = {copy_rows, transpose_strip, STRIP_BYTES};
