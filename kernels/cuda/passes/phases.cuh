/* The phases of a line pass on a GPU. nvcc compiles them into kernels that take any program. For
   large fields NVRTC compiles them again with one program's numbers as constants, which takes out
   nearly all of the index arithmetic, and joins phases that can hand over in registers. */
#ifndef PENCIL_CUDA_PASSES_PHASES_CUH
#define PENCIL_CUDA_PASSES_PHASES_CUH

#include "cuda/passes/shells.cuh"
#include "cuda/passes/tile.cuh"

template <typename Real, bool SHARED>
TILE_FUNCTION void combine(const Tile<Real, SHARED> &tile, const Phase &phase) {
    typedef COMBINATION(Real) Combination;
    const Share at = tile.cell_share();
    Real *slots = (Real *)tile.line_cells(at.line);
#pragma unroll 2
    for (int i = at.first; i < phase.count; i += at.step) {
        const Combination entry = tile.template table<Combination>(phase.table)[i];
        Real sum = entry.weight[0] == 0 ? 0 : entry.weight[0] * slots[entry.from[0]];
        if (entry.weight[1] != 0)
            sum += entry.weight[1] * slots[entry.from[1]];
        slots[entry.to] = sum;
    }
}

template <typename Real, bool SHARED>
TILE_FUNCTION void multiply(const Tile<Real, SHARED> &tile, const Phase &phase) {
    const Share at = tile.cell_share();
    Cell<Real> *line = tile.line_cells(at.line) + phase.start;
#pragma unroll 4
    for (int i = at.first; i < phase.count; i += at.step)
        line[i] = line[i] * tile.template table<Cell<Real>>(phase.table)[i];
}

template <bool STORES = false, typename Real>
TILE_FUNCTION void twist(const Tile<Real, true> &tile, const Phase &phase) {
    const Results<Tile<Real, true>, STORES> results(tile);
    const Cell<Real> *line = tile.line_cells(results.at.line),
                     *roots = tile.template table<Cell<Real>>(phase.roots),
                     *turns = tile.template table<Cell<Real>>(phase.turns);
#pragma unroll 2
    for (int i = results.at.first; i < phase.count; i += results.at.step) {
        const uint64_t cells = tile.template table<uint64_t>(phase.table)[i]; /* a Twist */
        Cell<Real> a = line[cells & 0xffff], b = line[cells >> 16 & 0xffff];
        if (phase.is_backward && phase.turns) {
            a = a * turns[i];
            b = b * turns[phase.count + i];
        }
        if (phase.is_backward && i == 0)
            a.im = b.im = 0;
        Cell<Real> sum = a + conjugate(b), other = a - conjugate(b);
        if (!phase.is_real) {
            other = other * roots[i];
        } else if (phase.is_backward) {
            sum = a;
            other = {-b.im, b.re};
        }
        const bool parts_twins = phase.is_real && !phase.is_backward;
        a = parts_twins ? sum : sum + other;
        b = parts_twins ? Cell<Real>{other.im, -other.re} : conjugate(sum - other);
        if (!phase.is_backward) {
            a = phase.turns ? a * turns[i] : Cell<Real>{a.re / 2, a.im / 2};
            b = phase.turns ? b * turns[phase.count + i] : Cell<Real>{b.re / 2, b.im / 2};
        }
        results.put((int)(cells >> 48), b);
        results.put((int)(cells >> 32 & 0xffff), a);
    }
}

template <int RADIX, typename Real>
TILE_FUNCTION void twiddle(const Cell<Real> *table, int span, Cell<Real> (&values)[RADIX]) {
    Cell<Real> factors[RADIX];
    UNROLLED for (int i = 1; i < RADIX; i++) {
        const int low = i % TWIDDLE_BASE, high = i / TWIDDLE_BASE;
        factors[i] = high == 0  ? table[(low - 1) * span]
                     : low == 0 ? table[(TWIDDLE_BASE - 2 + high) * span]
                                : factors[low] * factors[i - low];
        values[i] = values[i] * factors[i];
    }
}

/* Swapping the two parts before and after turns a forward transform into a backward one. */
template <typename Real> TILE_FUNCTION Cell<Real> swapped(Cell<Real> cell, bool swaps = true) {
    return swaps ? Cell<Real>{cell.im, cell.re} : cell;
}

struct Butterfly {
    int first, offset;
};

TILE_FUNCTION Butterfly butterfly_at(const Phase &phase, unsigned index) {
    const unsigned rest = index / phase.blocks, group = rest / phase.span,
                   offset = rest - group * phase.span;
    return {(int)(phase.start + (index - rest * phase.blocks) * phase.block_step +
                  group * phase.span * phase.radix + offset),
            (int)offset};
}

template <int RADIX, typename Real>
TILE_FUNCTION void weigh(const Cell<Real> *factors, int step, Cell<Real> (&values)[RADIX]) {
    UNROLLED for (int k = 0; k < RADIX; k++) {
        const Cell<Real> factor = factors[k * step];
        values[k] = factor.re == 0 && factor.im == 0 ? factor : values[k] * factor;
    }
}

