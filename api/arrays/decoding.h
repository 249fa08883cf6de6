/* From the numbers that a file stores to those that they stand for, by NetCDF's conventions. */
#ifndef PENCIL_DECODING_H
#define PENCIL_DECODING_H

#include "pencil_types.h"

enum { MAX_MISSING_VALUES = 32 };

/* A value of the stored type. An unsigned integer keeps its bits. */
typedef union {
    int64_t integer;
    double real;
} StoredNumber;

/* A value is NaN if it is missing or out of range, and otherwise stored * scale + offset. */
typedef struct {
    bool is_needed; /* otherwise nothing below is read */
    pencil_scalar stored;
    bool big_endian;
    bool is_single; /* the result is f32, not f64; it is never narrower than what is stored */
    double scale, offset;
    bool has_lowest, has_highest;
    StoredNumber lowest, highest;
    int missing_count;
    StoredNumber missing[MAX_MISSING_VALUES];
} Decoding;

pencil_scalar decoded_scalar(const Decoding *decoding);

/* Whether decode_values() can follow it without leaving its bounds. */
bool decoding_is_valid(const Decoding *decoding);

/* In place: `values` begins with the stored ones, and has room for the results. Those are in the
   machine's byte order. */
void decode_values(const Decoding *decoding, void *values, int64_t count);

#endif
