#include "base/decimal.h"

#include <float.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

enum { DIGITS = 17, LEAST_EXPONENT = -324, EXPONENTS = 309 - LEAST_EXPONENT };

/* Seventeen digits may be off by 2^-58 of the value and still read back as the same double. With
   64 bits, scaling by one of these is off by 2^-62 at most. */
_Static_assert(LDBL_MANT_DIG >= 64 && LDBL_MAX_10_EXP > 350, "long double must be wider than f64");
static long double scales[EXPONENTS];

static void fill_scales(void) {
    for (int i = 0; i < EXPONENTS; i++)
        scales[i] = powl(10, DIGITS - 1 - (i + LEAST_EXPONENT));
}

char *decimal_unsigned(char *out, uint64_t value) {
    char digits[20], *first = digits + sizeof digits;
    do
        *--first = (char)('0' + value % 10);
    while (value /= 10);
    return mempcpy(out, first, (size_t)(digits + sizeof digits - first));
}

char *decimal_signed(char *out, int64_t value) {
    *out = '-';
    return decimal_unsigned(out + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* Writes the 17 digits of a positive value, and gives the power of ten of the first. */
static int find_digits(double value, char digits[DIGITS]) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_scales);
    int exponent = (int)floor(ilogb(value) * (M_LN2 / M_LN10)); /* right, or one too low */
    long long scaled = llrintl(value * scales[exponent - LEAST_EXPONENT]);
    if (scaled >= 100000000000000000)
        scaled = llrintl(value * scales[++exponent - LEAST_EXPONENT]);
    decimal_unsigned(digits, (uint64_t)scaled);
    return exponent;
}

static char *put(char *out, const char *text) {
    return mempcpy(out, text, strlen(text));
}

char *decimal_real(char *out, double value) {
    if (!isfinite(value))
        return put(out, isnan(value) ? "\"nan\"" : value > 0 ? "\"inf\"" : "\"-inf\"");
    if (signbit(value))
        *out++ = '-';
    if (value == 0)
        return put(out, "0.0");
    char digits[DIGITS];
    int exponent = find_digits(fabs(value), digits), count = DIGITS;
    while (digits[count - 1] == '0')
        count--;
    if (exponent < 0 && exponent >= -4)
        return mempcpy(mempcpy(out, "0.000", (size_t)(1 - exponent)), digits, (size_t)count);
    int before = exponent >= 0 && exponent < DIGITS ? exponent + 1 : 1;
    out = mempcpy(out, digits, (size_t)before);
    if (count > before)
        out = mempcpy(put(out, "."), digits + before, (size_t)(count - before));
    if (before != exponent + 1)
        return decimal_signed(put(out, "e"), exponent);
    return count > before ? out : put(out, ".0");
}