template <int RADIX, bool STORES = false, typename Real>
TILE_FUNCTION void stage(const Tile<Real, true> &tile, const Phase &phase) {
    const Results<Tile<Real, true>, STORES> results(tile);
    const Cell<Real> *line = tile.line_cells(results.at.line),
                     *factors = tile.template table<Cell<Real>>(phase.table);
#pragma unroll 1
    for (int i = results.at.first; i < phase.count; i += results.at.step) {
        const Butterfly at = butterfly_at(phase, i);
        Cell<Real> values[RADIX];
        UNROLLED for (int k = 0; k < RADIX; k++) values[k] = line[at.first + k * phase.step];
        if (phase.before)
            weigh(tile.template table<Cell<Real>>(phase.before) + (at.first - phase.start),
                  phase.step, values);
        UNROLLED for (int k = 0; k < RADIX; k++) values[k] = swapped(values[k], phase.is_backward);
        if (phase.span > 1 && phase.is_backward)
            twiddle(factors + at.offset, phase.span, values);
        butterfly(values);
        if (phase.span > 1 && !phase.is_backward)
            twiddle(factors + at.offset, phase.span, values);
        UNROLLED for (int k = 0; k < RADIX; k++) values[k] = swapped(values[k], phase.is_backward);
        if (phase.after)
            weigh(tile.template table<Cell<Real>>(phase.after) + (at.first - phase.start),
                  phase.step, values);
        UNROLLED for (int k = 0; k < RADIX; k++) results.put(at.first + k * phase.step, values[k]);
    }
}

template <typename Real>
static __device__ __noinline__ Cell<Real> divided_in_double(Cell<Real> mode, double factor,
                                                            double sum) {
    const double weight = sum == 0 ? 0 : factor / sum;
    return {(Real)(mode.re * weight), (Real)(mode.im * weight)};
}

/* A true division is dear. Sums of a usual size need only the hardware's estimate of a reciprocal,
   and for doubles one step of third order. */
template <typename Real>
TILE_FUNCTION Cell<Real> divided(Cell<Real> mode, double factor, double sum) {
    const float narrow = (float)sum;
    if (!(fabsf(narrow) > 1e-20f && fabsf(narrow) < 1e20f))
        return divided_in_double(mode, factor, sum);
    Real weight = __fdividef(1, narrow);
    if (sizeof(Real) == 8) {
        const double error = fma(-sum, (double)weight, 1.0);
        weight = (Real)fma(fma(error, error, error), (double)weight, (double)weight);
    }
    weight *= (Real)factor;
    return {mode.re * weight, mode.im * weight};
}

/* The first mode of the first line is the mode 0, 0, 0, if the task has totals. */
template <typename Real, bool SHARED>
TILE_FUNCTION void note_first_mode(const Tile<Real, SHARED> &tile, int line, int mode,
                                   Cell<Real> value) {
    const uint32_t index = tile.number * tile.shape.lines + line;
    if (mode > 0 || blockIdx.y > 0 || index > (uint32_t)tile.shape.lane_bits || !tile.task.totals)
        return;
    tile.task.totals[index] = value.re;
    if (tile.shape.modes.lanes == 2)
        tile.task.totals[1] = value.im;
}

template <typename Real, bool SHARED>
TILE_FUNCTION void divide(const Tile<Real, SHARED> &tile, const Phase &phase) {
    const TileShape &shape = tile.shape;
    const Share at = tile.share(shape.lines, !SHARED);
    const double square = tile.line_entry(at.line).square + tile.task.shift;
    Real *slots = (Real *)tile.line_cells(at.line >> shape.is_paired);
#pragma unroll 2
    for (int i = at.first; i < phase.count; i += at.step) {
        Real *slot = slots + tile.slot_of(shape.modes, at.line & shape.is_paired, i);
        Cell<Real> mode = shape.modes.lanes == 2 ? *(Cell<Real> *)slot : Cell<Real>{*slot, 0};
        note_first_mode(tile, at.line, i, mode);
        mode =
            divided(mode, tile.task.factor, square + tile.template table<double>(phase.table)[i]);
        if (shape.modes.lanes == 2)
            *(Cell<Real> *)slot = mode;
        else
            *slot = mode.re;
    }
}

/* The last of at most three forward stages, the division by the table `squares`, and that stage
   backward. The butterfly i then has the modes i, i + count and so on. */
template <int RADIX, typename Real>
TILE_FUNCTION void divide_in_stage(const Tile<Real, true> &tile, TablePlace squares,
                                   const Phase &phase) {
    const Share at = tile.cell_share();
    const double square = tile.line_entry(at.line).square + tile.task.shift;
#pragma unroll 1
    for (int i = at.first; i < phase.count; i += at.step) {
        Cell<Real> *cells = tile.line_cells(at.line) + butterfly_at(phase, i).first, values[RADIX];
        UNROLLED for (int k = 0; k < RADIX; k++) values[k] = cells[k * phase.step];
        butterfly(values);
        note_first_mode(tile, at.line, i, values[0]);
        UNROLLED for (int k = 0; k < RADIX; k++) values[k] =
            swapped(divided(values[k], tile.task.factor,
                            square + tile.template table<double>(squares)[i + k * phase.count]));
        butterfly(values);
        UNROLLED for (int k = 0; k < RADIX; k++) cells[k * phase.step] = swapped(values[k]);
    }
}

#endif
