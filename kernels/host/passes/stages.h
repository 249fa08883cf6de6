/* The stages of an FFT on one bundle. Their loops unroll for each radix, so that a butterfly is
   worked in registers. */
#ifndef PENCIL_HOST_PASSES_STAGES_H
#define PENCIL_HOST_PASSES_STAGES_H

#include "cells.h"

/* A factor of 0 clears even a NaN. */
static void multiply(Cell *cells, const CellFactor *factors, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        cells[i] =
            factors[i].re == 0 && factors[i].im == 0 ? (Cell){0} : times(cells[i], factors[i]);
}

/* The k-th root of n is roots[k * root_step]. */
ALWAYS_INLINE void odd_butterfly(int n, Cell *cells, const CellFactor *roots, int64_t root_step) {
    Cell sums[LARGEST_RADIX / 2 + 1], differences[LARGEST_RADIX / 2 + 1], first = cells[0];
    FULLY_UNROLLED for (int i = 1; i <= n / 2; i++) {
        sums[i] = plus(cells[i], cells[n - i]);
        differences[i] = minus(cells[i], cells[n - i]);
        cells[0] = plus(cells[0], sums[i]);
    }
    FULLY_UNROLLED for (int k = 1; k <= n / 2; k++) {
        Cell even = first, odd;
        FULLY_UNROLLED for (int i = 1; i <= n / 2; i++) {
            const int power = i * k % n; /* half of the roots serve, so they fit in registers */
            const CellFactor root = roots[(power > n / 2 ? n - power : power) * root_step];
            const Real sine = power > n / 2 ? -root.im : root.im;
            const Cell part = {differences[i].im * sine, differences[i].re * sine};
            even = plus(even, (Cell){sums[i].re * root.re, sums[i].im * root.re});
            odd = i == 1 ? part : plus(odd, part);
        }
        cells[k] = (Cell){even.re - odd.re, even.im + odd.im};
        cells[n - k] = (Cell){even.re + odd.re, even.im - odd.im};
    }
}

ALWAYS_INLINE void short_butterfly(int n, Cell *cells, const CellFactor *roots, int64_t root_step) {
    if (n == 2) {
        const Cell sum = plus(cells[0], cells[1]);
        cells[1] = minus(cells[0], cells[1]);
        cells[0] = sum;
    } else if (n == 4) {
        const Cell even = plus(cells[0], cells[2]), odd = plus(cells[1], cells[3]),
                   across = minus(cells[0], cells[2]), turned = over_i(minus(cells[1], cells[3]));
        cells[0] = plus(even, odd);
        cells[1] = plus(across, turned);
        cells[2] = minus(even, odd);
        cells[3] = minus(across, turned);
    } else {
        odd_butterfly(n, cells, roots, root_step);
    }
}

/* It is `wide` transforms of `tall` points, and then `tall` of `wide`. Factors without a common
   divisor need no twiddles between those (Good, 1958). */
ALWAYS_INLINE void butterfly(int tall, int wide, Cell *cells, const CellFactor *roots) {
    const int n = tall * wide;
    const bool twiddles = wide > 1 && tall % wide == 0;
    Cell rows[LARGEST_RADIX], column[LARGEST_RADIX];
    FULLY_UNROLLED for (int b = 0; b < wide; b++) {
        FULLY_UNROLLED for (int a = 0; a < tall; a++) {
            column[a] = cells[(a * wide + b * (twiddles ? 1 : tall)) % n];
        }
        short_butterfly(tall, column, roots, wide);
        FULLY_UNROLLED for (int a = 0; a < tall; a++) {
            const int power = twiddles ? a * b : 0;
            rows[a * wide + b] = power == 0       ? column[a]
                                 : 4 * power == n ? over_i(column[a])
                                                  : times(column[a], roots[power]);
        }
    }
    FULLY_UNROLLED for (int first = 0; first < n; first += wide) {
        short_butterfly(wide, &rows[first], roots, tall);
    }
    FULLY_UNROLLED for (int k = 0; k < n; k++) {
        cells[k] = rows[k % tall * wide + (twiddles ? k / tall : k % wide)];
    }
}

