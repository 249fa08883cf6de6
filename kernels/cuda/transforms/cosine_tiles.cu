/* As on the host, placing is the copy of some lines into a tile, and turning the copy back; see
   arithmetic/transforms/cosine.h. The tile lies in shared memory, where cuFFT cannot work.

   The real FFT of a line of 2h reals is the complex FFT Z of its h pairs, and then for each m

       2 V[m] = E + O    2 V[h-m] = conj(E - O)
       E = Z[m] + conj(Z[h-m])    O = -i exp(-i pi m / h) (Z[m] - conj(Z[h-m]))

   Taking two lines as one complex line would be simpler, but let each spoil the other with its
   rounding errors and NaNs. What differs between the kinds is in tables, which a small kernel
   writes to the work area first. */
#include "cosine_tiles.cuh"

namespace {

/* Small tiles let several blocks take turns at memory. But fewer than eight lines waste banks
   and bursts of memory, so for long lines the tile grows. */
constexpr int WANTED_TILE_BYTES = 32 << 10, MOST_TILE_BYTES = 64 << 10;
constexpr int WANTED_LINES = 8, FEWEST_LINES = 4;
constexpr int MOST_SHARED_BYTES = 96 << 10; /* with the padding */

/* In one word, since reading a table takes the same way through the cache as reading the field. */
struct alignas(4) TilePlacement {
    unsigned point : 13, slot : 16; /* the slot counts the tile's reals */
    int square : 3;                 /* of the weight, with its sign: -1, 0, 1 or 2 */

