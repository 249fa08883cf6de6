#include "tiling.h"

#include "arithmetic/passes/tables.h"
#include "base/failure.h"

#include <stddef.h>

enum {
    CACHE_LINE = 128,
    WARP = 32,
    MOST_LINES = 128,         /* a block has no fewer threads */
    FEWEST_TILE_CELLS = 512,  /* with fewer, most threads are idle, and more blocks gain nothing */
    RESERVED_BYTES = 1 << 10, /* of shared memory by CUDA, for each block */
    COPIES_BYTES = 32 << 20,  /* of the shells' totals, or a quarter of the lines if that is more */
    WORK_TILES_BYTES = 64 << 20, /* fewer would stay in L2, but leave most of the GPU idle */
};

_Static_assert((int)MOST_STRETCHES == (int)MOST_GPU_PIECES, "a stretch is a piece");

static int64_t cell_bytes(const TileShape *shape) {
    return shape->is_double ? 16 : 8;
}

Radices tiling_radices(TileKind kind) {
#define BIT(radix) | UINT64_C(1) << (radix)
    if (kind != TILES_COMPILED)
        return kind == TILES_BUILT ? 0 FOR_EACH_BUILT_RADIX(BIT) : 0;
    return 0 FOR_EACH_BUILT_RADIX(BIT) BIT(9) BIT(10) BIT(11) BIT(12) BIT(13) BIT(14) BIT(15)
        BIT(16) BIT(17) BIT(19) BIT(23) BIT(29) BIT(31);
#undef BIT
}

/* Threads that work side by side take the same cell of several lines, and then cells an odd number
   apart. With this pitch no two of them meet in a bank. */
static int64_t pitch_for(const TileShape *shape, int lines) {
    int64_t banks = CACHE_LINE / cell_bytes(shape),
            apart = max64(1, banks / (lines >> shape->is_paired));
    return apart == banks ? shape->pitch : (ceil_div(shape->pitch, apart) | 1) * apart;
}

static int64_t tile_bytes(const TileShape *shape, int lines) {
    return (lines >> shape->is_paired) * pitch_for(shape, lines) * cell_bytes(shape);
}

static int64_t line_count(const Tiling *tiling) {
    const LineProgram *program = &tiling->program;
    return tiling->box.count[program->inner] * tiling->box.count[program->outer]
           << program->shape.lane_bits;
}

static int64_t table_bytes(const LineProgram *program) {
    return round_up(program->table_bytes, TABLE_UNIT) -
           (int64_t)program->shape.tile_tables * TABLE_UNIT;
}

/* Without the tables. */
static int64_t block_bytes(const TileShape *shape, int lines) {
    return round_up(tile_bytes(shape, lines), TABLE_UNIT) +
           (shape->inner_entries ? lines * (int64_t)sizeof(LineEntry) : 0);
}

/* Loads pass through L1, which is what shared memory leaves. With less they are a fifth slower. */
static int64_t blocks_that_fit(int64_t bytes, GpuTraits gpu) {
    enum { LEFT_FOR_L1 = 31 << 10 };
    return (gpu.shared_bytes - LEFT_FOR_L1) / (bytes + RESERVED_BYTES);
}

/* More lines share the tables, and where they lie side by side they should fill a cache line. But a
   block waits for its tile, so there should be room for others that work meanwhile. */
static int choose_lines(const Tiling *tiling, GpuTraits gpu) {
    const LineProgram *program = &tiling->program;
    const TileShape *shape = &program->shape;
    int lanes = (int)min64(program->reads_along ? 2 : shape->from.lanes,
                           program->writes_along ? 2 : shape->to.lanes);
    bool is_across = !program->reads_along || !program->writes_along;
    int lines = 1 << shape->is_paired;
    for (; lines < (program->reads_along || program->writes_along ? MOST_LINES / 2 : MOST_LINES) &&
           lines < line_count(tiling);
         lines *= 2) {
        int64_t run = is_across ? lines * cell_bytes(shape) / 2 * lanes : CACHE_LINE;
        int64_t tables = table_bytes(program), own = tile_bytes(shape, lines);
        int blocks = run < CACHE_LINE / 2               ? 1
                     : run < CACHE_LINE || tables > own ? 2
                     : 3 * tables > own                 ? 3
                                                        : 5;
        bool fills_gpu =
            line_count(tiling) * max64(1, tiling->block.strands.count) / (2 * (int64_t)lines) >=
            2 * (int64_t)gpu.multiprocessors;
        bool fills_block = own >= FEWEST_TILE_CELLS * cell_bytes(shape);
        if (blocks_that_fit(block_bytes(shape, 2 * lines) + tables, gpu) < blocks ||
            (run >= CACHE_LINE / 2 && !fills_gpu && fills_block))
            break;
    }
    return lines;
}

