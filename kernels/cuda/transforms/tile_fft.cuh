/* A block's complex FFTs of lines that lie in shared memory, in place.

   A row of the tile holds the same point of every line, and neighbouring threads take neighbouring
   lines, so they share their twiddles and never a bank. Each stage splits every transform into
   `radix` shorter ones (decimation in frequency), which leaves the modes with their digits
   reversed. Nothing sorts them: their readers ask tile_mode_cell(). */
#ifndef PENCIL_CUDA_TRANSFORMS_TILE_FFT_CUH
#define PENCIL_CUDA_TRANSFORMS_TILE_FFT_CUH

#include "cuda/launch.cuh"

#include <initializer_list>
#include <math.h>

template <typename Real> struct alignas(2 * sizeof(Real)) Complex {
    Real re, im;

    __device__ Complex operator+(Complex b) const {
        return {re + b.re, im + b.im};
    }
    __device__ Complex operator-(Complex b) const {
        return {re - b.re, im - b.im};
    }
    __device__ Complex operator*(Complex b) const {
        return {re * b.re - im * b.im, re * b.im + im * b.re};
    }
    __device__ Complex operator*(Real factor) const {
        return {re * factor, im * factor};
    }
    __device__ Complex conjugate() const {
        return {re, -im};
    }
    __device__ Complex over_i() const {
        return {im, -re};
    }
};

/* factor * exp(-i pi angle) */
template <typename Real> __device__ Complex<Real> phasor(double angle, double factor = 1) {
    double sine, cosine;
    sincospi(angle, &sine, &cosine);
    return {(Real)(factor * cosine), (Real)(-factor * sine)};
}

constexpr int MOST_STAGES = 8; /* enough for any line that fits in a tile */

struct TileStage {
    int radix;
    Divisor span; /* the rows between a butterfly's points */
    int butterflies, twiddle_step;
};

struct TileFft {
    int points, line_bits; /* the tile has 2^line_bits lines */
    int stage_count;
    TileStage stages[MOST_STAGES];

    /* Cells from one row to the next, and more between the first stage's parts. Both make for odd
       distances, so that threads along one line use different banks for points and for modes. */
    int pitch, skew;
};

/* False if `points` is 1 or has a prime factor above 7. tile_with_lines() completes the plan. */
inline bool plan_tile_fft(int points, TileFft *fft) {
    *fft = {};
    fft->points = points;
    int left = points;
    for (int radix : {8, 4, 2, 7, 5, 3})
        for (; left % radix == 0 && fft->stage_count < MOST_STAGES; left /= radix)
            fft->stages[fft->stage_count++] = {radix, Divisor::of(left / radix), points / radix,
                                               points / left};
    return left == 1 && points > 1;
}

inline TileFft tile_with_lines(TileFft fft, int line_bits) {
    fft.line_bits = line_bits;
    fft.pitch = (1 << line_bits) | 1;
    fft.skew = fft.stages[0].span.value % 2 == 0;
    return fft;
}

inline int tile_cells(const TileFft &fft) {
    return fft.points * fft.pitch + fft.stages[0].radix * fft.skew;
}

/* Where line 0 has a point before the transform. */
__device__ inline int tile_point_cell(const TileFft &fft, uint32_t point) {
    uint32_t part = point;
    fft.stages[0].span.take(part);
    return point * fft.pitch + part * fft.skew;
}

/* Where it has a mode afterwards. */
__device__ inline int tile_mode_cell(const TileFft &fft, int mode) {
    int row = 0;
    for (int i = 0; i < fft.stage_count; mode /= fft.stages[i++].radix)
        row += mode % fft.stages[i].radix * fft.stages[i].span.value;
    return tile_point_cell(fft, row);
}

/* exp(-2 pi i k / RADIX), which the compiler works out by Taylor's series. */
template <typename Real, int RADIX> struct Roots {
    Complex<Real> of[RADIX] = {};

    __host__ __device__ constexpr Roots() {
        for (int k = 0; k < RADIX; k++) {
            double x = 2 * M_PI * (2 * k > RADIX ? k - RADIX : k) / RADIX, cosine = 1, sine = 1;
            for (int n = 30; n > 0; n -= 2) {
                cosine = 1 - cosine * x * x / (n * (n - 1));
                sine = 1 - sine * x * x / (n * (n + 1));
            }
            of[k] = {(Real)cosine, (Real)(-x * sine)};
        }
    }
};

