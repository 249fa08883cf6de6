/* Element types: their names and sizes, and the type that a reduction of each gives. */
#ifndef PENCIL_DTYPE_H
#define PENCIL_DTYPE_H

#include "pencil_types.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { DTYPE_COUNT = 68 };

typedef struct {
    char text[8];
} DtypeName;

/* The index-th of the DTYPE_COUNT types. */
pencil_dtype dtype_at(int index);
bool dtype_is_valid(pencil_dtype dtype);
bool dtype_equal(pencil_dtype a, pencil_dtype b);
int dtype_bytes(pencil_dtype dtype);
DtypeName dtype_name(pencil_dtype dtype);

/* Reads "f32x3", "f32_3", or NumPy's and MATLAB's "float32" and "single", in any letter case; and
   NumPy's codes, which count bytes, such as "<f4" and "f4". A bare "i8", "u8" or "f16" is our own
   name, and counts bits. */
bool dtype_parse(const char *text, pencil_dtype *dtype);

/* What to give instead of a well-known name that dtype_parse() refuses, and why; or NULL. */
const char *dtype_advice(const char *text);

/* The same bytes with a complex number seen as two real lanes. */
pencil_dtype dtype_as_lanes(pencil_dtype dtype);

/* Of the same lanes: f64 or c128 for reals, means and norms; else i64, or u64 for unsigned types
   and absmax. */
pencil_dtype dtype_reduced(pencil_dtype dtype, pencil_reduce_op op);

/* Reverses the bytes of each lane, in whole elements. */
void dtype_swap_bytes(pencil_dtype dtype, char *bytes, int64_t length);

int scalar_bytes(pencil_scalar scalar);

/* NumPy's letter for it: 'i', 'u', 'f' or 'c'. */
char scalar_kind(pencil_scalar scalar);

#ifdef __cplusplus
}
#endif
#endif
