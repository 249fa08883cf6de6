/* Line passes on the host. A tile stays in the cache, and takes the same stages as on a GPU, on
   several lines at once in vectors. Lines too long for that go through FFTW one by one. */
#include "host/host.h"

#include "arithmetic/passes/placed.h"
#include "arithmetic/passes/tables.h"
#include "base/failure.h"
#include "fftw.h"
#include "tile.h"

#include <stdlib.h>

typedef struct {
    LinePlan plan;
    TileWork work;
    const TileKernel *kernel;
} HostPlan;

static int64_t cell_bytes(const TileShape *shape) {
    return shape->is_double ? 16 : 8;
}

static bool is_convolution(const LineTransform *transform, Radices radices) {
    Placed placed;
    return transform->kind && placed_lay_out(transform, radices, 0, &placed) &&
           placed.stages.length > placed.stages.points;
}

/* None where FFTW is faster: a bundle of very long lines would leave the caches, a few long ones
   would not fill it, and a long convolution takes too long to plan. */
static Radices choose_radices(const LinePass *pass) {
    enum { LONG_CELLS = 5000, MOST_CELLS = 17000, FEWEST_LONG_LINES = 8 };
#define RADIX_BIT(tall, wide) | UINT64_C(1) << (tall) * (wide)
    const Radices all = 0 FOR_EACH_RADIX(RADIX_BIT);
    const int64_t *count = pass->from.box.count, cells = line_program_cells(pass, all);
    if (cells <= LONG_CELLS)
        return all;
    bool is_worth_it = cells <= MOST_CELLS &&
                       volume(count) >= FEWEST_LONG_LINES * count[pass->axis] &&
                       !is_convolution(&pass->first, all) && !is_convolution(&pass->second, all);
    return is_worth_it ? all : 0;
}

static const TileKernel *choose_kernel(const Device *device, const LineProgram *program) {
    static const TileKernel *const SCALAR[2] = {&SCALAR_F32_TILES, &SCALAR_F64_TILES};
    static const TileKernel *const STAGED[][2] = {
        [SIMD_PORTABLE] = {&PORTABLE_F32_TILES, &PORTABLE_F64_TILES},
#ifdef __x86_64__
        [SIMD_AVX2] = {&AVX2_F32_TILES, &AVX2_F64_TILES},
        [SIMD_AVX512] = {&AVX512_F32_TILES, &AVX512_F64_TILES},
#endif
    };
    SimdLevel simd = ((const HostDevice *)device)->simd;
    return (program->is_staged ? STAGED[simd] : SCALAR)[program->shape.is_double];
}

/* Contiguous lines are taken a bundle at a time. Those that lie side by side are taken in runs of
   several cache lines, or if they are very long of one. Returns the tile's bytes. */
static int64_t choose_tile(const LinePass *pass, int width, LineProgram *program) {
    enum {
        SECOND_CACHE_TILE = 256 << 10,
        THIRD_CACHE_TILE = 4 << 20,
        LONGEST_RUN = 8 * CACHE_LINE
    };
    TileShape *shape = &program->shape;
    /* An odd number of cache lines, or of cells, so that the bundles fall in different sets. */
    int64_t cell = width * cell_bytes(shape), unit = max64(cell, CACHE_LINE),
            bytes = (ceil_div(shape->pitch * cell, unit) | 1) * unit;
    shape->pitch = (int)(bytes / cell);
    int64_t together = width << shape->is_paired, lines = together;
    if (!program->reads_along || !program->writes_along) {
        int64_t point = cell_bytes(shape) / 2 * shape->from.lanes;
        lines = max64(min64(SECOND_CACHE_TILE / bytes * together, LONGEST_RUN / point),
                      min64(THIRD_CACHE_TILE / bytes * together, CACHE_LINE / point));
    }
    int64_t all = pass->from.box.count[program->inner] * pass->from.box.count[program->outer]
                  << shape->lane_bits;
    shape->lines = (int)round_up(max64(1, min64(min64(lines, MOST_TILE_LINES), all)), together);
    return shape->lines / together * bytes;
}

/* A GPU multiplies most twiddle factors together from a few. Here reading them all costs less. */
static void write_roots(LineProgram *program, Phase *stage) {
    stage->roots = table_begin(program);
    for (int power = 0; power < stage->radix; power++)
        table_append_factor(program, factor_of_turns((long double)power / stage->radix));
    for (int offset = 0; offset < stage->span; offset++)
        for (int power = 1; power < stage->radix; power++)
            table_append_factor(program, factor_of_turns((long double)(power * offset) /
                                                         (stage->span * stage->radix)));
}

