#include "source.h"

#include "base/failure.h"

#include <stdio.h>

bool divides_in_stage(const Tiling *tiling, int phase) {
    const LineProgram *program = &tiling->program;
    const Phase *first = program->phases + phase;
    return (phase == 1 || phase == 2) && program->phase_count == 2 * phase + 3 &&
           program->phases[0].kind == PHASE_STAGE && !program->phases[0].before &&
           first[0].kind == PHASE_STAGE && first[1].kind == PHASE_DIVIDE &&
           first[2].kind == PHASE_STAGE;
}

static void print_shapes(FILE *text, const TileShape *shape, const BlockShape *block) {
    fprintf(text, "{%d, %d, %d, %d, %d, ", shape->is_double, shape->is_paired, shape->lane_bits,
            shape->lines, shape->pitch);
    const Port ports[] = {shape->from, shape->modes, shape->to};
    for (const Port *port = ports; port < ports + 3; port++)
        fprintf(text, "{%d, %d, %u, %d}, ", port->count, port->lanes, port->slots,
                port->first_slot);
    fprintf(text, "%u, %u, %u}, {%d, %d, %d, %d, %d, %u, ", shape->inner_entries,
            shape->outer_entries, shape->tile_tables, block->threads, block->entries_start,
            block->tables_start, block->table_units, block->shares_shells, block->outlets);
    const Strands strands = block->strands;
    fprintf(text, "{%d, %d, %d, %d, %d}}", strands.count, strands.reads_runs, strands.writes_runs,
            strands.has_factors, strands.table_units);
}

/* Returns how many phases the call covers. */
static int print_call(FILE *text, const Tiling *tiling, int index) {
    static const char *const NAMES[] = {[PHASE_COMBINE] = "combine",
                                        [PHASE_MULTIPLY] = "multiply",
                                        [PHASE_DIVIDE] = "divide",
                                        [PHASE_BIN] = "bin"};
    const Phase *phase = &tiling->program.phases[index];
    bool divides = divides_in_stage(tiling, index);
    int stores = tiling->block.outlets && index == tiling->program.phase_count - 1;
    if (divides)
        fprintf(text, "divide_in_stage<%d>(tile, %u, ", phase->radix, phase[1].table);
    else if (phase->kind == PHASE_STAGE)
        fprintf(text, "stage<%d, %d>(tile, ", phase->radix, stores);
    else if (phase->kind == PHASE_TWIST)
        fprintf(text, "twist<%d>(tile, ", stores);
    else
        fprintf(text, "%s(tile, ", NAMES[phase->kind]);
    fprintf(
        text,
        "{%d, %d, %u, %u, %u, %u, %u, %d, %d, %d, %d, %d, %d, %d, %d, %d});\n__syncthreads();\n",
        phase->kind, phase->count, phase->table, phase->roots, phase->turns, phase->before,
        phase->after, phase->start, phase->is_backward, phase->is_real, phase->to, phase->radix,
        phase->span, phase->step, phase->blocks, phase->block_step);
    return divides ? 3 : 1;
}

pencil_status tiling_source(const Tiling *tiling, char **source) {
    const LineProgram *program = &tiling->program;
    const char *real = program->shape.is_double ? "double" : "float";
    size_t length;
    *source = NULL;
    FILE *text = open_memstream(source, &length);
    if (!text)
        return FAIL_NO_MEMORY("a kernel's source", -1, -1);
    fprintf(text,
            "#include \"cuda/passes/phases.cuh\"\n"
            "extern \"C\" __global__ void __launch_bounds__(%d, %d)\n"
            "line_pass(const __grid_constant__ TileTask task) {\n"
            "run_tiles<%s>(",
            tiling->block.threads, tiling->resident_blocks, real);
    print_shapes(text, &program->shape, &tiling->block);
    fprintf(text, ", task, [](const Tile<%s, true> &tile) {\n", real);
    for (int i = 0; i < program->phase_count;)
        i += print_call(text, tiling, i);
    if (program->shape.to.count > 0 && !tiling->block.outlets)
        fputs("tile.store();\n", text);
    fputs("});\n}\n", text);
    bool has_failed = ferror(text);
    return fclose(text) != 0 || has_failed ? FAIL_NO_MEMORY("a kernel's source", -1, -1)
                                           : PENCIL_OK;
}
