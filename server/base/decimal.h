/* Numbers as JSON writes them, many times as fast as printf, which sets the time of a large result.
   Each function writes no terminator, and gives the end of what it wrote. */
#ifndef PENCILD_DECIMAL_H
#define PENCILD_DECIMAL_H

#include <stdint.h>

enum { LONGEST_DECIMAL = 24 };

char *decimal_unsigned(char *out, uint64_t value);
char *decimal_signed(char *out, int64_t value);

/* Up to 17 digits, which read back as the same bits, and always a point or an exponent; or "nan",
   "inf" or "-inf" with the quotes. */
char *decimal_real(char *out, double value);

#endif
