/* For NVRTC: what the generated lines of a program call. kernels.cuh lists the constants. */
#ifndef PENCIL_CUDA_EXPRESSION_STEPS_CUH
#define PENCIL_CUDA_EXPRESSION_STEPS_CUH

#include "arithmetic/lane.h"
#include "cuda/expression/task.h"

#define INLINE static __device__ __forceinline__
#define CALLED static __device__ __noinline__

constexpr pencil_scalar REAL = sizeof(Real) == 4 ? PENCIL_F32 : PENCIL_F64;

struct Point {
    Index at[3];
};

#define DEFINE_OPERATION(name, operands, formula)                                                  \
    INLINE Real name(Real a, Real b = 0, Real c = 0) {                                             \
        return formula;                                                                            \
    }
FOR_EACH_OPERATION(DEFINE_OPERATION)

/* An operation whose code is there once, however often it is used. */
template <Real OPERATION(Real, Real, Real)> CALLED Real called(Real a, Real b = 0) {
    return OPERATION(a, b, 0);
}

/* boundary_source() of `index + OFFSET`. Only an axis that IS_SHORT, no longer than the offset, can
   need more than one fold. */
template <int RULE, int OFFSET, bool IS_SHORT> INLINE Index folded(Index index, Index points) {
    constexpr int MIRROR = RULE == PENCIL_BEYOND_SYMMETRIC; /* lies half a point outside */
    index += OFFSET;
    if (RULE == PENCIL_BEYOND_EDGE || (IS_SHORT && points == 1))
        return OFFSET < 0 ? max(index, Index(0)) : min(index, points - 1);
    do {
        if ((IS_SHORT || OFFSET < 0) && index < 0)
            index = RULE == PENCIL_BEYOND_PERIODIC ? index + points : -MIRROR - index;
        if ((IS_SHORT || OFFSET > 0) && index >= points)
            index =
                RULE == PENCIL_BEYOND_PERIODIC ? index - points : 2 * points - 2 + MIRROR - index;
    } while (IS_SHORT && (index < 0 || index >= points));
    return index;
}

/* Only the whole sum fits an Index; its terms may wrap around. The line's axis comes last, so that
   the rest is the same all along it. */
INLINE char *address(const TaskView &view, Point point, int scalar_bytes) {
    constexpr int A = (LINE + 1) % 3, B = (LINE + 2) % 3;
    Wrapping line = Wrapping(point.at[A]) * Wrapping(view.stride[A]) +
                    Wrapping(point.at[B]) * Wrapping(view.stride[B]) - Wrapping(view.first);
    Index offset = Index(line + Wrapping(point.at[LINE]) * Wrapping(view.stride[LINE]));
    return view.data + int64_t(offset) * scalar_bytes;
}

template <int SCALAR, int LANE> INLINE Real load(const TaskView &view, Index x, Index y, Index z) {
    constexpr pencil_scalar FROM = pencil_scalar(SCALAR);
    const char *lane = address(view, {{x, y, z}}, lane_bytes(FROM)) + LANE * lane_bytes(FROM);
    uint64_t bits = lane_convert(FROM, REAL, lane_load(FROM, lane));
    return REAL == PENCIL_F32 ? Real(float_of_bits(bits)) : Real(double_of_bits(bits));
}

INLINE Index mode_number(const ExpressionTask &task, Index index, int dim) {
    return index - (index >= Index(task.first_negative_mode[dim]) ? Index(task.points[dim]) : 0);
}

INLINE bool is_beyond(const ExpressionTask &task, Point point, int dim, int offset) {
    Index index = point.at[dim] + offset;
    return offset < 0 ? index < 0 : index >= Index(task.points[dim]);
}

#endif
