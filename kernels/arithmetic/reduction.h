/* The arithmetic of reductions, for C and CUDA C++ alike. A running total is the bits of the scalar
   `total` that dtype_reduced() gives: f64, i64 or u64. Integer sums and products wrap. */
#ifndef PENCIL_REDUCTION_H
#define PENCIL_REDUCTION_H

#include "arithmetic/lane.h"

#include <math.h>

/* The scalar of dtype_reduced(), in a form that folds to a constant inside a kernel. */
LANE_FUNCTION pencil_scalar reduction_total(pencil_reduce_op op, pencil_scalar scalar) {
    if (lane_is_real(scalar) || op == PENCIL_MEAN || op == PENCIL_NORM2)
        return PENCIL_F64;
    return lane_is_signed_integer(scalar) && op != PENCIL_ABSMAX ? PENCIL_I64 : PENCIL_U64;
}

LANE_FUNCTION uint64_t reduction_identity(pencil_reduce_op op, pencil_scalar total) {
    if (op == PENCIL_MIN || op == PENCIL_MAX)
        return lane_convert(PENCIL_F64, total,
                            bits_of_double(op == PENCIL_MIN ? HUGE_VAL : -HUGE_VAL));
    return lane_convert(PENCIL_I64, total, op == PENCIL_PROD);
}

/* What a lane of `scalar` contributes: itself, its magnitude or its square. */
LANE_FUNCTION uint64_t reduction_term(pencil_reduce_op op, pencil_scalar scalar,
                                      pencil_scalar total, uint64_t bits) {
    if (total == PENCIL_F64) {
        double value = lane_to_double(scalar, bits);
        if (op == PENCIL_NORM2)
            return bits_of_double(value * value);
        return bits_of_double(op == PENCIL_ABSMAX ? fabs(value) : value);
    }
    uint64_t wide = lane_widen(scalar, bits);
    bool negate = op == PENCIL_ABSMAX && lane_is_signed_integer(scalar) && (int64_t)wide < 0;
    return negate ? 0 - wide : wide;
}

/* Only squares of f64 can leave the range of their total, and so only those are ever scaled. */
LANE_FUNCTION uint64_t reduction_scaled(pencil_reduce_op op, pencil_scalar scalar, double scale,
                                        uint64_t bits) {
    return op == PENCIL_NORM2 && scalar == PENCIL_F64 ? bits_of_double(scale * double_of_bits(bits))
                                                      : bits;
}

/* Joins two terms or totals. */
LANE_FUNCTION uint64_t reduction_combine(pencil_reduce_op op, pencil_scalar total, uint64_t a,
                                         uint64_t b) {
    bool real = total == PENCIL_F64;
    double x = double_of_bits(a), y = double_of_bits(b);
    if (op == PENCIL_SUM || op == PENCIL_MEAN || op == PENCIL_NORM2)
        return real ? bits_of_double(x + y) : a + b;
    if (op == PENCIL_PROD)
        return real ? bits_of_double(x * y) : a * b;
    if (real)
        return bits_of_double(((op == PENCIL_MIN ? y < x : y > x) | (y != y)) ? y : x);
    bool b_is_lower = total == PENCIL_I64 ? (int64_t)b < (int64_t)a : b < a;
    return b_is_lower == (op == PENCIL_MIN) ? b : a;
}

#endif
