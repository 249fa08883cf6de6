/* Plain loops that the compiler vectorises, included once for each set of instructions. */
#include "arithmetic/reduction.h"
#include "loops.h"

#include <tgmath.h>

enum { PARTIAL_TOTALS = 32 }; /* enough vectors to hide the latency of an addition */

#define APPLY_CASE(name, operand_count, formula)                                                   \
    case OP_##name:                                                                                \
        _Pragma("omp simd") for (int i = 0; i < count; i++) {                                      \
            __attribute__((unused)) Real a = first[i], b = (operand_count) > 1 ? second[i] : 0,    \
                                         c = (operand_count) > 2 ? third[i] : 0;                   \
            ((Real *)to)[i] = (formula);                                                           \
        }                                                                                          \
        break;

#define DEFINE_APPLY(function, type)                                                               \
    static void function(Op op, int count, void *to, const void *const operands[3]) {              \
        typedef type Real;                                                                         \
        const Real *first = operands[0], *second = operands[1], *third = operands[2];              \
        switch (op) {                                                                              \
            FOR_EACH_OPERATION(APPLY_CASE)                                                         \
        default:                                                                                   \
            break;                                                                                 \
        }                                                                                          \
    }

// NOLINTBEGIN(bugprone-branch-clone): it does not look inside the pragma's loops
DEFINE_APPLY(apply_to_floats, float)
DEFINE_APPLY(apply_to_doubles, double)
// NOLINTEND(bugprone-branch-clone)

static void apply(Op op, bool is_single, int count, void *to, const void *const operands[3]) {
    (is_single ? apply_to_floats : apply_to_doubles)(op, count, to, operands);
}

ALWAYS_INLINE void copy_strided(pencil_scalar scalar, int count, char *to, int64_t to_stride,
                                const char *from, int64_t from_stride) {
#pragma omp simd
    for (int i = 0; i < count; i++)
        lane_store(scalar, to + i * to_stride, lane_load(scalar, from + i * from_stride));
}

/* The usual strides are spelled out, so that each gets a loop of its own. */
ALWAYS_INLINE void copy_scalars(pencil_scalar scalar, int count, char *to, int64_t to_stride,
                                const char *from, int64_t from_stride) {
    int64_t bytes = lane_bytes(scalar);
    if (to_stride == bytes && from_stride == bytes)
        copy_strided(scalar, count, to, bytes, from, bytes);
    else if (to_stride == bytes && from_stride == 0)
        copy_strided(scalar, count, to, bytes, from, 0);
    else if (to_stride == bytes && from_stride == 2 * bytes)
        copy_strided(scalar, count, to, bytes, from, 2 * bytes);
    else
        copy_strided(scalar, count, to, to_stride, from, from_stride);
}

static void copy(bool is_single, int count, char *to, int64_t to_stride, const char *from,
                 int64_t from_stride) {
    if (is_single)
        copy_scalars(PENCIL_F32, count, to, to_stride, from, from_stride);
    else
        copy_scalars(PENCIL_F64, count, to, to_stride, from, from_stride);
}

ALWAYS_INLINE uint64_t joined(pencil_reduce_op op, uint64_t total, double value, double scale) {
    uint64_t bits = bits_of_double(op == PENCIL_NORM2 ? scale * value : value);
    return reduction_combine(op, PENCIL_F64, total,
                             reduction_term(op, PENCIL_F64, PENCIL_F64, bits));
}

ALWAYS_INLINE double value_at(bool is_single, const void *values, int i) {
    return is_single ? ((const float *)values)[i] : ((const double *)values)[i];
}

ALWAYS_INLINE void join_each(pencil_reduce_op op, bool is_single, double scale, int first,
                             int count, const void *values, char *totals, int64_t stride) {
#pragma omp simd
    for (int i = 0; i < count; i++) {
        uint64_t *total = (uint64_t *)(totals + i * stride);
        *total = joined(op, *total, value_at(is_single, values, first + i), scale);
    }
}

ALWAYS_INLINE void join_values(pencil_reduce_op op, bool is_single, double scale, int count,
                               const void *values, char *totals, int64_t stride) {
    if (stride == sizeof(double)) {
        join_each(op, is_single, scale, 0, count, values, totals, sizeof(double));
        return;
    }
    if (stride != 0) {
        join_each(op, is_single, scale, 0, count, values, totals, stride);
        return;
    }
    uint64_t partials[PARTIAL_TOTALS];
    for (int i = 0; i < PARTIAL_TOTALS; i++)
        partials[i] = reduction_identity(op, PENCIL_F64);
    int done = 0;
    for (; done + PARTIAL_TOTALS <= count; done += PARTIAL_TOTALS)
        join_each(op, is_single, scale, done, PARTIAL_TOTALS, values, (char *)partials,
                  sizeof(double));
    join_each(op, is_single, scale, done, count - done, values, (char *)partials, sizeof(double));
#pragma GCC unroll 5
    for (int half = PARTIAL_TOTALS / 2; half > 0; half /= 2)
        for (int i = 0; i < half; i++)
            partials[i] = reduction_combine(op, PENCIL_F64, partials[i], partials[half + i]);
    *(uint64_t *)totals = reduction_combine(op, PENCIL_F64, *(uint64_t *)totals, partials[0]);
}

static void join(const Sink *sink, bool is_single, int count, const void *values, char *totals,
                 int64_t stride) {
    switch (sink->op == PENCIL_MEAN ? PENCIL_SUM : sink->op) {
#define CASE(op)                                                                                   \
    case op:                                                                                       \
        if (is_single)                                                                             \
            join_values(op, true, sink->scale, count, values, totals, stride);                     \
        else                                                                                       \
            join_values(op, false, sink->scale, count, values, totals, stride);                    \
        break;
        CASE(PENCIL_SUM)
        CASE(PENCIL_PROD)
        CASE(PENCIL_MIN)
        CASE(PENCIL_MAX)
        CASE(PENCIL_ABSMAX)
        CASE(PENCIL_NORM2)
#undef CASE
    default:
        break;
    }
}

/* Two loops, because GCC turns one into branches. The first and last edges are never certain. */
ALWAYS_INLINE void guess_each(Bins bins, bool is_single, int count, const void *values,
                              int *found) {
    double guesses[LONGEST_BLOCK];
#pragma omp simd
    for (int i = 0; i < count; i++) {
        double guess = bins_guess(&bins, value_at(is_single, values, i));
        guess = guess > 0 ? guess : 0;
        guesses[i] = guess < bins.count ? guess : bins.count;
    }
#pragma omp simd
    for (int i = 0; i < count; i++)
        found[i] = bins_are_certain(&bins, guesses[i], (int)guesses[i]) ? (int)guesses[i] : -1;
}

static void guess_bins(const Bins *bins, bool is_single, int count, const void *values,
                       int *found) {
    if (is_single)
        guess_each(*bins, true, count, values, found);
    else
        guess_each(*bins, false, count, values, found);
}
