/* The loops over a block's values, which loop_bodies.h defines for each set of instructions. The
   values are floats if `is_single`, and otherwise doubles. */
#ifndef PENCIL_HOST_LOOPS_H
#define PENCIL_HOST_LOOPS_H

#include "expression.h"

enum { LONGEST_BLOCK = 512 };

typedef struct {
    /* `to` is apart from each operand, or exactly the same. */
    void (*apply)(Op op, bool is_single, int count, void *to, const void *const operands[3]);

    /* Strides are in bytes, and the source's may be 0. */
    void (*copy)(bool is_single, int count, char *to, int64_t to_stride, const char *from,
                 int64_t from_stride);

    /* Joins each value to its total, or with a stride of 0 all to the one. */
    void (*join)(const Sink *sink, bool is_single, int count, const void *values, char *totals,
                 int64_t stride);

    /* Each value's bin where that is certain without reading edges, and otherwise -1. */
    void (*guess_bins)(const Bins *bins, bool is_single, int count, const void *values, int *found);
} Loops;

extern const Loops PORTABLE_LOOPS, AVX2_LOOPS, AVX512_LOOPS;

#endif
