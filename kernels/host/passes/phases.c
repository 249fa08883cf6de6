/* The phases of a tile. They are compiled once for each precision. */
#include "tile.h"

#include "arithmetic/inline.h"
#include "geometry/basis_kinds.h"

#include <stddef.h>

ALWAYS_INLINE double get(const void *reals, bool is_double, int64_t i) {
    return is_double ? ((const double *)reals)[i] : ((const float *)reals)[i];
}

ALWAYS_INLINE void put(void *reals, bool is_double, int64_t i, double value) {
    if (is_double)
        ((double *)reals)[i] = value;
    else
        ((float *)reals)[i] = (float)value;
}

/* Where a slot lies if cells are `spread` apart. */
ALWAYS_INLINE int64_t spread_slot(int64_t slot, int64_t spread) {
    return (slot & ~1) * spread + (slot & 1);
}

ALWAYS_INLINE void combine(const HostTile *tile, const Phase *phase, bool is_double) {
    typedef COMBINATION(double) Wide;
    typedef COMBINATION(float) Narrow;
    const char *table = program_table(tile->work->program, phase->table);
    const int64_t spread = tile->work->cell_step, step = 2 * tile->work->line_step,
                  end = tile->count * step;
    char *slots = tile->run->work;
    for (int i = 0; i < phase->count; i++, table += is_double ? sizeof(Wide) : sizeof(Narrow)) {
        const Narrow *entry = (const Narrow *)table; /* the two differ only from the weights on */
        const double first = get(entry->weight, is_double, 0),
                     second = get(entry->weight, is_double, 1);
        const int64_t to = spread_slot(entry->to, spread), a = spread_slot(entry->from[0], spread),
                      b = spread_slot(entry->from[1], spread);
        for (int64_t line = 0; line < end; line += step) {
            double sum = first == 0 ? 0 : first * get(slots, is_double, line + a);
            put(slots, is_double, line + to,
                second == 0 ? sum : sum + second * get(slots, is_double, line + b));
        }
    }
}

#define MULTIPLY(Real, cells, factors, count)                                                      \
    for (int64_t i = 0; i < 2 * (int64_t)(count); i += 2) {                                        \
        Real re = (cells)[i], im = (cells)[i + 1];                                                 \
        (cells)[i] = re * (factors)[i] - im * (factors)[i + 1];                                    \
        (cells)[i + 1] = re * (factors)[i + 1] + im * (factors)[i];                                \
    }

static void multiply_doubles(double *restrict cells, const double *restrict factors, int count) {
    MULTIPLY(double, cells, factors, count)
}

static void multiply_floats(float *restrict cells, const float *restrict factors, int count) {
    MULTIPLY(float, cells, factors, count)
}

static LineEntry line_entry(const HostTile *tile, TileLine line) {
    const LineProgram *program = tile->work->program;
    const int64_t *start = tile->run->from->box.start, *planned = tile->work->box.start;
    const LineEntry *inner = program_table(program, program->shape.inner_entries),
                    *outer = program_table(program, program->shape.outer_entries);
    LineEntry a = inner[start[program->inner] - planned[program->inner] + line.inner],
              b = outer[start[program->outer] - planned[program->outer] + line.outer];
    return (LineEntry){a.square + b.square, a.weight * b.weight, a.count * b.count,
                       a.spectrum + b.spectrum};
}