/* With fewer, the largest butterfly spills. */
static int64_t registers_of(const LineProgram *program) {
    int radix = 0;
    for (int i = 0; i < program->phase_count; i++)
        radix = (int)max64(radix, program->phases[i].radix);
    int words = (int)(radix * cell_bytes(&program->shape) / 4);
    return words <= 20 ? 48 : words <= 40 ? 64 : words <= 48 ? 80 : words <= 64 ? 128 : 168;
}

static void choose_threads(Tiling *tiling, GpuTraits gpu) {
    enum { REGISTERS = 1 << 16, MOST_THREADS = 512, MOST_BLOCKS = 8, SHARERS = 16 };
    const LineProgram *program = &tiling->program;
    int64_t registers = registers_of(program);
    int64_t blocks = max64(1, min64(MOST_BLOCKS, blocks_that_fit(tiling->tile_bytes, gpu)));
    /* Single precision has twice the work for each byte, and gains more from a third block. */
    if (!program->shape.is_double && 3 * (tiling->tile_bytes + RESERVED_BYTES) <= gpu.shared_bytes)
        blocks = max64(blocks, 3);
    int threads = 128;
    bool is_along = program->reads_along || program->writes_along;
    /* Threads that share a contiguous line should cover a cache line of it. */
    while (threads < MOST_THREADS &&
           (2 * registers * threads * min64(blocks, 4) <= REGISTERS ||
            (is_along && threads < 256 && threads < SHARERS * program->shape.lines)))
        threads *= 2;
    tiling->block.threads = tiling->kind == TILES_COMPILED ? threads : BUILT_THREADS;
    tiling->resident_blocks =
        (int)max64(1, min64(blocks, REGISTERS / (tiling->block.threads * registers)));
    int64_t used = tiling->resident_blocks * (tiling->tile_bytes + RESERVED_BYTES);
    tiling->shared_percent =
        (int)min64(100, ceil_div(100 * used, gpu.shared_bytes + RESERVED_BYTES));
}

static TileKind choose_kind(const LinePass *pass, GpuTraits gpu) {
    bool is_double = pass->from.dtype.scalar == PENCIL_F64;
    TileKind kind = pass->is_large && gpu.can_compile ? TILES_COMPILED : TILES_BUILT;
    int64_t cells = line_program_cells(pass, tiling_radices(kind));
    return cells <= (gpu.shared_bytes - RESERVED_BYTES) / (is_double ? 16 : 8) ? kind
                                                                               : TILES_IN_WORK;
}

static bool has_no_squares(const Tiling *tiling, TablePlace place, int dim) {
    const LineEntry *entries = program_table(&tiling->program, place);
    for (int64_t i = 0; i < tiling->box.count[dim]; i++)
        if (entries[i].square != 0)
            return false;
    return true;
}

static void plan_totals(const LinePass *pass, Tiling *tiling) {
    TileTask *task = &tiling->task;
    task->shells = pass->shells;
    task->spectra = pass->spectra;
    task->copy_size = pass->shells * (pass->spectra + 1);
    task->is_kept[0] = pass->spectrum_step[tiling->program.inner] != 0;
    task->is_kept[1] = pass->spectrum_step[tiling->program.outer] != 0;
    const LineProgram *program = &tiling->program;
    tiling->block.shares_shells =
        !task->is_kept[0] && has_no_squares(tiling, program->shape.inner_entries, program->inner) &&
        (task->is_kept[1] || has_no_squares(tiling, program->shape.outer_entries, program->outer));
    int warps = tiling->block.threads / WARP;
    task->warp_copies = task->is_kept[0]              ? 1
                        : tiling->block.shares_shells ? warps
                                                      : (int)min64(program->shape.lines, warps);
    int64_t line_bytes =
        volume(tiling->box.count) * pass->from.dtype.lanes * cell_bytes(&program->shape) / 2;
    int64_t bytes = max64(COPIES_BYTES, pass->is_frugal ? 0 : line_bytes / 4);
    int64_t blocks = bytes / (task->copy_size * (int64_t)sizeof(double) * task->warp_copies);
    blocks = min64(min64(blocks, tiling->most_blocks), line_count(tiling));
    tiling->most_copies =
        task->is_kept[0] && task->is_kept[1] ? 1 : max64(1, blocks) * task->warp_copies;
}

/* A last stage or twist can store its results itself, which spares the tile a round. But the reals
   that a stage leaves in neighbouring threads are not neighbours along the line. */