    template <typename Real> __device__ Real weighted(Real value) const {
        return value * (square == 2 ? (Real)M_SQRT2 : (Real)square);
    }
};

/* The Turns of m and h - m. */
template <typename Real> struct alignas(16) TileTurn {
    Complex<Real> split, t[2]; /* exp(-i pi m / h); each Turn's t, times its first weight */
    int16_t index[2][2];
    uint16_t cell[2];
};

template <typename Real> struct Tiles {
    TiledPass pass;
    const Real *from;
    Real *to;
    double scale;
    Real second_sign; /* a Turn's second weight over its first, negated */
    Complex<Real> *twiddles;
    TilePlacement *placements;
    TileTurn<Real> *turns;
    Divisor placement_count, turn_count;
};

/* The inverse FFT is the forward one with its result read backwards. */
template <typename Real>
__global__ void __launch_bounds__(BLOCK_THREADS)
    tables_kernel(const __grid_constant__ Tiles<Real> tiles) {
    const CosineAxis &axis = tiles.pass.axis;
    const TileFft &fft = tiles.pass.fft;
    const int i = blockIdx.x * BLOCK_THREADS + threadIdx.x, half = fft.points;
    if (i < half)
        tiles.twiddles[i] = phasor<Real>(2.0 * i / half);
    if (i < axis.length) {
        Placement placed = cosine_place(&axis, i);
        int pair = (int)placed.slot / 2;
        int cell = axis.is_backward ? tile_mode_cell(fft, (half - pair) % half)
                                    : tile_point_cell(fft, pair);
        tiles.placements[i] = {(uint16_t)placed.point, (uint16_t)(2 * cell + placed.slot % 2),
                               (int)rint(placed.weight * fabs(placed.weight))};
    }
    if (i > half / 2)
        return;
    TileTurn<Real> &both = tiles.turns[i];
    both.split = phasor<Real>((double)i / half);
    for (int side = 0; side < 2; side++) {
        int m = side ? half - i : i;
        Turn turn = cosine_turn(&axis, m);
        both.t[side] = phasor<Real>(turn.angle, turn.weight[0] * tiles.scale);
        both.index[side][0] = (int16_t)turn.index[0];
        both.index[side][1] = (int16_t)turn.index[1];
        both.cell[side] =
            axis.is_backward ? tile_point_cell(fft, m % half) : tile_mode_cell(fft, m % half);
    }
}

/* A block's lines. Where they interleave, ACROSS, neighbouring threads take neighbouring lines, and
   otherwise neighbouring points, so that they are neighbours in memory either way. */
template <typename Real, bool ACROSS> struct Block {
    const Tiles<Real> &tiles;
    Complex<Real> *tile;
    int lines;
    int64_t start; /* of the first line, or ACROSS of this thread's */

    __device__ Block(const Tiles<Real> &tiles, Complex<Real> *tile) : tiles(tiles), tile(tile) {
        const TiledPass &pass = tiles.pass;
        int64_t line = (int64_t)blockIdx.x << pass.fft.line_bits;
        lines = (int)min(pass.lines - line, (int64_t)1 << pass.fft.line_bits);
        line += ACROSS ? own_line() : 0;
        int64_t across = ACROSS ? line % pass.inner : 0;
        start = (line - across) * pass.axis.points + across;
    }

    __device__ int own_line() const {
        return threadIdx.x & ((1 << tiles.pass.fft.line_bits) - 1);
    }

    __device__ int64_t offset(int line, int point) const {
        return start +
               (ACROSS ? point * tiles.pass.inner : line * (int)tiles.pass.axis.points + point);
    }

    /* store(entry, line, load(entry, line)) for each entry of a table and each line. A thread makes
       BATCH loads before it stores, so that enough are in flight. */
    template <int BATCH, typename Entry, typename Load, typename Store>
    __device__ void copy(const Entry *table, Divisor entries, Load load, Store store) const {
        decltype(load(*table, 0)) values[BATCH];
        const int count = entries.value;
        if constexpr (ACROSS) {
            const int bits = tiles.pass.fft.line_bits, step = BLOCK_THREADS >> bits,
                      line = own_line();
            for (int first = threadIdx.x >> bits; first < count && line < lines;
                 first += BATCH * step) {
#pragma unroll
                for (int i = 0; i < BATCH; i++)
                    values[i] = load(table[min(first + i * step, count - 1)], line);
#pragma unroll
                for (int i = 0; i < BATCH; i++)
                    if (first + i * step < count)
                        store(Entry(table[first + i * step]), line, values[i]);
            }
        } else {
            for (int item = threadIdx.x; item < count * ((lines + BATCH - 1) / BATCH);
                 item += BLOCK_THREADS) {
                uint32_t batch = item;
                const Entry entry = table[entries.take(batch)];
                const int first = batch * BATCH;
#pragma unroll
                for (int i = 0; i < BATCH; i++)
                    values[i] = load(entry, min(first + i, lines - 1));
#pragma unroll
                for (int i = 0; i < BATCH; i++)
                    if (first + i < lines)
                        store(entry, first + i, values[i]);
            }
        }
    }

    template <bool BACKWARD> __device__ void place() const {
        Real *reals = (Real *)tile;
        copy<16>(
            tiles.placements, tiles.placement_count,
            [&](TilePlacement placed, int line) {
                return BACKWARD ? reals[placed.slot + 2 * line]
                                : tiles.from[offset(line, placed.point)];
            },
            [&](TilePlacement placed, int line, Real value) {
                if (BACKWARD)
                    tiles.to[offset(line, placed.point)] = placed.weighted(value);
                else
                    reals[placed.slot + 2 * line] = placed.weighted(value);
            });
    }

    struct Pair {
        Complex<Real> of[2]; /* at m and at h - m */
    };

    /* From Z to 2 V. With the negated conjugate of `split` it goes from V to Z. */
    static __device__ Pair unpack(Pair z, Complex<Real> split) {
        Complex<Real> image = z.of[1].conjugate();
        Complex<Real> even = z.of[0] + image, odd = ((z.of[0] - image) * split).over_i();
        return {{even + odd, (even - odd).conjugate()}};
    }

    __device__ void turn() const {
        copy<ACROSS ? 1 : 4>(
            tiles.turns, tiles.turn_count,
            [&](const TileTurn<Real> &turn, int line) {
                return Pair{{tile[turn.cell[0] + line], tile[turn.cell[1] + line]}};
            },
            [&](const TileTurn<Real> &turn, int line, Pair z) {
                Pair modes = unpack(z, turn.split);
#pragma unroll
                for (int side = 0; side < 2; side++) {
                    Complex<Real> turned = turn.t[side] * modes.of[side];
                    if (turn.index[side][0] >= 0)
                        tiles.to[offset(line, turn.index[side][0])] = turned.re;
                    if (turn.index[side][1] >= 0)
                        tiles.to[offset(line, turn.index[side][1])] = tiles.second_sign * turned.im;
                }
            });
    }

    __device__ void turn_back() const {
        copy<ACROSS ? 5 : 4>(
            tiles.turns, tiles.turn_count,
            [&](const TileTurn<Real> &turn, int line) {
                Pair given;
#pragma unroll
                for (int side = 0; side < 2; side++) {
                    const int16_t *index = turn.index[side];
                    given.of[side] = {tiles.from[offset(line, index[0])],
                                      index[1] < 0 ? 0 : tiles.from[offset(line, index[1])]};
                }
                return given;
            },
            [&](const TileTurn<Real> &turn, int line, Pair modes) {
#pragma unroll
                for (int side = 0; side < 2; side++) {
                    modes.of[side].im *= tiles.second_sign;
                    modes.of[side] = turn.t[side].conjugate() * modes.of[side];
                }
                Pair z = unpack(modes, {-turn.split.re, turn.split.im});
                tile[turn.cell[0] + line] = z.of[0];
                tile[turn.cell[1] + line] = z.of[1];
            });
    }
};

template <typename Real, bool ACROSS, bool BACKWARD>
__global__ void __launch_bounds__(BLOCK_THREADS, sizeof(Real) == 8 ? 3 : 4)
    tiles_kernel(const __grid_constant__ Tiles<Real> tiles) {
    extern __shared__ double2 tile_memory[];
    const Block<Real, ACROSS> block(tiles, (Complex<Real> *)tile_memory);
    if constexpr (BACKWARD)
        block.turn_back();
    else
        block.template place<false>();
    transform_tile(tiles.pass.fft, tiles.twiddles, block.tile);
    if constexpr (BACKWARD)
        block.template place<true>();
    else
        block.turn();
}

template <typename Real>
pencil_status run_as(Stream stream, const TiledPass &pass, const FftArrays &arrays) {
    const int length = (int)pass.axis.length, turns = length / 4 + 1;
    Tiles<Real> tiles = {};
    tiles.pass = pass;
    tiles.from = (const Real *)arrays.from;
    tiles.to = (Real *)arrays.to;
    tiles.scale = arrays.scale;
    tiles.second_sign = cosine_turn(&pass.axis, 1).weight[1] < 0 ? 1 : -1;
    tiles.turns = (TileTurn<Real> *)arrays.work;
    tiles.twiddles = (Complex<Real> *)(tiles.turns + turns);
    tiles.placements = (TilePlacement *)(tiles.twiddles + length / 2);
    tiles.placement_count = Divisor::of(length);
    tiles.turn_count = Divisor::of(turns);
    TRY(launch(tables_kernel<Real>, "tables_kernel", stream, {ceil_div(length, BLOCK_THREADS)},
               tiles));
    void (*const kernels[2][2])(Tiles<Real>) = {
        {tiles_kernel<Real, false, false>, tiles_kernel<Real, false, true>},
        {tiles_kernel<Real, true, false>, tiles_kernel<Real, true, true>}};
    const auto kernel = kernels[pass.inner > 1][pass.axis.is_backward];
    CUDA_TRY(cudaFuncSetAttribute, (const void *)kernel,
             cudaFuncAttributeMaxDynamicSharedMemorySize, pass.most_shared_bytes);
    return launch(kernel, "tiles_kernel", stream, {ceil_div(pass.lines, 1 << pass.fft.line_bits)},
                  tiles, tile_cells(pass.fft) * sizeof(Complex<Real>));
}

} // namespace

