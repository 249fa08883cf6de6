/* One scalar of an element, for C and CUDA C++ alike, so that both devices give the same bits.
   A lane travels as its bits in a uint64_t, and only the scalar's own bytes are set. Everything is
   inlined, so a constant `scalar` leaves no branch. No scalar here is complex. */
#ifndef PENCIL_LANE_H
#define PENCIL_LANE_H

#include "arithmetic/inline.h"
#include "elements/half.h"
#include "pencil_types.h"

#include <string.h>

#ifdef __CUDACC__
#include <cuda_fp16.h>
#define LANE_FUNCTION static __host__ __device__ __forceinline__
#else
#define LANE_FUNCTION ALWAYS_INLINE
#endif

/* Expands X(scalar) for every scalar that a lane can be. */
#define FOR_EACH_LANE_SCALAR(X)                                                                    \
    X(PENCIL_I8)                                                                                   \
    X(PENCIL_I16)                                                                                  \
    X(PENCIL_I32)                                                                                  \
    X(PENCIL_I64)                                                                                  \
    X(PENCIL_U8)                                                                                   \
    X(PENCIL_U16) X(PENCIL_U32) X(PENCIL_U64) X(PENCIL_F16) X(PENCIL_F32) X(PENCIL_F64)

LANE_FUNCTION bool lane_is_real(pencil_scalar scalar) {
    return scalar >= PENCIL_F16;
}

LANE_FUNCTION bool lane_is_signed_integer(pencil_scalar scalar) {
    return scalar <= PENCIL_I64;
}

LANE_FUNCTION int lane_bytes(pencil_scalar scalar) {
    return lane_is_real(scalar) ? 2 << (scalar - PENCIL_F16) : 1 << (scalar - PENCIL_I8) % 4;
}

LANE_FUNCTION uint64_t lane_mask(pencil_scalar scalar) {
    return UINT64_MAX >> (64 - 8 * lane_bytes(scalar));
}

/* `at` is a multiple of the scalar's size. */
LANE_FUNCTION uint64_t lane_load(pencil_scalar scalar, const void *at) {
    switch (lane_bytes(scalar)) {
    case 1:
        return *(const uint8_t *)at;
    case 2:
        return *(const uint16_t *)at;
    case 4:
        return *(const uint32_t *)at;
    default:
        return *(const uint64_t *)at;
    }
}

LANE_FUNCTION void lane_store(pencil_scalar scalar, void *at, uint64_t bits) {
    switch (lane_bytes(scalar)) {
    case 1:
        *(uint8_t *)at = (uint8_t)bits;
        break;
    case 2:
        *(uint16_t *)at = (uint16_t)bits;
        break;
    case 4:
        *(uint32_t *)at = (uint32_t)bits;
        break;
    default:
        *(uint64_t *)at = bits;
    }
}

LANE_FUNCTION uint64_t bits_of_double(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

LANE_FUNCTION double double_of_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

LANE_FUNCTION uint64_t bits_of_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

LANE_FUNCTION float float_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* An integer lane in 64 bits, sign-extended if it is signed. */
LANE_FUNCTION uint64_t lane_widen(pencil_scalar scalar, uint64_t bits) {
    int unused = 64 - 8 * lane_bytes(scalar);
    return lane_is_signed_integer(scalar) ? (uint64_t)((int64_t)(bits << unused) >> unused) : bits;
}

LANE_FUNCTION double lane_to_double(pencil_scalar scalar, uint64_t bits) {
    switch (scalar) {
    case PENCIL_F16:
#ifdef __CUDA_ARCH__
        return __half2float(__ushort_as_half((uint16_t)bits));
#else
        return half_to_double((uint16_t)bits);
#endif
    case PENCIL_F32:
        return float_of_bits((uint32_t)bits);
    case PENCIL_F64:
        return double_of_bits(bits);
    case PENCIL_U64:
        return (double)bits;
    default:
        return (double)(int64_t)lane_widen(scalar, bits);
    }
}

/* Rounds to nearest even. What becomes of a NaN's payload depends on the processor. */
LANE_FUNCTION uint64_t lane_round(pencil_scalar real, double value) {
    if (real == PENCIL_F64)
        return bits_of_double(value);
    if (real == PENCIL_F32)
        return bits_of_float((float)value);
#ifdef __CUDA_ARCH__
    return __half_as_ushort(__double2half(value));
#else
    return half_from_double(value);
#endif
}

/* Truncates and saturates. `value` is not NaN. */
LANE_FUNCTION uint64_t lane_saturate(pencil_scalar integer, double value) {
    uint64_t mask = lane_mask(integer);
    if (!lane_is_signed_integer(integer))
        return value <= 0 ? 0 : value >= (double)mask ? mask : (uint64_t)value;
    uint64_t highest = mask >> 1;
    if (value >= (double)highest)
        return highest;
    return value <= -(double)(highest + 1) ? highest + 1 : (uint64_t)(int64_t)value & mask;
}

/* The positive quiet NaN with no payload, or 0 for an integer. */
LANE_FUNCTION uint64_t lane_nan(pencil_scalar scalar) {
    if (!lane_is_real(scalar))
        return 0;
    return scalar == PENCIL_F16 ? 0x7e00 : scalar == PENCIL_F32 ? 0x7fc00000 : 0x7ff8ULL << 48;
}

/* As DeviceOps.convert says. Between equal scalars the bits stay; else a NaN becomes lane_nan(). */
LANE_FUNCTION uint64_t lane_convert(pencil_scalar from, pencil_scalar to, uint64_t bits) {
    if (from == to)
        return bits;
    if (!lane_is_real(from) && !lane_is_real(to))
        return lane_widen(from, bits) & lane_mask(to);
    /* By way of a double, a 64-bit integer would be rounded twice. */
    if (to == PENCIL_F32 && from == PENCIL_I64)
        return bits_of_float((float)(int64_t)bits);
    if (to == PENCIL_F32 && from == PENCIL_U64)
        return bits_of_float((float)bits);
    double value = lane_to_double(from, bits);
    if (lane_is_real(from) && value != value)
        return lane_nan(to);
    return lane_is_real(to) ? lane_round(to, value) : lane_saturate(to, value);
}

#endif