static pencil_status add_outlets(Tiling *tiling) {
    LineProgram *program = &tiling->program;
    const Port to = program->shape.to;
    int last = program->phase_count > 0 ? program->phases[program->phase_count - 1].kind : -1;
    if (to.count == 0 || to.count >= NO_OUTLET ||
        (last != PHASE_TWIST && (last != PHASE_STAGE || (to.lanes == 1 && program->writes_along))))
        return PENCIL_OK;
    tiling->block.outlets = table_begin(program);
    for (int slot = 0; slot < 2 * program->shape.pitch; slot++)
        table_append(program, &(Outlet){NO_OUTLET}, sizeof(Outlet));
    if (program->lacks_memory)
        return FAIL_NO_MEMORY("an FFT's plan", program->table_bytes, -1);
    Outlet *outlets = (Outlet *)program_table(program, tiling->block.outlets);
    const uint16_t *slots = program_table(program, to.slots);
    for (int twin = 0; twin <= program->shape.is_paired; twin++)
        for (int point = 0; point < to.count; point++)
            outlets[to.slots ? slots[twin * to.count + point] : to.first_slot + point * to.lanes] =
                (Outlet)(point + twin * OUTLET_TWIN);
    return PENCIL_OK;
}

/* strands.c fills the table. */
static pencil_status add_factors(LineProgram *program) {
    program->phases[program->phase_count - 1].after = table_begin(program);
    for (int cell = 0; cell < program->shape.pitch; cell++)
        table_append_factor(program, 0);
    return program->lacks_memory ? FAIL_NO_MEMORY("an FFT's plan", program->table_bytes, -1)
                                 : PENCIL_OK;
}

static void lay_out_block(Tiling *tiling, GpuTraits gpu) {
    TileShape *shape = &tiling->program.shape;
    BlockShape *block = &tiling->block;
    shape->lines = choose_lines(tiling, gpu);
    block->entries_start = (int)round_up(tile_bytes(shape, shape->lines), TABLE_UNIT);
    block->tables_start = (int)block_bytes(shape, shape->lines);
    shape->pitch = (int)pitch_for(shape, shape->lines);
    if (block->tables_start + table_bytes(&tiling->program) <= gpu.shared_bytes)
        block->table_units = (int)(table_bytes(&tiling->program) / TABLE_UNIT);
    tiling->tile_bytes = block->tables_start + (int64_t)block->table_units * TABLE_UNIT;
}

static void lay_out_work(Tiling *tiling) {
    enum { MOST_WORK_LINES = 8 };
    TileShape *shape = &tiling->program.shape;
    bool is_across = !tiling->program.reads_along || !tiling->program.writes_along;
    shape->lines = 1;
    while (is_across && shape->lines < MOST_WORK_LINES &&
           8 * (int64_t)shape->lines < line_count(tiling))
        shape->lines *= 2;
    tiling->tile_bytes = shape->lines * cell_bytes(shape) * shape->pitch;
}

pencil_status tiling_choose(const LinePass *pass, Strands strands, GpuTraits gpu, Tiling *tiling) {
    *tiling =
        (Tiling){.kind = choose_kind(pass, gpu), .block.strands = strands, .box = pass->from.box};
    LineProgram *program = &tiling->program;
    TileShape *shape = &program->shape;
    TRY(line_program_write(pass, tiling_radices(tiling->kind), program));
    bool is_shared = tiling->kind != TILES_IN_WORK;
    TRY(tiling->kind == TILES_COMPILED ? add_outlets(tiling) : PENCIL_OK);
    TRY(strands.has_factors ? add_factors(program) : PENCIL_OK);
    if (is_shared)
        lay_out_block(tiling, gpu);
    else
        lay_out_work(tiling);
    choose_threads(tiling, gpu);
    int64_t tiles = ceil_div(line_count(tiling), shape->lines);
    tiling->most_blocks =
        is_shared ? (int64_t)gpu.multiprocessors * tiling->resident_blocks
                  : ceil_div(tiles, ceil_div(tiles * tiling->tile_bytes, WORK_TILES_BYTES));
    bool scales_modes = pass->step == MODES_DIVIDED || pass->step == MODES_BINNED;
    tiling->task = (TileTask){.scale = scales_modes ? 1 : pass->scale, .factor = pass->scale};
    if (pass->step == MODES_BINNED)
        plan_totals(pass, tiling);
    if (!is_shared && (tiling->task.is_kept[0] || tiling->task.is_kept[1]))
        tiling->most_blocks =
            (tiling->task.is_kept[0] ? ceil_div(tiling->box.count[program->inner], shape->lines)
                                     : 1) *
            (tiling->task.is_kept[1] ? tiling->box.count[program->outer] : 1);
    return PENCIL_OK;
}