/* The transform of RADIX points in registers. */
template <typename Real, int RADIX> __device__ __forceinline__ void butterfly(Complex<Real> *x) {
    constexpr Roots<Real, RADIX> roots;
    constexpr int HALF = RADIX / 2;
    if constexpr (RADIX % 2 == 0) {
        Complex<Real> even[HALF], odd[HALF];
#pragma unroll
        for (int k = 0; k < HALF; k++) {
            Complex<Real> difference = x[k] - x[k + HALF];
            even[k] = x[k] + x[k + HALF];
            odd[k] = k == 0          ? difference
                     : 2 * k == HALF ? difference.over_i()
                                     : difference * roots.of[k];
        }
        butterfly<Real, HALF>(even);
        butterfly<Real, HALF>(odd);
#pragma unroll
        for (int k = 0; k < RADIX; k++)
            x[k] = k % 2 ? odd[k / 2] : even[k / 2];
    } else if constexpr (RADIX > 1) { /* the points k and -k share their cosines and sines */
        Complex<Real> first = x[0], sums[HALF], differences[HALF];
#pragma unroll
        for (int k = 1; k <= HALF; k++) {
            sums[k - 1] = x[k] + x[RADIX - k];
            differences[k - 1] = (x[k] - x[RADIX - k]).over_i();
            x[0] = x[0] + sums[k - 1];
        }
#pragma unroll
        for (int m = 1; m <= HALF; m++) {
            Complex<Real> cosines = first, sines = {0, 0};
#pragma unroll
            for (int k = 1; k <= HALF; k++) {
                cosines = cosines + sums[k - 1] * roots.of[k * m % RADIX].re;
                sines = sines + differences[k - 1] * roots.of[k * m % RADIX].im;
            }
            x[m] = cosines - sines;
            x[RADIX - m] = cosines + sines;
        }
    }
}

template <typename Real, int RADIX>
__device__ __forceinline__ void run_stage(const TileFft &fft, int number,
                                          const Complex<Real> *twiddles, Complex<Real> *tile) {
    const TileStage &stage = fft.stages[number];
    const int span = stage.span.value, step = span * fft.pitch + (number == 0 ? fft.skew : 0);
    Complex<Real> *line = tile + (threadIdx.x & ((1 << fft.line_bits) - 1));
    for (int i = threadIdx.x >> fft.line_bits; i < stage.butterflies;
         i += BLOCK_THREADS >> fft.line_bits) {
        uint32_t part = i, point = stage.span.take(part);
        Complex<Real> *cells = line + tile_point_cell(fft, part * RADIX * span + point), x[RADIX];
#pragma unroll
        for (int k = 0; k < RADIX; k++)
            x[k] = cells[k * step];
        butterfly<Real, RADIX>(x);
        if (span > 1) {
#pragma unroll
            for (int k = 1; k < RADIX; k++)
                x[k] = x[k] * twiddles[k * point * stage.twiddle_step];
        }
#pragma unroll
        for (int k = 0; k < RADIX; k++)
            cells[k * step] = x[k];
    }
}

/* For the whole block, with barriers before and after. twiddles[k] is exp(-2 pi i k / points). */
template <typename Real>
__device__ __forceinline__ void transform_tile(const TileFft &fft, const Complex<Real> *twiddles,
                                               Complex<Real> *tile) {
    for (int number = 0; number < fft.stage_count; number++) {
        __syncthreads();
        switch (fft.stages[number].radix) {
        case 8:
            run_stage<Real, 8>(fft, number, twiddles, tile);
            break;
        case 4:
            run_stage<Real, 4>(fft, number, twiddles, tile);
            break;
        case 2:
            run_stage<Real, 2>(fft, number, twiddles, tile);
            break;
        case 7:
            run_stage<Real, 7>(fft, number, twiddles, tile);
            break;
        case 5:
            run_stage<Real, 5>(fft, number, twiddles, tile);
            break;
        default:
            run_stage<Real, 3>(fft, number, twiddles, tile);
            break;
        }
    }
    __syncthreads();
}

#endif
