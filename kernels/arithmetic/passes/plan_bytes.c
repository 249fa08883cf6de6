#include "cosine.h"
#include "phases.h"

static int64_t largest_prime_factor(int64_t n) {
    int64_t factor = 2;
    while (factor * factor <= n)
        if (n % factor == 0)
            n /= factor;
        else
            factor++;
    return n;
}

/* Twiddle factors take up to one line. A large prime factor is transformed by convolution, whose
   tables and buffers were seen to take FFTW up to 6.5 complex numbers for each of its points. */
static int64_t transform_bytes(const LineTransform *transform, int64_t cell_bytes) {
    if (!transform->kind)
        return 0;
    bool is_cosine = kind_is_cosine(transform->kind);
    int64_t length = is_cosine ? cosine_axis(transform).length : transform->points;
    int64_t bytes = (length * 5 / 4 + 7 * largest_prime_factor(length)) * cell_bytes;
    return bytes + (is_cosine ? length * (int64_t)sizeof(COMBINATION(double)) : 0);
}

int64_t line_plan_bytes(const LinePass *pass) {
    enum { BOOKKEEPING_BYTES = 16 << 10 };
    int64_t cell_bytes = pass->from.dtype.scalar == PENCIL_F64 ? 16 : 8;
    const int64_t *count = pass->to.box.count;
    int64_t entries = pass->step == MODES_RESAMPLED ? 2 * count[pass->axis]
                      : pass->step != MODES_KEPT    ? count[0] + count[1] + count[2]
                                                    : 0;
    if (pass->from.dtype.lanes < pass->to.dtype.lanes && pass->first.kind == PENCIL_BASIS_FOURIER)
        entries += count[pass->axis]; /* that clear the imaginary parts */
    return BOOKKEEPING_BYTES + transform_bytes(&pass->first, cell_bytes) +
           transform_bytes(&pass->second, cell_bytes) + entries * (int64_t)sizeof(LineEntry);
}
