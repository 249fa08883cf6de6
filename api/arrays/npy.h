/* The header of NumPy's .npy files, versions 1 to 3. */
#ifndef PENCIL_NPY_H
#define PENCIL_NPY_H

#include "header.h"

#include <stddef.h>

#define NPY_MAGIC "\x93NUMPY"

enum { NPY_MAX_HEADER_BYTES = 65536 + 12, NPY_WRITTEN_BYTES = 128 };

typedef struct {
    size_t bytes; /* of the header; the data follows */
    ArrayHeader array;
} NpyHeader;

/* Reads the header from the first `length` bytes of a file. If header->bytes then exceeds `length`,
   nothing else is set: call again with at least that many. Booleans are read as u8. */
pencil_status npy_parse(const char *bytes, size_t length, NpyHeader *header);

/* Writes a header of version 1. */
void npy_format(const ArrayHeader *header, char bytes[NPY_WRITTEN_BYTES]);

/* The same for little-endian values, which may have more dimensions than a field's. */
void npy_format_shape(pencil_scalar scalar, bool fortran_order, int dimensions,
                      const int64_t shape[], char bytes[NPY_WRITTEN_BYTES]);

#endif
