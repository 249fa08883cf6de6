#include "reference.h"

#include "elements/dtype.h"

#include <float.h>
#include <math.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "long double holds every 64-bit integer");

enum { HALF_INFINITY = 0x7c00, HALF_SIGN = 0x8000 };

/* Infinity comes out as 2^16, the value that it stands for in rounding. */
static long double half_magnitude(int bits) {
    int exponent = bits / 1024, fraction = bits % 1024;
    return exponent ? (1024 + fraction) * (1L << exponent) * 0x1p-25L : fraction * 0x1p-24L;
}

static long double read_half(int bits) {
    int rest = bits % HALF_SIGN;
    long double magnitude = rest < HALF_INFINITY    ? half_magnitude(rest)
                            : rest == HALF_INFINITY ? INFINITY
                                                    : NAN;
    return bits >= HALF_SIGN ? -magnitude : magnitude;
}

/* By bisection, since the bits of magnitudes rise with their values. */
static uint64_t nearest_half(long double value) {
    if (isnan(value))
        return 0x7e00;
    int below = 0, above = HALF_INFINITY;
    while (above - below > 1) {
        int middle = (below + above) / 2;
        *(half_magnitude(middle) <= fabsl(value) ? &below : &above) = middle;
    }
    long double tie = (half_magnitude(below) + half_magnitude(above)) / 2;
    bool down = fabsl(value) < tie || (fabsl(value) == tie && below % 2 == 0);
    return (uint64_t)(down ? below : above) + (signbit(value) ? HALF_SIGN : 0);
}

static long double values_of(pencil_scalar integer) {
    return ldexpl(1, 8 * scalar_bytes(integer));
}

long double read_scalar(pencil_scalar scalar, const void *at) {
    union {
        uint64_t bits;
        float f32;
        double f64;
    } read = {0};
    memcpy(&read, at, (size_t)scalar_bytes(scalar));
    if (scalar_kind(scalar) == 'f')
        return scalar == PENCIL_F16   ? read_half((int)read.bits)
               : scalar == PENCIL_F32 ? read.f32
                                      : read.f64;
    bool negative = scalar_kind(scalar) == 'i' && read.bits >= values_of(scalar) / 2;
    return negative ? read.bits - values_of(scalar) : read.bits;
}

void write_wrapped(pencil_scalar scalar, void *at, uint64_t bits) {
    memcpy(at, &bits, (size_t)scalar_bytes(scalar));
}

uint64_t wrapped(long double integer) {
    return (uint64_t)(integer < 0 ? integer + 0x1p64L : integer);
}

static long double saturated(pencil_scalar integer, long double value) {
    long double lowest = scalar_kind(integer) == 'i' ? -values_of(integer) / 2 : 0;
    return isnan(value) ? 0 : fminl(fmaxl(truncl(value), lowest), lowest + values_of(integer) - 1);
}

void write_scalar(pencil_scalar scalar, void *at, long double value) {
    if (scalar == PENCIL_F64)
        memcpy(at, &(double){isnan(value) ? NAN : (double)value}, sizeof(double));
    else if (scalar == PENCIL_F32)
        memcpy(at, &(float){isnan(value) ? NAN : (float)value}, sizeof(float));
    else if (scalar == PENCIL_F16)
        write_wrapped(scalar, at, nearest_half(value));
    else
        write_wrapped(scalar, at, wrapped(saturated(scalar, value)));
}
