/* One element of a field, from and to JSON: a number, [re, im], or an array of lanes. Pure. */
#ifndef PENCILD_ELEMENT_H
#define PENCILD_ELEMENT_H

#include "base/problem.h"

/* A number, or one of the words "nan", "inf" and "-inf", as replies write those. */
bool real_value(const json_t *value, double *real);

/* A bare number fills every lane of a vector, and the real part of a complex number. A value that
   the type cannot hold is refused, naming `key`. */
pencil_status element_parse(const char *key, const json_t *value, pencil_dtype dtype, void *bytes);

/* One lane, as the functions of decimal.h write it. */
char *scalar_write(char *out, pencil_scalar scalar, const void *bytes);

#endif