ALWAYS_INLINE void divide(const HostTile *tile, const Phase *phase, TileLine at, char *line,
                          bool is_double, int lanes) {
    const LineProgram *program = tile->work->program;
    const Port modes = program->shape.modes;
    const int *slots = modes.slots ? program_table(program, modes.slots) : NULL;
    const double *squares = program_table(program, phase->table);
    const double square = line_entry(tile, at).square + tile->run->shift,
                 factor = tile->work->factor;
    const int64_t *start = tile->run->from->box.start,
                  spread = lanes == 2 ? tile->work->cell_step : 1;
    bool is_first = at.inner + at.outer + start[0] + start[1] + start[2] == 0;
    for (int lane = 0; tile->run->totals && is_first && lane < lanes; lane++)
        tile->run->totals[at.lane + lane] =
            get(line, is_double, (slots ? *slots : modes.first_slot) * spread + lane);
    for (int64_t i = 0; i < modes.count; i++) {
        int64_t slot = (slots ? slots[i] : modes.first_slot + i * lanes) * spread;
        double sum = square + squares[i], weight = sum == 0 ? 0 : factor / sum;
        for (int lane = 0; lane < lanes; lane++)
            put(line, is_double, slot + lane, weight * get(line, is_double, slot + lane));
    }
}

ALWAYS_INLINE double power(const char *line, int64_t slot, bool is_double, int lanes) {
    double re = get(line, is_double, slot), im = lanes == 2 ? get(line, is_double, slot + 1) : 0;
    return re * re + im * im;
}

/* The squares never fall along a line, so a shell lasts until one passes its outer edge. Only those
   near an edge need their root taken. */
ALWAYS_INLINE void bin(const HostTile *tile, const Phase *phase, TileLine at, const char *line,
                       bool is_double, int lanes) {
    const TileWork *work = tile->work;
    const BinnedMode *modes = program_table(work->program, phase->table);
    const LineEntry own = line_entry(tile, at);
    double *energies = tile->run->totals + own.spectrum * work->shells,
           *counts = tile->run->totals + work->spectra * work->shells;
    const double weight = work->factor * own.weight, near = 1e-3;
    const int64_t spread = work->cell_step;
    double shell = 0;
    for (int i = 0; i < phase->count; i++) {
        const BinnedMode mode = modes[i];
        double square = mode.square + own.square;
        shell += square > (shell + 0.5 + near) * (shell + 0.5 + near);
        if (square > (shell + 0.5 - near) * (shell + 0.5 - near))
            shell = shell_of(square);
        /* The shells were counted from the same squares, but perhaps added in another order. */
        int64_t index = min64((int64_t)shell, work->shells - 1);
        energies[index] +=
            weight * mode.weight *
            (power(line, mode.slot * spread, is_double, lanes) +
             (mode.image < 0 ? 0 : power(line, mode.image * spread, is_double, lanes)));
        counts[index] += (double)(own.count * mode.count);
    }
}

ALWAYS_INLINE void run_line(const HostTile *tile, const Phase *phase, int index, bool is_double) {
    const LineProgram *program = tile->work->program;
    const void *table = program_table(program, phase->table);
    char *line = tile->run->work + index * tile->work->line_step * (is_double ? 16 : 8);
    bool is_complex = program->shape.modes.lanes == 2;
    if (phase->kind == PHASE_MULTIPLY && is_double)
        multiply_doubles((double *)line + 2 * (int64_t)phase->start, table, phase->count);
    else if (phase->kind == PHASE_MULTIPLY)
        multiply_floats((float *)line + 2 * (int64_t)phase->start, table, phase->count);
    else if (phase->kind == PHASE_DIVIDE && is_complex)
        divide(tile, phase, tile->lines[index], line, is_double, 2);
    else if (phase->kind == PHASE_DIVIDE)
        divide(tile, phase, tile->lines[index], line, is_double, 1);
    else
        bin(tile, phase, tile->lines[index], line, is_double, 1 + is_complex);
}

ALWAYS_INLINE void run_phase(const HostTile *tile, const Phase *phase, bool is_double) {
    if (phase->kind == PHASE_COMBINE)
        combine(tile, phase, is_double);
    for (int i = 0; phase->kind != PHASE_COMBINE && i < tile->count; i++)
        run_line(tile, phase, i, is_double);
}

void tile_run_phase(const HostTile *tile, const Phase *phase) {
    if (tile->work->program->shape.is_double)
        run_phase(tile, phase, true);
    else
        run_phase(tile, phase, false);
}
