/* Short forward transforms in registers. Every loop unrolls, and every index and root is then a
   constant. NVRTC is told to fuse no products by itself, hence the calls of fma(). */
#ifndef PENCIL_CUDA_PASSES_BUTTERFLIES_CUH
#define PENCIL_CUDA_PASSES_BUTTERFLIES_CUH

#define TILE_FUNCTION static __device__ __forceinline__
#define UNROLLED _Pragma("unroll")

template <typename Real> struct alignas(2 * sizeof(Real)) Cell { Real re, im; };

template <typename Real> TILE_FUNCTION Cell<Real> operator+(Cell<Real> a, Cell<Real> b) {
    return {a.re + b.re, a.im + b.im};
}

template <typename Real> TILE_FUNCTION Cell<Real> operator-(Cell<Real> a, Cell<Real> b) {
    return {a.re - b.re, a.im - b.im};
}

template <typename Real> TILE_FUNCTION Cell<Real> operator*(Cell<Real> a, Cell<Real> b) {
    return {fma(a.re, b.re, -(a.im * b.im)), fma(a.re, b.im, a.im * b.re)};
}

template <typename Real> TILE_FUNCTION Cell<Real> conjugate(Cell<Real> a) {
    return {a.re, -a.im};
}

/* cos(2 pi k / N) and the sine. Their series are summed within an eighth of a turn. */
template <int N> struct Roots {
    double cosine[N] = {}, sine[N] = {};

    __host__ __device__ constexpr Roots() {
        for (int k = 0; k < N; k++) {
            int quarters = (8 * k + N) / (2 * N);
            double x = 1.5707963267948966 * (4 * k - quarters * N) / N, even = 1, odd = 1;
            for (int n = 20; n > 0; n -= 2) {
                even = 1 - even * x * x / (n * (n - 1));
                odd = 1 - odd * x * x / (n * (n + 1));
            }
            double turned[4] = {even, -odd * x, -even, odd * x};
            cosine[k] = turned[quarters % 4];
            sine[k] = turned[(quarters + 3) % 4];
        }
    }
};

/* The whole power of the smallest prime factor, or for such a power a factor near its root. */
static __host__ __device__ constexpr int first_factor(int n) {
    int prime = 2, power = 1;
    while (n % prime)
        prime++;
    while (n % (power * prime) == 0)
        power *= prime;
    return power < n ? power : n % 16 == 0 ? 4 : prime;
}

template <int N, typename Real> TILE_FUNCTION void prime_butterfly(Cell<Real> (&cells)[N]) {
    constexpr Roots<N> roots;
    Cell<Real> sums[N / 2 + 1], differences[N / 2 + 1], first = cells[0];
    UNROLLED for (int n = 1; n <= N / 2; n++) {
        sums[n] = cells[n] + cells[N - n];
        differences[n] = cells[n] - cells[N - n];
        cells[0] = cells[0] + sums[n];
    }
    UNROLLED for (int k = 1; k <= N / 2; k++) {
        Cell<Real> even = first, odd = {-0.0f, -0.0f};
        UNROLLED for (int n = 1; n <= N / 2; n++) {
            const Real cosine = (Real)roots.cosine[n * k % N], sine = (Real)roots.sine[n * k % N];
            even = {fma(cosine, sums[n].re, even.re), fma(cosine, sums[n].im, even.im)};
            odd = {fma(sine, differences[n].im, odd.re), fma(-sine, differences[n].re, odd.im)};
        }
        cells[k] = even + odd;
        cells[N - k] = even - odd;
    }
}

/* N = A B is B transforms of A points and then A of B. Factors without a common divisor need no
   twiddles between those (Good, 1958). */
template <int N, typename Real> TILE_FUNCTION void butterfly(Cell<Real> (&cells)[N]) {
    constexpr int A = first_factor(N), B = N / A;
    if constexpr (N == 2) {
        const Cell<Real> sum = cells[0] + cells[1];
        cells[1] = cells[0] - cells[1];
        cells[0] = sum;
    } else if constexpr (B == 1) {
        prime_butterfly(cells);
    } else {
        constexpr bool twiddles = B % A == 0;
        constexpr Roots<N> roots;
        Cell<Real> rows[A][B];
        UNROLLED for (int b = 0; b < B; b++) {
            Cell<Real> column[A];
            UNROLLED for (int a = 0; a < A; a++) column[a] =
                cells[(a * B + b * (twiddles ? 1 : A)) % N];
            butterfly(column);
            UNROLLED for (int a = 0; a < A; a++) {
                const int power = twiddles ? a * b : 0;
                const Cell<Real> cell = column[a], turned = {cell.im, -cell.re},
                                 root = {(Real)roots.cosine[power], (Real)-roots.sine[power]};
                rows[a][b] = power == 0 ? cell : 4 * power == N ? turned : cell * root;
            }
        }
        UNROLLED for (int a = 0; a < A; a++) butterfly(rows[a]);
        UNROLLED for (int k = 0; k < N; k++) cells[k] = rows[k % A][twiddles ? k / A : k % B];
    }
}

#endif
