#include "decoding.h"

#include "base/integers.h"
#include "elements/dtype.h"
#include "elements/half.h"

#include <math.h>
#include <string.h>

enum { BLOCK_VALUES = 1024 }; /* stay in the first cache through the passes over them */

typedef void BlockDecoder(const Decoding *decoding, const void *stored, void *decoded, int count);

/* Each pass is a plain loop, which the compiler turns into vector instructions. Scaling and
   shifting round one after the other, as NumPy's do. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define DEFINE_DECODER(name, Stored, member, Real)                                                 \
    static void name(const Decoding *decoding, const void *stored, void *decoded, int count) {     \
        const Stored *restrict from = stored;                                                      \
        Real *restrict to = decoded;                                                               \
        Real scale = (Real)decoding->scale, offset = (Real)decoding->offset;                       \
        Stored lowest = (Stored)decoding->lowest.member;                                           \
        Stored highest = (Stored)decoding->highest.member;                                         \
        for (int i = 0; i < count; i++)                                                            \
            to[i] = (Real)from[i];                                                                 \
        for (int i = 0; scale != 1 && i < count; i++)                                              \
            to[i] *= scale;                                                                        \
        for (int i = 0; offset != 0 && i < count; i++)                                             \
            to[i] += offset;                                                                       \
        for (int i = 0; decoding->has_lowest && i < count; i++)                                    \
            to[i] = from[i] < lowest ? NAN : to[i];                                                \
        for (int i = 0; decoding->has_highest && i < count; i++)                                   \
            to[i] = from[i] > highest ? NAN : to[i];                                               \
        for (int n = 0; n < decoding->missing_count; n++) {                                        \
            Stored missing = (Stored)decoding->missing[n].member;                                  \
            for (int i = 0; i < count; i++)                                                        \
                to[i] = from[i] == missing ? NAN : to[i];                                          \
        }                                                                                          \
    }

/* For reals that keep their type and scale: the missing ones are replaced where they lie. */
#define DEFINE_MASKER(name, Real)                                                                  \
    static void name(const Decoding *decoding, Real *values, int count) {                          \
        for (int n = 0; n < decoding->missing_count; n++) {                                        \
            Real missing = (Real)decoding->missing[n].real;                                        \
            for (int i = 0; i < count; i++)                                                        \
                values[i] = values[i] == missing ? NAN : values[i];                                \
        }                                                                                          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_DECODER(i8_to_f32, int8_t, integer, float)
DEFINE_DECODER(i16_to_f32, int16_t, integer, float)
DEFINE_DECODER(u8_to_f32, uint8_t, integer, float)
DEFINE_DECODER(u16_to_f32, uint16_t, integer, float)
DEFINE_DECODER(f32_to_f32, float, real, float)
DEFINE_DECODER(i8_to_f64, int8_t, integer, double)
DEFINE_DECODER(i16_to_f64, int16_t, integer, double)
DEFINE_DECODER(i32_to_f64, int32_t, integer, double)
DEFINE_DECODER(i64_to_f64, int64_t, integer, double)
DEFINE_DECODER(u8_to_f64, uint8_t, integer, double)
DEFINE_DECODER(u16_to_f64, uint16_t, integer, double)
DEFINE_DECODER(u32_to_f64, uint32_t, integer, double)
DEFINE_DECODER(u64_to_f64, uint64_t, integer, double)
DEFINE_DECODER(f32_to_f64, float, real, double)
DEFINE_DECODER(f64_to_f64, double, real, double)
DEFINE_MASKER(mask_f32, float)
DEFINE_MASKER(mask_f64, double)

/* By the stored type and is_single. Halves are widened to f32 first. */
static BlockDecoder *const DECODERS[PENCIL_F64 + 1][2] = {[PENCIL_I8] = {i8_to_f64, i8_to_f32},
                                                          [PENCIL_I16] = {i16_to_f64, i16_to_f32},
                                                          [PENCIL_I32] = {i32_to_f64},
                                                          [PENCIL_I64] = {i64_to_f64},
                                                          [PENCIL_U8] = {u8_to_f64, u8_to_f32},
                                                          [PENCIL_U16] = {u16_to_f64, u16_to_f32},
                                                          [PENCIL_U32] = {u32_to_f64},
                                                          [PENCIL_U64] = {u64_to_f64},
                                                          [PENCIL_F16] = {f32_to_f64, f32_to_f32},
                                                          [PENCIL_F32] = {f32_to_f64, f32_to_f32},
                                                          [PENCIL_F64] = {f64_to_f64}};

pencil_scalar decoded_scalar(const Decoding *decoding) {
    return decoding->is_single ? PENCIL_F32 : PENCIL_F64;
}

bool decoding_is_valid(const Decoding *decoding) {
    return (unsigned)decoding->stored <= PENCIL_F64 &&
           DECODERS[decoding->stored][decoding->is_single] &&
           (unsigned)decoding->missing_count <= MAX_MISSING_VALUES;
}

static bool only_masks(const Decoding *decoding) {
    return decoding->stored == decoded_scalar(decoding) && decoding->scale == 1 &&
           decoding->offset == 0 && !decoding->has_lowest && !decoding->has_highest;
}

static void decode_block(const Decoding *decoding, char *from, void *to, int count) {
    int64_t bytes = (int64_t)count * scalar_bytes(decoding->stored);
    if (decoding->big_endian)
        dtype_swap_bytes((pencil_dtype){decoding->stored, 1}, from, bytes);
    if (only_masks(decoding)) {
        decoding->is_single ? mask_f32(decoding, to, count) : mask_f64(decoding, to, count);
        return;
    }
    union {
        double any[BLOCK_VALUES];
        float widened[BLOCK_VALUES];
    } stored;
    if (decoding->stored == PENCIL_F16)
        for (int i = 0; i < count; i++)
            stored.widened[i] = (float)half_to_double(((const uint16_t *)from)[i]);
    else
        memcpy(&stored, from, (size_t)bytes);
    DECODERS[decoding->stored][decoding->is_single](decoding, &stored, to, count);
}

/* From the end, so that wider results cover only what has been decoded. */
void decode_values(const Decoding *decoding, void *values, int64_t count) {
    int from_bytes = scalar_bytes(decoding->stored);
    int to_bytes = scalar_bytes(decoded_scalar(decoding));
    for (int64_t end = count; end > 0; end -= BLOCK_VALUES) {
        int64_t first = max64(0, end - BLOCK_VALUES);
        decode_block(decoding, (char *)values + first * from_bytes,
                     (char *)values + first * to_bytes, (int)(end - first));
    }
}
