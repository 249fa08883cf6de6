/* The kernels on both sides of cuFFT in a cosine transform; transforms/cosine.h has the method.

   A pass is placing, one real FFT and turning, or those backwards. It takes dimension 0 together
   with up to two more. Or it works `across`: along dimension 2 alone, with its lines side by side.
   The real FFT halves dimension 0, or 2 if across. A pass numbers the dimensions to suit itself. */
#ifndef PENCIL_CUDA_TRANSFORMS_COSINE_PASS_CUH
#define PENCIL_CUDA_TRANSFORMS_COSINE_PASS_CUH

#include "arithmetic/transforms/cosine.h"
#include "arithmetic/transforms/modes.h"

/* Distances are in reals. */
struct CosineArray {
    int64_t stride[3], lane_stride;

    __device__ int64_t offset(int64_t lane, int64_t i, int64_t j, int64_t k) const {
        return lane * lane_stride + i * stride[0] + j * stride[1] + k * stride[2];
    }
};

struct CosinePass {
    CosineAxis axes[3];
    int rank;
    bool is_across, is_backward;
    int lane_bits; /* 1 where the lowest bit of at[0] picks the real or the imaginary part */
    CosineArray field, line, modes;
};

/* RANK is 0 for a pass across. */
template <typename Real, int RANK> struct CosineWork {
    static constexpr int HALVED = RANK == 0 ? 2 : 0;
    static constexpr pencil_scalar SCALAR = sizeof(Real) == 8 ? PENCIL_F64 : PENCIL_F32;

    CosinePass pass;
    const Real *from;
    Real *to;
    double scale;

    static __host__ __device__ constexpr bool transforms(int dim) {
        return RANK == 0 ? dim == 2 : dim < RANK;
    }

    __device__ int64_t lane_of(const int64_t at[3]) const {
        return at[0] & pass.lane_bits;
    }

    __device__ int64_t index_of(const int64_t at[3], int dim) const {
        return dim == 0 ? at[0] >> pass.lane_bits : at[dim];
    }
};

/* An item is a real of the line. */
template <typename Real, int RANK, bool BACKWARD> struct Placing : CosineWork<Real, RANK> {
    static constexpr int BATCH = 4;
    struct Value {
        Real real;
        int64_t target;
    };

    __device__ Value load(const int64_t at[3]) const {
        const CosinePass &pass = this->pass;
        Placement placed[3];
#pragma unroll
        for (int dim = 0; dim < 3; dim++) {
            int64_t i = this->index_of(at, dim);
            placed[dim] =
                this->transforms(dim) ? cosine_place(&pass.axes[dim], i) : Placement{i, i, 1};
        }
        int64_t lane = this->lane_of(at);
        int64_t point = pass.field.offset(lane, placed[0].point, placed[1].point, placed[2].point);
        int64_t slot = pass.line.offset(lane, placed[0].slot, placed[1].slot, placed[2].slot);
        Real weight = (Real)(placed[0].weight * (placed[1].weight * placed[2].weight));
        return {weight * this->from[BACKWARD ? slot : point], BACKWARD ? point : slot};
    }

    __device__ void store(const int64_t *, Value value) const {
        this->to[value.target] = value.real;
    }
};

/* An item is m along each transformed dimension. It joins the Fourier modes with m or -m along
   dimensions 1 and 2, which are up to four, and twice as many cosine modes. */