static pencil_status plan_phases(HostPlan *host, char *line) {
    LineProgram *program = &host->work.program;
    for (int i = 0; i < program->phase_count; i++) {
        Phase *phase = &program->phases[i];
        if (phase->kind == PHASE_STAGE)
            write_roots(program, phase);
        if (phase->kind != PHASE_LIBRARY)
            continue;
        TRY(load_fftw((char[32]){0}));
        TRY(check_fftw_has_room(host->plan.held_bytes));
        if (!(host->work.ffts[i] = plan_fftw(&program->shape, phase, line)))
            return FAIL(PENCIL_SYSTEM_ERROR, "FFTW could not plan this transform");
    }
    host->plan.held_bytes = max64(host->plan.held_bytes, program->table_bytes);
    return program->lacks_memory ? FAIL_NO_MEMORY("an FFT's plan", host->plan.held_bytes, -1)
                                 : PENCIL_OK;
}

static pencil_status plan_pass(const Device *device, const LinePass *pass, LinePlan **plan) {
    HostPlan *host = calloc(1, sizeof *host);
    *plan = (LinePlan *)host;
    if (!host)
        return FAIL_NO_MEMORY("an FFT's plan", sizeof *host, -1);
    host->work = (TileWork){.box = pass->from.box,
                            .scale = pass->step == MODES_DIVIDED ? 1 : pass->scale,
                            .factor = pass->scale,
                            .shells = pass->shells,
                            .spectra = pass->spectra};
    LineProgram *program = &host->work.program;
    TRY(line_program_write(pass, choose_radices(pass), program));
    host->kernel = choose_kernel(device, program);
    host->plan = (LinePlan){choose_tile(pass, host->kernel->width, program), line_plan_bytes(pass)};
    char *tile = aligned_alloc(CACHE_LINE, (size_t)host->plan.work_bytes);
    pencil_status status =
        tile ? plan_phases(host, tile) : FAIL_NO_MEMORY("an FFT's plan", host->plan.work_bytes, -1);
    free(tile);
    return status;
}

static pencil_status plan_passes(Device *device, const LinePass *passes, int count,
                                 LinePlan **plans) {
    for (int i = 0; i < count; i++)
        TRY(plan_pass(device, &passes[i], &plans[i]));
    return PENCIL_OK;
}

static void destroy_pass(LinePlan *plan) {
    HostPlan *host = (HostPlan *)plan;
    if (!host)
        return;
    for (int i = 0; i < host->work.program.phase_count; i++)
        if (host->work.ffts[i])
            destroy_fftw(&host->work.program.shape, host->work.ffts[i]);
    free(host->work.program.tables);
    free(host);
}

static void finish_tile(const HostPlan *host, HostTile *tile) {
    const int width = host->kernel->width;
    tile->bundles =
        (int)round_up(ceil_div(tile->count, width), 1 + host->work.program.shape.is_paired);
    for (int i = tile->count; i < tile->bundles * width; i++)
        tile->lines[i] = tile->lines[i - 1];
    host->kernel->run(tile);
    tile->count = 0;
}

static pencil_status run_pass(UNUSED Stream stream, const LinePlan *plan, const LineRun *run) {
    enum { WORTH_CHECKING = 1 << 20 };
    const HostPlan *host = (const HostPlan *)plan;
    const LineProgram *program = &host->work.program;
    const int64_t *count = run->from->box.count;
    TRY(plan->held_bytes < WORTH_CHECKING ? PENCIL_OK : check_fftw_has_room(plan->held_bytes));
    HostTile tile = {.work = &host->work, .run = run};
    const int64_t row = count[program->inner] << program->shape.lane_bits;
    for (int64_t outer = 0; outer < count[program->outer]; outer++)
        for (int64_t i = 0; i < row; i++) {
            tile.lines[tile.count++] =
                (TileLine){i >> program->shape.lane_bits, outer, i & program->shape.lane_bits};
            /* Only lines of the same row may be twins. */
            if (tile.count == program->shape.lines || (i == row - 1 && program->shape.is_paired))
                finish_tile(host, &tile);
        }
    if (tile.count > 0)
        finish_tile(host, &tile);
    return PENCIL_OK;
}

const FourierOps HOST_FOURIER = {"fftw",   load_fftw,        plan_passes,      destroy_pass,
                                 run_pass, host_interpolate, host_add_product, host_solve_lines};