pencil_status plan_tiled_pass(const FftShape &shape, int dim, TiledPass *pass, bool *fits) {
    *pass = {};
    pass->axis = cosine_axis(&shape, dim);
    const int64_t length = pass->axis.length, real_bytes = shape.is_double ? 8 : 4;
    const int64_t line_bytes = length * real_bytes;
    const int64_t most_lines = max64(min64(WANTED_TILE_BYTES / line_bytes, BLOCK_THREADS),
                                     min64(MOST_TILE_BYTES / line_bytes, WANTED_LINES));
    *fits =
        length % 2 == 0 && most_lines >= FEWEST_LINES && plan_tile_fft((int)length / 2, &pass->fft);
    if (!*fits)
        return PENCIL_OK;
    pass->lines = volume(shape.count) * shape.lanes / pass->axis.points;
    pass->inner = shape.lanes * (dim > 0 ? shape.count[0] : 1) * (dim > 1 ? shape.count[1] : 1);
    pass->fft = tile_with_lines(pass->fft, __builtin_ctzll(floor_power_of_two(most_lines)));
    pass->work_bytes = (length / 4 + 1) * sizeof(TileTurn<double>) +
                       length / 2 * sizeof(Complex<double>) + length * sizeof(TilePlacement);
    int device, allowed;
    CUDA_TRY(cudaGetDevice, &device);
    CUDA_TRY(cudaDeviceGetAttribute, &allowed, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
    pass->most_shared_bytes = (int)min64(allowed, MOST_SHARED_BYTES);
    *fits = tile_cells(pass->fft) * 2 * real_bytes <= pass->most_shared_bytes;
    return PENCIL_OK;
}

pencil_status run_tiled_pass(Stream stream, const TiledPass &pass, bool is_double,
                             const FftArrays &arrays) {
    return is_double ? run_as<double>(stream, pass, arrays) : run_as<float>(stream, pass, arrays);
}
