#include "stages.h"

#include "tables.h"

#include <math.h>
#include <stdlib.h>

enum { LONGEST_STAGED_LINE = 1 << 15 };

/* Each stage takes the tile through memory once, which costs far more than a larger butterfly. But
   the work of a prime's grows with its square. */
static int cost_of(const Stages *stages) {
    enum { STAGE_COST = 64 };
    int cost = 0;
    for (int i = 0; i < stages->count; i++) {
        int radix = stages->radices[i];
        bool is_smooth = (32 * 27 * 25 * 7) % radix == 0;
        cost += STAGE_COST + (is_smooth ? radix : 4 * radix);
    }
    return cost;
}

/* Tries all ways to go on from `begun` with radices that do not rise. */
static void factorize(Stages begun, int rest, Radices radices, Stages *best) {
    if (rest == 1 && (best->length == 0 || cost_of(&begun) * (int64_t)begun.length <
                                               cost_of(best) * (int64_t)best->length))
        *best = begun;
    if (rest == 1 || begun.count++ == MOST_STAGES)
        return;
    for (int radix = 2; radix < 64; radix++)
        if (radices >> radix & 1 && rest % radix == 0) {
            begun.radices[begun.count - 1] = radix;
            factorize(begun, rest / radix, radices & ((UINT64_C(2) << radix) - 1), best);
        }
}

bool stages_choose(int64_t points, Radices radices, Stages *stages) {
    *stages = (Stages){0};
    if (points > LONGEST_STAGED_LINE)
        return false;
    int count = (int)points;
    factorize((Stages){.points = count, .length = count}, count, radices, stages);
    if (stages->length > 0)
        return true;
    /* The two ends of the chirp are equal, so they may share a cell. */
    for (int length = 2 * count - 2; length <= 5 * count / 2; length++)
        factorize((Stages){.points = count, .length = length}, length, radices, stages);
    return stages->length > 0;
}

/* The first stage leaves one block for each of its radix. Blocks lie an odd number of cells apart,
   so that threads which take one each meet in no bank of a GPU's shared memory. */
static int block_cells(const Stages *stages) {
    return stages->count > 0 ? stages->length / stages->radices[0] : 1;
}

static int block_step(const Stages *stages) {
    return block_cells(stages) | 1;
}

int stages_cells(const Stages *stages) {
    return stages->length / block_cells(stages) * block_step(stages);
}

int stages_point_cell(const Stages *stages, int point) {
    return stages->start + point / block_cells(stages) * block_step(stages) +
           point % block_cells(stages);
}

static int reversed_cell(const Stages *stages, int mode) {
    int point = 0;
    for (int i = 0; i < stages->count; mode /= stages->radices[i++])
        point = point * stages->radices[i] + mode % stages->radices[i];
    return stages_point_cell(stages, point);
}

int stages_mode_cell(const Stages *stages, int mode) {
    return stages->length > stages->points ? stages_point_cell(stages, mode)
                                           : reversed_cell(stages, mode);
}

static void write_stage(LineProgram *program, const Stages *stages, int index, bool is_backward) {
    int radix = stages->radices[index], span = stages->length;
    for (int i = 0; i <= index; i++)
        span /= stages->radices[i];
    TablePlace table = table_begin(program);
    for (int power = 1; power < radix; power += power < TWIDDLE_BASE ? 1 : TWIDDLE_BASE)
        for (int offset = 0; offset < span && span > 1; offset++)
            table_append_factor(program,
                                factor_of_turns((long double)(power * offset) / (span * radix)));
    program_append(program, (Phase){.kind = PHASE_STAGE,
                                    .count = stages->length / radix,
                                    .table = table_end(program, table),
                                    .start = stages->start,
                                    .is_backward = is_backward,
                                    .radix = radix,
                                    .span = span,
                                    .step = index == 0 ? block_step(stages) : span,
                                    .blocks = index == 0 ? 1 : stages->radices[0],
                                    .block_step = block_step(stages)});
}

static void write_stages(LineProgram *program, const Stages *stages, bool is_backward) {
    for (int i = 0; i < stages->count; i++)
        write_stage(program, stages, is_backward ? stages->count - 1 - i : i, is_backward);
}

static TablePlace write_factors(LineProgram *program, const Stages *stages, const Factor *factors) {
    TablePlace table = table_begin(program);
    for (int i = 0; i < stages_cells(stages); i++)
        table_append_factor(program, factors[i]);
    return table;
}

/* With the chirp c[n] = exp(-i pi n^2 / points), the modes are c times the convolution of c x with
   conj(c). That is even, so its modes are sums of cosines. Both arrays begin as zeros. */
static void write_convolution(LineProgram *program, const Stages *stages, bool is_backward,
                              Factor *by_cell, Factor *spectrum, long double *cosines) {
    int points = stages->points, length = stages->length, start = stages->start;
    Factor *chirp = by_cell + stages_cells(stages);
    for (int64_t n = 0; n < points; n++) {
        long double turns = (long double)(n * n % (2 * (int64_t)points)) / (2 * points);
        chirp[n] = factor_of_turns(is_backward ? -turns : turns);
        by_cell[stages_point_cell(stages, (int)n) - start] = chirp[n];
    }
    for (int n = 0; n < length; n++)
        cosines[n] = creall(factor_of_turns((long double)n / length));
    for (int mode = 0; 2 * mode <= length; mode++) {
        Factor sum = 0;
        for (int n = 0, phase = 0; n < points; n++) {
            sum += chirp[n] * (n == 0 || 2 * n == length ? cosines[phase] : 2 * cosines[phase]);
            phase += phase + mode < length ? mode : mode - length;
        }
        spectrum[reversed_cell(stages, mode) - start] =
            spectrum[reversed_cell(stages, (length - mode) % length) - start] = conjl(sum) / length;
    }
    Phase *phases = program->phases + program->phase_count;
    write_stages(program, stages, false);
    write_stages(program, stages, true);
    phases[0].before = phases[2 * stages->count - 1].after =
        write_factors(program, stages, by_cell);
    phases[stages->count].before = write_factors(program, stages, spectrum);
}

void stages_write(LineProgram *program, const Stages *stages, bool is_backward) {
    if (stages->length == stages->points) {
        write_stages(program, stages, is_backward);
        return;
    }
    size_t cells = (size_t)stages_cells(stages);
    Factor *factors = calloc(3 * cells, sizeof *factors);
    long double *cosines = calloc(cells, sizeof *cosines);
    if (factors && cosines)
        write_convolution(program, stages, is_backward, factors + cells, factors, cosines);
    else
        program->lacks_memory = true;
    free(factors);
    free(cosines);
}
