#include "strands.h"

#include "arithmetic/box_copy.h"
#include "arithmetic/passes/stages.h"
#include "arithmetic/passes/tables.h"
#include "base/failure.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_STRAND = 2048,
    FEWEST_LINES = 8,
    WORK_BYTES = 256 << 20, /* fewer would stay in L2, but were slower for the launches' ends */
    SECTOR = 32             /* the bytes that memory moves at least */
};

static int64_t cell_bytes(pencil_scalar scalar) {
    return scalar == PENCIL_F64 ? 16 : 8;
}

/* Whole lines take one pass, which is faster while a tile holds enough of them to fill a sector.
   Where lines lie along memory, a tile's strands would not be neighbours. */
static bool suits_strands(const LinePass *pass, GpuTraits gpu) {
    int from[3], to[3];
    axes_by_stride(pass->from.box.count, pass->from.stride, from);
    axes_by_stride(pass->to.box.count, pass->to.stride, to);
    int64_t points = pass->first.points, tile_bytes = gpu.shared_bytes * 3 / 4;
    return pass->is_large && !pass->is_frugal && gpu.can_compile &&
           pass->first.kind == PENCIL_BASIS_FOURIER &&
           pass->step == (pass->second.kind ? MODES_DIVIDED : MODES_KEPT) &&
           from[0] != pass->axis && from[0] == to[0] && points * SECTOR > tile_bytes &&
           volume(pass->from.box.count) >= FEWEST_LINES * points;
}

static bool needs_no_convolution(int64_t points) {
    Stages stages;
    return stages_choose(points, tiling_radices(TILES_COMPILED), &stages) &&
           stages.length == points;
}

/* The A of strands.h, as near to B as can be; 0 if there is none. */
static int first_points(int64_t points) {
    for (int64_t first = 2; first <= LONGEST_STRAND && first < points; first++)
        if (first * first >= points && points % first == 0 && needs_no_convolution(first) &&
            needs_no_convolution(points / first))
            return (int)first;
    return 0;
}

/* The lines of `box` in the workspace, side by side. */
static Cells work_cells(Box box, const int order[3], pencil_scalar scalar, char *work) {
    Cells cells = {work, box, .dtype = {scalar, 2}};
    int inner = order[0], outer = order[1], axis = order[2];
    cells.stride[inner] = cell_bytes(scalar);
    cells.stride[outer] = box.count[inner] * cells.stride[inner];
    cells.stride[axis] = round_up(box.count[outer] * cells.stride[outer], SECTOR);
    return cells;
}

/* Makes the tables that a tile reads those of one strand. */
static void write_strand(const LinePass *whole, const Tiling *tiling, int64_t strand,
                         char *tables) {
    const LineProgram *program = &tiling->program;
    const Phase *last = &program->phases[program->phase_count - 1];
    const Port to = program->shape.to;
    const uint16_t *slots = program_table(program, to.slots);
    char *factors = tables + (int64_t)last->after * TABLE_UNIT;
    for (int point = 0; point < to.count; point++) {
        long double turns = (long double)(strand * point) / (long double)whole->first.points;
        Factor factor = factor_of_turns(last->is_backward ? -turns : turns);
        int cell = (to.slots ? slots[point] : to.first_slot + 2 * point) / 2 - last->start;
        if (program->shape.is_double)
            ((double complex *)factors)[cell] = (double complex)factor;
        else
            ((float complex *)factors)[cell] = (float complex)factor;
    }
    for (const Phase *phase = program->phases; phase < last; phase++)
        for (int mode = 0; phase->kind == PHASE_DIVIDE && mode < phase->count; mode++) {
            ShellEntry entry;
            whole->entry(whole->user, whole->axis,
                         strand + (int64_t)mode * tiling->block.strands.count, &entry);
            ((double *)(tables + (int64_t)phase->table * TABLE_UNIT))[mode] = entry.square;
        }
}

