/* The kinds of transform along one axis, for C and CUDA C++ alike. Each cosine or sine transform is
   the Fourier transform of a line that is mirrored at both ends, which makes it periodic:

       kind   continues a b c as   low end   high end
       dct1   a b c b              even      even        mirrors at the end points
       dst1   0 a b c 0 -c -b -a   odd       odd         mirrors one point outside
       dct2   a b c c b a          even      even        these four mirror half a cell outside
       dst2   a b c -c -b -a       odd       odd
       dct4   a b c -c -b -a ...   even      odd
       dst4   a b c c b a ...      odd       even

   Kinds 2 and 3 are each other's inverses, and the others their own. */
#ifndef PENCIL_BASIS_KINDS_H
#define PENCIL_BASIS_KINDS_H

#include "pencil_types.h"

#include <math.h>

#ifdef __CUDACC__
#define MODE_FUNCTION static __host__ __device__ __forceinline__
#else
#define MODE_FUNCTION static inline
#endif

/* The real part less the imaginary part of the Fourier modes. It serves wherever modes k and -k
   are treated alike, and keeps a real field real. No field that a caller sees has it. */
#define BASIS_HARTLEY ((pencil_basis_kind)(PENCIL_BASIS_DST4 + 1))

/* "Cosine" stands for all kinds that take reals to reals: sines and Hartley's too. */
MODE_FUNCTION bool kind_is_cosine(pencil_basis_kind kind) {
    return kind >= PENCIL_BASIS_DCT1;
}

MODE_FUNCTION bool kind_is_periodic(pencil_basis_kind kind) {
    return !kind_is_cosine(kind) || kind == BASIS_HARTLEY;
}

MODE_FUNCTION pencil_basis_kind kind_inverse(pencil_basis_kind kind) {
    if (kind == PENCIL_BASIS_DCT2 || kind == PENCIL_BASIS_DST2)
        return (pencil_basis_kind)(kind + 1);
    if (kind == PENCIL_BASIS_DCT3 || kind == PENCIL_BASIS_DST3)
        return (pencil_basis_kind)(kind - 1);
    return kind;
}

/* What an unscaled transform and its inverse together multiply a line by. */
MODE_FUNCTION int64_t kind_gain(pencil_basis_kind kind, int64_t points) {
    if (kind_is_periodic(kind))
        return points;
    return 2 * (points + (kind == PENCIL_BASIS_DST1) - (kind == PENCIL_BASIS_DCT1));
}

/* How many waves of a mode fit in the domain's length. */
MODE_FUNCTION double kind_waves(pencil_basis_kind kind, int64_t index, int64_t points) {
    if (kind_is_periodic(kind))
        return (double)(index < points - index ? index : points - index);
    if (kind == PENCIL_BASIS_DCT1 || kind == PENCIL_BASIS_DCT2)
        return (double)index / 2;
    if (kind == PENCIL_BASIS_DST1 || kind == PENCIL_BASIS_DST2)
        return (double)(index + 1) / 2;
    return (double)index / 2 + 0.25;
}

/* A cosine mode stands for two Fourier modes of the mirrored line, k and -k, unless those are the
   same. The norm `ortho` divides such a lone mode by the root of 2. */
MODE_FUNCTION bool kind_mode_is_lone(pencil_basis_kind kind, int64_t index, int64_t points) {
    return (index == 0 && (kind == PENCIL_BASIS_DCT1 || kind == PENCIL_BASIS_DCT2)) ||
           (index == points - 1 && (kind == PENCIL_BASIS_DCT1 || kind == PENCIL_BASIS_DST2));
}

/* The shell of a wave vector, from its squared length in shell widths. A half goes to the even
   shell, and whatever lies within rounding of a half is one. It never falls as `square` rises. */
MODE_FUNCTION double shell_of(double square) {
    const double slack = 1e-14;
    double length = sqrt(square), low = rint(length * (1 - slack));
    return 2 * floor(low / 2) == low ? low : rint(length * (1 + slack));
}

#endif