ALWAYS_INLINE void twiddle(int radix, Cell *values, const CellFactor *factors) {
    FULLY_UNROLLED for (int k = 1; k < radix; k++) {
        values[k] = times(values[k], factors[k - 1]);
    }
}

/* Swapping the two parts before and after turns a forward transform into a backward one. */
ALWAYS_INLINE void run_butterflies(int tall, int wide, const Phase *phase, Cell *cells,
                                   const CellFactor *roots) {
    const int radix = tall * wide, is_backward = phase->is_backward;
    const int64_t span = phase->span, step = 2 * (int64_t)phase->step, blocks = phase->blocks,
                  block_step = phase->block_step, groups = phase->count / (blocks * span);
    for (int64_t block = 0; block < blocks; block++)
        for (int64_t group = 0; group < groups; group++)
            for (int64_t offset = 0; offset < span; offset++) {
                Vector *first = &cells[block * block_step + group * span * radix + offset].re,
                       *re = first + is_backward, *im = first + !is_backward;
                const CellFactor *factors = roots + radix + offset * (radix - 1);
                Cell values[LARGEST_RADIX];
                FULLY_UNROLLED for (int k = 0; k < radix; k++) {
                    values[k] = (Cell){re[k * step], im[k * step]};
                }
                if (offset > 0 && is_backward)
                    twiddle(radix, values, factors);
                butterfly(tall, wide, values, roots);
                if (offset > 0 && !is_backward)
                    twiddle(radix, values, factors);
                FULLY_UNROLLED for (int k = 0; k < radix; k++) {
                    re[k * step] = values[k].re;
                    im[k * step] = values[k].im;
                }
            }
}

/* By a stage's `before` or `after`. Only the first stage has a single block. */
static void weigh(const LineProgram *program, const Phase *phase, TablePlace table, Cell *cells) {
    if (table)
        multiply(cells, program_table(program, table),
                 (int64_t)phase->block_step * (phase->blocks > 1 ? phase->blocks : phase->radix));
}

static void stage(const LineProgram *program, const Phase *phase, Cell *cells) {
    weigh(program, phase, phase->before, cells);
#define RUN_BUTTERFLIES(tall, wide)                                                                \
    if (phase->radix == (tall) * (wide))                                                           \
        run_butterflies(tall, wide, phase, cells, program_table(program, phase->roots));
    FOR_EACH_RADIX(RUN_BUTTERFLIES)
    weigh(program, phase, phase->after, cells);
}

ALWAYS_INLINE void twist(const LineProgram *program, Phase phase, Cell *cells, bool is_backward) {
    const Twist *twists = program_table(program, phase.table);
    const CellFactor *roots = program_table(program, phase.roots),
                     *turns = program_table(program, phase.turns);
    for (int i = 0; i < phase.count; i++) {
        const Twist at = twists[i];
        Cell a = cells[at.from[0]], b = cells[at.from[1]];
        if (is_backward && phase.turns) {
            a = times(a, turns[i]);
            b = times(b, turns[phase.count + i]);
        }
        if (is_backward && i == 0)
            a.im = b.im = (Vector){0};
        const Cell sum = plus(a, conjugate(b)), difference = minus(a, conjugate(b));
        if (!phase.is_real) {
            a = plus(sum, times(difference, roots[i]));
            b = conjugate(minus(sum, times(difference, roots[i])));
        } else if (is_backward) {
            const Cell turned = over_i(b);
            b = conjugate(plus(a, turned));
            a = minus(a, turned);
        } else {
            a = sum;
            b = over_i(difference);
        }
        if (!is_backward) {
            a = phase.turns ? times(a, turns[i]) : (Cell){a.re / 2, a.im / 2};
            b = phase.turns ? times(b, turns[phase.count + i]) : (Cell){b.re / 2, b.im / 2};
        }
        cells[at.to[1]] = b;
        cells[at.to[0]] = a;
    }
}

#endif
