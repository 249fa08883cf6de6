/* All that is done to a tile. Each file in builds/ compiles it for one Real and one WIDTH. */
#ifndef PENCIL_HOST_PASSES_PHASES_H
#define PENCIL_HOST_PASSES_PHASES_H

#include "fftw.h"
#include "geometry/basis_kinds.h"
#include "moves.h"
#include "stages.h"

static void combine(const LineProgram *program, const Phase *phase, Vector *slots) {
    typedef COMBINATION(Real) Combination;
    const Combination *entries = program_table(program, phase->table);
    for (int i = 0; i < phase->count; i++) {
        const Combination entry = entries[i];
        Vector sum = entry.weight[0] == 0 ? (Vector){0} : slots[entry.from[0]] * entry.weight[0];
        slots[entry.to] = entry.weight[1] == 0 ? sum : sum + slots[entry.from[1]] * entry.weight[1];
    }
}

static LineEntry line_entry(const HostTile *tile, TileLine line) {
    const LineProgram *program = &tile->work->program;
    const int64_t *start = tile->run->from->box.start, *planned = tile->work->box.start;
    const LineEntry *inner = program_table(program, program->shape.inner_entries),
                    *outer = program_table(program, program->shape.outer_entries);
    LineEntry a = inner[start[program->inner] - planned[program->inner] + line.inner],
              b = outer[start[program->outer] - planned[program->outer] + line.outer];
    return (LineEntry){a.square + b.square, a.weight * b.weight, a.count * b.count,
                       a.spectrum + b.spectrum};
}

ALWAYS_INLINE void divide(const HostTile *tile, const Phase *phase, int bundle, int lanes) {
    const LineProgram *program = &tile->work->program;
    const BundlePort modes = bundle_port(tile, &program->shape.modes, bundle);
    const double *squares = program_table(program, phase->table), factor = tile->work->factor;
    const int64_t *start = tile->run->from->box.start;
    double own[WIDTH];
    for (int i = 0; i < WIDTH; i++) {
        const TileLine line = tile->lines[bundle * WIDTH + i];
        own[i] = line_entry(tile, line).square + tile->run->shift;
        bool is_first = line.inner + line.outer + start[0] + start[1] + start[2] == 0 &&
                        i < own_lanes(tile, bundle);
        for (int lane = 0; tile->run->totals && is_first && lane < lanes; lane++)
            tile->run->totals[line.lane + lane] =
                ((Real *)point_slots(modes, 0, lanes))[lane * WIDTH + i];
    }
    for (int mode = 0; mode < phase->count; mode++) {
        Real *slots = (Real *)point_slots(modes, mode, lanes);
        const double square = squares[mode];
#pragma omp simd
        for (int i = 0; i < WIDTH; i++) {
            const double sum = own[i] + square, weight = sum == 0 ? 0 : factor / sum;
            for (int lane = 0; lane < lanes; lane++)
                slots[lane * WIDTH + i] = (Real)(weight * slots[lane * WIDTH + i]);
        }
    }
}

ALWAYS_INLINE double power(const Real *slot, int lanes) {
    const double re = slot[0], im = lanes == 2 ? slot[WIDTH] : 0;
    return re * re + im * im;
}

ALWAYS_INLINE void bin(const HostTile *tile, const Phase *phase, int bundle, int lanes) {
    const TileWork *work = tile->work;
    const BinnedMode *modes = program_table(&work->program, phase->table);
    const Vector *slots = bundle_slots(tile, bundle);
    double *energies[WIDTH], *counts = tile->run->totals + work->spectra * work->shells;
    double squares[WIDTH], weights[WIDTH], line_counts[WIDTH];
    for (int i = 0; i < WIDTH; i++) {
        const LineEntry entry = line_entry(tile, tile->lines[bundle * WIDTH + i]);
        energies[i] = tile->run->totals + entry.spectrum * work->shells;
        squares[i] = entry.square;
        weights[i] = work->factor * entry.weight;
        line_counts[i] = (double)entry.count;
    }
    /* The shells were counted from the same squares, but perhaps added in another order. */
    const double last = (double)(work->shells - 1);
    const int own = own_lanes(tile, bundle);
    modes += bundle & work->program.shape.is_paired ? phase->count : 0;
    for (const BinnedMode *mode = modes; mode < modes + phase->count; mode++) {
        const Real *first = (const Real *)&slots[mode->slot],
                   *image = mode->image < 0 ? first : (const Real *)&slots[mode->image];
        const double weight = mode->image < 0 ? mode->weight / 2 : mode->weight;
        double added[WIDTH], count = mode->count;
        int shells[WIDTH];
#pragma omp simd
        for (int i = 0; i < WIDTH; i++) {
            const double shell = shell_of(mode->square + squares[i]);
            shells[i] = (int)(shell < last ? shell : last);
            added[i] = weights[i] * weight * (power(first + i, lanes) + power(image + i, lanes));
        }
        for (int i = 0; i < own; i++) {
            energies[i][shells[i]] += added[i];
            counts[shells[i]] += line_counts[i] * count;
        }
    }
}

/* On a bundle and its twin. */
static void run_phase(const HostTile *tile, int index, int bundle) {
    const LineProgram *program = &tile->work->program;
    const Phase *phase = &program->phases[index];
    Cell *cells = (Cell *)bundle_slots(tile, bundle);
    const bool is_complex = program->shape.modes.lanes == 2;
    if (phase->kind == PHASE_COMBINE)
        combine(program, phase, (Vector *)cells);
    else if (WIDTH == 1 && phase->kind == PHASE_MULTIPLY)
        multiply(cells + phase->start, program_table(program, phase->table), phase->count);
    else if (WIDTH == 1 && phase->kind == PHASE_LIBRARY)
        run_fftw(&program->shape, phase, tile->work->ffts[index], cells);
    else if (WIDTH > 1 && phase->kind == PHASE_STAGE)
        stage(program, phase, cells + phase->start);
    else if (WIDTH > 1 && phase->kind == PHASE_TWIST && phase->is_backward)
        twist(program, *phase, cells, true);
    else if (WIDTH > 1 && phase->kind == PHASE_TWIST)
        twist(program, *phase, cells, false);
    else
        for (int each = bundle; each <= bundle + program->shape.is_paired; each++)
            if (phase->kind == PHASE_DIVIDE && is_complex)
                divide(tile, phase, each, 2);
            else if (phase->kind == PHASE_DIVIDE)
                divide(tile, phase, each, 1);
            else if (is_complex)
                bin(tile, phase, each, 2);
            else
                bin(tile, phase, each, 1);
}

static void run_tile(const HostTile *tile) {
    const LineProgram *program = &tile->work->program;
    load_tile(tile);
    for (int bundle = 0; bundle < tile->bundles; bundle += 1 + program->shape.is_paired)
        for (int i = 0; i < program->phase_count; i++)
            run_phase(tile, i, bundle);
    if (program->shape.to.count > 0)
        store_tile(tile);
}

#endif