template <typename Real, int RANK, bool BACKWARD> struct Turning : CosineWork<Real, RANK> {
    using Work = CosineWork<Real, RANK>;
    static constexpr int SIGNS_1 = RANK > 1 ? 2 : 1, SIGNS_2 = RANK > 2 ? 2 : 1;
    static constexpr int BATCH = 4 / (SIGNS_1 * SIGNS_2);

    /* By the sign of m; or by first and second, which along the halved dimension are re and im. */
    struct Value {
        Mode modes[SIGNS_1][SIGNS_2];
    };

    __device__ Turn turn_of(const int64_t at[3], int dim) const {
        int64_t m = this->index_of(at, dim);
        return Work::transforms(dim) ? cosine_turn(&this->pass.axes[dim], m)
                                     : Turn{{m, -1}, {1, 1}, 0};
    }

    __device__ Mode twiddle(const int64_t at[3], int dim) const {
        Mode t;
        sincospi(-turn_of(at, dim).angle, &t.im, &t.re);
        return t;
    }

    __device__ int64_t mode_at(const int64_t at[3], int sign_1, int sign_2) const {
        const CosinePass &pass = this->pass;
        return pass.modes.offset(this->lane_of(at), this->index_of(at, 0),
                                 sign_1 && at[1] > 0 ? pass.axes[1].length - at[1] : at[1],
                                 sign_2 && at[2] > 0 ? pass.axes[2].length - at[2] : at[2]);
    }

    /* The offset of a cosine mode, or -1, and its weight. */
    __device__ int64_t cosine_at(const int64_t at[3], int part, int second_1, int second_2,
                                 double &weight) const {
        const int which[3] = {RANK == 0 ? 0 : part, second_1, RANK == 0 ? part : second_2};
        int64_t index[3];
        weight = this->scale;
#pragma unroll
        for (int dim = 2; dim >= 0; dim--) {
            Turn turn = turn_of(at, dim);
            index[dim] = which[dim] ? turn.index[1] : turn.index[0];
            weight *= which[dim] ? turn.weight[1] : turn.weight[0];
        }
        return (index[0] | index[1] | index[2]) < 0
                   ? -1
                   : this->pass.field.offset(this->lane_of(at), index[0], index[1], index[2]);
    }

    /* From V[m] and V[-m] to the first and the second, or back. */
    static __device__ void butterfly(Mode &a, Mode &b, Mode t) {
        const Mode conjugate = {t.re, -t.im};
        if (BACKWARD) {
            Mode minus = {a.re + b.im, a.im - b.re}, plus = {a.re - b.im, a.im + b.re};
            a = mode_product(conjugate, minus);
            b = mode_product(t, plus);
        } else {
            Mode p = mode_product(t, a), q = mode_product(conjugate, b);
            a = {p.re + q.re, p.im + q.im};
            b = {q.im - p.im, p.re - q.re};
        }
    }

    __device__ void turn_others(const int64_t at[3], Value &value) const {
        if constexpr (RANK > 2)
            for (int i = 0; i < 2; i++)
                butterfly(value.modes[i][0], value.modes[i][1], twiddle(at, 2));
        if constexpr (RANK > 1)
            for (int i = 0; i < SIGNS_2; i++)
                butterfly(value.modes[0][i], value.modes[1][i], twiddle(at, 1));
    }

    __device__ double load_cosine(const int64_t at[3], int part, int second_1, int second_2) const {
        double weight;
        int64_t offset = cosine_at(at, part, second_1, second_2, weight);
        double value = this->from[max(offset, (int64_t)0)];
        return offset < 0 ? 0 : weight * value;
    }

    __device__ Value load(const int64_t at[3]) const {
        Value value;
#pragma unroll
        for (int n = 0; n < SIGNS_1 * SIGNS_2; n++) {
            int i = n % SIGNS_1, j = n / SIGNS_1;
            value.modes[i][j] = BACKWARD ? Mode{load_cosine(at, 0, i, j), -load_cosine(at, 1, i, j)}
                                         : mode_load((const char *)(this->from + mode_at(at, i, j)),
                                                     {Work::SCALAR, 2});
        }
        return value;
    }

    __device__ void store(const int64_t at[3], Value value) const {
        /* The factor along the halved dimension is one number for all, so it can come last. */
        turn_others(at, value);
        Mode t = twiddle(at, Work::HALVED);
        t = BACKWARD ? Mode{t.re, -t.im} : mode_scaled(t, 2);
#pragma unroll
        for (int n = 0; n < SIGNS_1 * SIGNS_2; n++) {
            int i = n % SIGNS_1, j = n / SIGNS_1;
            Mode mode = mode_product(t, value.modes[i][j]);
            if (BACKWARD)
                mode_store((char *)(this->to + mode_at(at, i, j)), {Work::SCALAR, 2}, mode);
#pragma unroll
            for (int part = 0; part < (BACKWARD ? 0 : 2); part++) {
                double weight;
                int64_t offset = cosine_at(at, part, i, j, weight);
                if (offset >= 0)
                    this->to[offset] = (Real)(weight * (part ? -mode.im : mode.re));
            }
        }
    }
};

#endif
