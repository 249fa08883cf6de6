/* PHASE_BIN. A warp takes 32 modes of a line at a time. Threads that share a shell are then
   neighbours. They add up their energies, and the first of them adds the sum to totals that no
   other warp adds to meanwhile. So the order of all additions is fixed, and atomics serve only
   because nobody waits for them. */
#ifndef PENCIL_CUDA_PASSES_SHELLS_CUH
#define PENCIL_CUDA_PASSES_SHELLS_CUH

#include "cuda/passes/tile.cuh"
#include "geometry/basis_kinds.h"

constexpr unsigned ALL_LANES = 0xffffffff;

/* Single precision is enough, except near the edge of a shell. */
TILE_FUNCTION int quick_shell_of(double square) {
    const float narrow = (float)square + 1e-30f, length = narrow * rsqrtf(narrow),
                shell = rintf(length);
    return fabsf(length - shell) + 1e-6f * length < 0.5f ? (int)shell : (int)shell_of(square);
}

/* The shells were counted from the same squares, but perhaps added in another order. */
TILE_FUNCTION int shell_in(const TileTask &task, const LineEntry &line, const BinnedMode &mode) {
    return min(quick_shell_of(mode.square + line.square), (int)task.shells - 1);
}

/* Warps that share a line take whole shells each. The part `part` of `parts` begins here. */
TILE_FUNCTION int first_of_part(const TileTask &task, const LineEntry &line,
                                const BinnedMode *modes, int count, int part, int parts) {
    int first = part == parts ? count : count / parts * part;
    if (first == 0 || first == count)
        return first;
    for (const int shell = shell_in(task, line, modes[first - 1]);; first += 32) {
        const int mode = first + threadIdx.x % 32;
        const unsigned are_later =
            __ballot_sync(ALL_LANES, mode >= count || shell_in(task, line, modes[mode]) != shell);
        if (are_later)
            return first + __ffs(are_later) - 1;
    }
}

template <typename Real, bool SHARED>
TILE_FUNCTION double power(const Tile<Real, SHARED> &tile, int line, const BinnedMode &mode) {
    const Real *slots = (const Real *)tile.line_cells(line >> tile.shape.is_paired);
    double sum = 0;
    UNROLLED for (int i = 0; i < 2; i++) {
        const int slot = i == 0 ? mode.slot : mode.image;
        if (i == 1 && slot < 0)
            break;
        const bool is_complex = tile.shape.modes.lanes == 2;
        const Cell<Real> cell =
            is_complex ? *(const Cell<Real> *)(slots + slot) : Cell<Real>{slots[slot], 0};
        sum = fma((double)cell.re, (double)cell.re, sum);
        sum = is_complex ? fma((double)cell.im, (double)cell.im, sum) : sum;
    }
    return sum;
}

/* `is_live` is false past the last mode. */
TILE_FUNCTION void add_to_shells(const TileTask &task, double *totals, const LineEntry &line,
                                 const BinnedMode &mode, double energy, bool is_live) {
    const int lane = threadIdx.x % 32;
    const int shell = is_live ? shell_in(task, line, mode) : -1;
    const bool is_first = __shfl_up_sync(ALL_LANES, shell, 1) != shell || lane == 0;
    const unsigned later = __ballot_sync(ALL_LANES, is_first) >> lane >> 1;
    const int rest = later ? __ffs(later) : 32 - lane; /* of this shell, from here on */
    energy *= task.factor * mode.weight;
    for (int step = 1; __any_sync(ALL_LANES, is_live && step < rest); step *= 2) {
        const double further = __shfl_down_sync(ALL_LANES, energy, step);
        if (step < rest)
            energy += further;
    }
    const int count = __shfl_sync(ALL_LANES, mode.up_to, lane + rest - 1) - mode.up_to + mode.count;
    if (is_first && is_live)
        atomicAdd(totals + line.spectrum * task.shells + shell, energy);
    if (is_first && is_live && line.count > 0)
        atomicAdd(totals + task.spectra * task.shells + shell, (double)line.count * count);
    __syncwarp();
}

/* Lines that share their shells are summed first, and the warps share out the modes. Otherwise a
   team of warps takes a line at a time, and has a copy of the totals. */
template <typename Real, bool SHARED>
TILE_FUNCTION void bin(const Tile<Real, SHARED> &tile, const Phase &phase) {
    const TileTask &task = tile.task;
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, warps = tile.block.threads / 32;
    const int teams = tile.block.shares_shells ? warps : min(tile.shape.lines, warps);
    const uint32_t across = task.is_kept[1] ? 0 : blockIdx.x / task.blocks[0];
    const int64_t copy = task.is_kept[0] ? across
                                         : (across * task.blocks[0] + blockIdx.x % task.blocks[0]) *
                                                   task.warp_copies +
                                               warp % teams;
    double *totals = task.totals + copy * task.copy_size;
    const BinnedMode *modes = tile.template table<BinnedMode>(phase.table);
#pragma unroll 1
    for (int first = 32 * warp; tile.block.shares_shells && first < phase.count;
         first += 32 * warps) {
        const int index = min(first + lane, phase.count - 1);
        LineEntry all = tile.line_entry(0);
        double energy = 0;
        all.count = 0;
#pragma unroll 4
        for (int line = 0; line < tile.shape.lines; line++) {
            const LineEntry own = tile.line_entry(line);
            all.count += own.count;
            if (own.weight != 0)
                energy = fma(
                    own.weight,
                    power(tile, line, modes[(line & tile.shape.is_paired) * phase.count + index]),
                    energy);
        }
        add_to_shells(task, totals, all, modes[index], energy, first + lane < phase.count);
    }
    const int slices = SHARED ? 1 : gridDim.y, parts = warps / teams * slices,
              part = parts == 1 ? 0 : warp / teams * slices + (SHARED ? 0 : blockIdx.y);
#pragma unroll 1
    for (int line = warp % teams; !tile.block.shares_shells && line < tile.shape.lines;
         line += teams) {
        const LineEntry own = tile.line_entry(line);
        const BinnedMode *own_modes = modes + (line & tile.shape.is_paired) * phase.count;
        const int end = first_of_part(task, own, own_modes, phase.count, part + 1, parts);
#pragma unroll 1
        for (int first = first_of_part(task, own, own_modes, phase.count, part, parts);
             own.weight != 0 && first < end; first += 32) {
            const BinnedMode mode = own_modes[min(first + lane, end - 1)];
            add_to_shells(task, totals, own, mode, own.weight * power(tile, line, mode),
                          first + lane < end);
        }
    }
}

#endif
