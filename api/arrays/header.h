/* What a .npy file or an HDF5 dataset says of its array. */
#ifndef PENCIL_ARRAY_HEADER_H
#define PENCIL_ARRAY_HEADER_H

#include "base/phrase.h"
#include "pencil_types.h"

/* Three axes, and a vector's lanes. */
enum { MAX_ARRAY_DIMENSIONS = 4 };

typedef struct {
    pencil_scalar scalar;
    bool big_endian;
    bool fortran_order; /* the first index is the fastest, not the last */
    int dimensions;
    int64_t shape[MAX_ARRAY_DIMENSIONS];
} ArrayHeader;

/* "(4, 5, 6)" */
Phrase phrase_shape(int dimensions, const int64_t shape[]);

#endif
