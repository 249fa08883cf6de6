/* The arithmetic of a program: a name, the number of operands, and a formula in the real numbers
   a, b and c. Constant folding, the host's loops and the GPU's kernels all expand this one table.
   C reads it with <tgmath.h>, and NVRTC as it is, so it includes nothing. Those from SQRT on are
   functions of the maths library. */
#ifndef PENCIL_EXPRESSION_OPERATIONS_H
#define PENCIL_EXPRESSION_OPERATIONS_H

/* clang-format off */
#define FOR_EACH_OPERATION(X)                                                                      \
    X(ADD, 2, a + b)                                                                               \
    X(SUBTRACT, 2, a - b)                                                                          \
    X(MULTIPLY, 2, a * b)                                                                          \
    X(DIVIDE, 2, a / b)                                                                            \
    X(NEGATE, 1, -a)                                                                               \
    X(LESS, 2, a < b ? 1.0F : 0.0F)                                                                \
    X(LESS_EQUAL, 2, a <= b ? 1.0F : 0.0F)                                                         \
    X(EQUAL, 2, a == b ? 1.0F : 0.0F)                                                              \
    X(NOT_EQUAL, 2, a != b ? 1.0F : 0.0F)                                                          \
    X(WHERE, 3, a != 0 ? b : c)                                                                    \
    X(MINIMUM, 2, ((a < b) | (a != a)) ? a : b)                                                    \
    X(MAXIMUM, 2, ((a > b) | (a != a)) ? a : b)                                                    \
    X(BITS_AND, 2, (float)((int)a & (int)b))                                                       \
    X(BITS_OR, 2, (float)((int)a | (int)b))                                                        \
    X(ABS, 1, fabs(a))                                                                             \
    X(COPYSIGN, 2, copysign(a, b))                                                                 \
    X(FLOOR, 1, floor(a))                                                                          \
    X(CEIL, 1, ceil(a))                                                                            \
    X(ROUND, 1, rint(a))                                                                           \
    X(SQRT, 1, sqrt(a))                                                                            \
    X(FMOD, 2, fmod(a, b))                                                                         \
    X(POWER, 2, pow(a, b))                                                                         \
    X(HYPOT, 2, hypot(a, b))                                                                       \
    X(EXP, 1, exp(a))                                                                              \
    X(LOG, 1, log(a))                                                                              \
    X(LOG10, 1, log10(a))                                                                          \
    X(LOG1P, 1, log1p(a))                                                                          \
    X(SIN, 1, sin(a))                                                                              \
    X(COS, 1, cos(a))                                                                              \
    X(TAN, 1, tan(a))                                                                              \
    X(ARCSIN, 1, asin(a))                                                                          \
    X(ARCCOS, 1, acos(a))                                                                          \
    X(ARCTAN, 1, atan(a))                                                                          \
    X(ARCSINH, 1, asinh(a))                                                                        \
    X(ARCTAN2, 2, atan2(a, b))                                                                     \
    X(SINH, 1, sinh(a))                                                                            \
    X(COSH, 1, cosh(a))                                                                            \
    X(TANH, 1, tanh(a))
/* clang-format on */

#endif