static pencil_status write_tables(const LinePass *whole, Tiling *tiling) {
    LineProgram *program = &tiling->program;
    int64_t start = (int64_t)program->shape.tile_tables * TABLE_UNIT,
            each = round_up(program->table_bytes, TABLE_UNIT) - start,
            bytes = start + tiling->block.strands.count * each;
    char *tables = calloc(1, (size_t)bytes);
    if (!tables)
        return FAIL_NO_MEMORY("an FFT's plan", bytes, -1);
    memcpy(tables, program->tables, (size_t)start);
    for (int64_t strand = 0; strand < tiling->block.strands.count; strand++) {
        memcpy(tables + start + strand * each, program->tables + start,
               (size_t)(program->table_bytes - start));
        write_strand(whole, tiling, strand, tables + strand * each);
    }
    free(program->tables);
    program->tables = tables;
    program->table_bytes = bytes;
    tiling->block.strands.table_units = (int)(each / TABLE_UNIT);
    return PENCIL_OK;
}

/* The pass `index` of `count`. */
static pencil_status choose_pass(const LinePass *whole, GpuTraits gpu, int first, int index,
                                 int count, Tiling *tiling) {
    int order[3], axis = whole->axis;
    axes_by_stride(whole->from.box.count, whole->from.stride, order);
    Cells work = work_cells(whole->from.box, (int[3]){order[0], 3 - order[0] - axis, axis},
                            whole->from.dtype.scalar, NULL);
    int64_t points = index == 1 ? whole->first.points / first : first;
    bool is_last = index == count - 1;
    LinePass pass = index == 1 ? *whole
                               : (LinePass){.axis = axis,
                                            .first = index == 0 ? whole->first : whole->second,
                                            .scale = 1,
                                            .is_large = true};
    pass.from = index == 0 ? whole->from : work;
    pass.to = is_last ? whole->to : work;
    pass.first.points = pass.second.points = pass.from.box.count[axis] = pass.to.box.count[axis] =
        points;
    Strands strands = {.count = (int)(whole->first.points / points),
                       .reads_runs = index == 1,
                       .writes_runs = index == 1 && !is_last,
                       .has_factors = !is_last};
    TRY(tiling_choose(&pass, strands, gpu, tiling));
    return strands.has_factors ? write_tables(whole, tiling) : PENCIL_OK;
}

pencil_status strands_choose(const LinePass *pass, GpuTraits gpu, StrandPasses *passes,
                             Tiling tilings[MOST_STRAND_PASSES]) {
    *passes = (StrandPasses){0};
    int first = suits_strands(pass, gpu) ? first_points(pass->first.points) : 0;
    int count = pass->second.kind ? 3 : 2;
    if (first == 0)
        return PENCIL_OK;
    int64_t points = pass->first.points, bytes = cell_bytes(pass->from.dtype.scalar);
    while (passes->count < count) {
        int index = passes->count++;
        TRY(choose_pass(pass, gpu, first, index, count, &tilings[index]));
    }
    int64_t lines = tilings->program.shape.lines;
    passes->most_lines = min64(round_up(ceil_div(WORK_BYTES, points * bytes), lines),
                               volume(pass->from.box.count) / points);
    passes->work_bytes = points * round_up(passes->most_lines * bytes, SECTOR);
    return PENCIL_OK;
}

void strands_tasks(const StrandPasses *passes, const Tiling *tilings, const LineRun *run,
                   int64_t *done, TileTask tasks[MOST_STRAND_PASSES]) {
    const LineProgram *program = &tilings->program;
    Box box = tiling_next_lines(tilings, run, passes->most_lines, done);
    Cells work = work_cells(box, (int[3]){program->inner, program->outer, program->axis},
                            run->from->dtype.scalar, run->work);
    LinePiece piece = {.data = work.data, .count = box.count[program->axis]};
    memcpy(piece.stride, work.stride, sizeof piece.stride);
    Lines in_work = {program->axis, box, work.dtype, &piece, 1};
    for (int i = 0; i < passes->count; i++) {
        LineRun own = *run;
        own.from = i == 0 ? run->from : &in_work;
        own.to = i == passes->count - 1 ? run->to : &work;
        tasks[i] = tiling_task(&tilings[i], &own, box);
    }
}
