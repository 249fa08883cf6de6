#include "half.h"

#include <math.h>
#include <string.h>

enum { SIGN = 0x8000, INFINITE = 0x7c00, QUIET_NAN = 0x7e00, FRACTION_BITS = 10, BIAS = 15 };
enum { DOUBLE_FRACTION_BITS = 52, DOUBLE_BIAS = 1023 };

static uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

uint16_t half_from_double(double value) {
    if (isnan(value))
        return QUIET_NAN;
    int sign = (int)(bits_of(value) >> 48) & SIGN;
    double magnitude = fabs(value);
    if (magnitude >= 65520.0)
        return (uint16_t)(sign | INFINITE);
    int exponent = magnitude < 0x1p-14
                       ? 1 - BIAS
                       : (int)(bits_of(magnitude) >> DOUBLE_FRACTION_BITS) - DOUBLE_BIAS;
    /* The last place of this power of two is the half's, so adding it does the rounding. */
    double rounder = 0x1p28 * (double)(1 << (exponent + BIAS - 1));
    int significand = (int)(bits_of(magnitude + rounder) - bits_of(rounder));
    /* The leading one, and a carry out of the fraction, add themselves to the exponent's bits. */
    return (uint16_t)(sign | (((exponent + BIAS - 1) << FRACTION_BITS) + significand));
}

double half_to_double(uint16_t bits) {
    int exponent = (bits & INFINITE) >> FRACTION_BITS, fraction = bits & 0x3ff;
    double magnitude;
    if ((bits & INFINITE) == INFINITE)
        magnitude = fraction ? NAN : INFINITY;
    else if (exponent == 0)
        magnitude = fraction * 0x1p-24;
    else
        magnitude = (fraction | 1 << FRACTION_BITS) * 0x1p-25 * (double)(1U << exponent);
    return copysign(magnitude, (int16_t)bits);
}
