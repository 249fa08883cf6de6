/* IEEE binary16 on the host, which C11 has no type for. */
#ifndef PENCIL_HALF_H
#define PENCIL_HALF_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Rounds once, to nearest even. Every NaN becomes 0x7e00. */
uint16_t half_from_double(double value);
double half_to_double(uint16_t bits);

#ifdef __cplusplus
}
#endif
#endif