/* `data` is where the lines of the box `all` begin, and the launch takes those of `taken`. */
static Stretch stretch_of(const LineProgram *program, const char *data, const int64_t stride[3],
                          Box all, Box taken, int lanes, TileTask *task) {
    int inner = program->inner, outer = program->outer;
    Stretch stretch = {.step = stride[program->axis],
                       .inner_stride = stride[inner],
                       .outer_stride = stride[outer]};
    stretch.data = (char *)data + (taken.start[inner] - all.start[inner]) * stretch.inner_stride +
                   (taken.start[outer] - all.start[outer]) * stretch.outer_stride;
    task->is_misaligned |=
        lanes == 2 && ((int64_t)(uintptr_t)data | stride[0] | stride[1] | stride[2]) %
                              cell_bytes(&program->shape) !=
                          0;
    return stretch;
}

/* A tile may run on into the next row, unless that costs more than an empty end: its lines would
   then straddle cache lines, or a pair would mix two rows, or the rows have their own spectra. */
static void number_lines(const Tiling *tiling, TileTask *task) {
    const TileShape *shape = &tiling->program.shape;
    bool is_table = task->is_kept[0] || task->is_kept[1];
    const Stretch *across = !task->writes_along  ? &task->to
                            : !task->reads_along ? task->from
                                                 : NULL;
    bool keeps_aligned =
        across && across->outer_stride % CACHE_LINE == 0 && task->row_lines >= 4u * shape->lines;
    task->row = (uint32_t)round_up(
        task->row_lines, is_table || keeps_aligned ? shape->lines : 1 << shape->is_paired);
    task->tiles[0] =
        (uint32_t)ceil_div((int64_t)task->row * (is_table ? 1 : task->rows), shape->lines);
    task->tiles[1] = is_table ? task->rows : 1;
}

/* A block keeps to one index of an axis that is kept. */
static void share_out_tiles(const Tiling *tiling, TileTask *task) {
    enum { WAVES = 8 }; /* of blocks, if their number cannot be chosen to fill the GPU once */
    bool bins = task->shells > 0;
    int64_t blocks = bins || tiling->kind == TILES_IN_WORK ? tiling->most_blocks : INT32_MAX;
    for (int i = 0; i < 2; i++)
        if (task->is_kept[i] && tiling->kind != TILES_IN_WORK)
            blocks = ceil_div(WAVES * blocks, task->tiles[i]);
        else if (task->is_kept[i])
            blocks = 1;
    if (bins)
        blocks = min64(blocks, tiling->most_copies / task->warp_copies);
    for (int i = 0; i < 2; i++)
        task->blocks[i] =
            task->is_kept[i] ? task->tiles[i] : (uint32_t)min64(blocks, task->tiles[i]);
    task->row_turns = (uint32_t)ceil_div(task->tiles[0], task->blocks[0]);
    task->turns = task->row_turns * (uint32_t)ceil_div(task->tiles[1], task->blocks[1]);
}

int64_t task_copies(const TileTask *task) {
    return (int64_t)(task->is_kept[0] ? 1 : task->blocks[0]) *
           (task->is_kept[1] ? 1 : task->blocks[1]) * task->warp_copies;
}

Box tiling_next_lines(const Tiling *tiling, const LineRun *run, int64_t limit, int64_t *done) {
    const LineProgram *program = &tiling->program;
    int order[3] = {program->axis, program->inner, program->outer};
    int64_t points = run->from->box.count[program->axis];
    Box lines = box_next_run(run->from->box, order, *done * points, limit * points);
    *done += volume(lines.count) / points;
    return lines;
}

TileTask tiling_task(const Tiling *tiling, const LineRun *run, Box part) {
    const LineProgram *program = &tiling->program;
    const Lines *lines = run->from;
    int inner = program->inner, outer = program->outer;
    TileTask task = tiling->task;
    task.shift = run->shift;
    task.stretches = lines->piece_count;
    for (int i = 0; i < lines->piece_count; i++) {
        const LinePiece *piece = &lines->pieces[i];
        task.from[i] = stretch_of(program, piece->data, piece->stride, lines->box, part,
                                  program->shape.from.lanes, &task);
        task.from[i].first = (int)piece->first;
        task.from[i].end = (int)(piece->first + piece->count);
    }
    if (run->to->data)
        task.to = stretch_of(program, run->to->data, run->to->stride, run->to->box, part,
                             program->shape.to.lanes, &task);
    task.reads_along = part.count[inner] == 1 || task.from->step < task.from->inner_stride;
    task.writes_along = part.count[inner] == 1 || task.to.step <= task.to.inner_stride;
    task.row_lines = (uint32_t)(part.count[inner] << program->shape.lane_bits);
    task.rows = (uint32_t)part.count[outer];
    task.first_inner = (uint32_t)(part.start[inner] - tiling->box.start[inner]);
    task.first_outer = (uint32_t)(part.start[outer] - tiling->box.start[outer]);
    if (task.shells > 0 || part.start[0] + part.start[1] + part.start[2] == 0)
        task.totals = run->totals;
    number_lines(tiling, &task);
    share_out_tiles(tiling, &task);
    return task;
}
