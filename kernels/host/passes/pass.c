/* Line passes on the host. A tile stays in the cache, so FFTW only ever plans and runs small
   problems: its speed does not depend on the field's strides, and it can measure without touching
   a field. It has the cosines itself, but only its real FFT uses vector instructions. */
#include "host/host.h"

#include "base/failure.h"
#include "fftw.h"
#include "tile.h"

#include <stdlib.h>

enum { CACHE_LINE = 64 };

typedef struct {
    LinePlan plan;
    LineProgram program;
    TileWork work;
    void *ffts[MOST_PHASES];
} HostPlan;

static int64_t cell_bytes(const TileShape *shape) {
    return shape->is_double ? 16 : 8;
}

/* Lines that lie side by side are taken a few cache lines at a time, and others only so many that
   FFTW's call is worth making. */
static void choose_tile(const LinePass *pass, LineProgram *program, TileWork *work) {
    enum {
        ALONG_BYTES = 32 << 10,
        INTERLEAVED_BYTES = 144 << 10,
        ACROSS_BYTES = 256 << 10,
        ACROSS_RUN = 4 * CACHE_LINE
    };
    TileShape *shape = &program->shape;
    bool interleaves = !program->reads_along &&
                       (!program->writes_along || pass->step == MODES_BINNED) &&
                       pass->first.kind == PENCIL_BASIS_FOURIER && shape->from.lanes == 2;
    /* An odd number of cache lines, so that the tile's lines fall in different sets. */
    int64_t bytes = (ceil_div(shape->pitch * cell_bytes(shape), CACHE_LINE) | 1) * CACHE_LINE;
    shape->pitch = (int)(bytes / cell_bytes(shape));
    int64_t lines = ALONG_BYTES / bytes;
    if (interleaves)
        lines = max64(4, INTERLEAVED_BYTES / bytes);
    else if (!program->reads_along || !program->writes_along)
        lines =
            min64(ACROSS_BYTES / bytes, ACROSS_RUN / (cell_bytes(shape) / 2 * shape->from.lanes));
    int64_t row = pass->from.box.count[program->inner] << shape->lane_bits;
    lines =
        max64(1, min64(min64(lines, MOST_TILE_LINES), row * pass->from.box.count[program->outer]));
    /* A tile takes whole rows, or an even share of one. */
    shape->lines = (int)(row < lines ? lines - lines % row : ceil_div(row, ceil_div(row, lines)));
    if (interleaves && row > lines)
        shape->lines = (int)round_up(shape->lines, CACHE_LINE / cell_bytes(shape));
    work->line_step = interleaves ? 1 : shape->pitch;
    work->cell_step = interleaves ? shape->lines : 1;
    if (program->phase_count == 1 && program->phases->kind == PHASE_LIBRARY && !shape->from.slots &&
        !shape->to.slots && program->reads_along && program->writes_along)
        work->dense_output =
            round_up(cell_bytes(shape) / 2 * shape->from.lanes * shape->from.count * shape->lines,
                     CACHE_LINE);
}

static char *fft_array(const HostPlan *host, char *tile, const Phase *phase, bool is_output) {
    if (host->work.dense_output)
        return is_output ? tile + host->work.dense_output : tile;
    return tile + (is_output ? phase->to : phase->start) * host->work.cell_step *
                      cell_bytes(&host->program.shape);
}

static void *plan_fft(const LinePass *pass, const HostPlan *host, const Phase *phase, char *tile) {
    const TileShape *shape = &host->program.shape;
    const Fftw *fftw = fftw_for(shape->is_double);
    char *from = fft_array(host, tile, phase, false), *to = fft_array(host, tile, phase, true);
    unsigned flags = planner_flags(pass, phase->count);
    int pitch = (int)host->work.line_step, step = (int)host->work.cell_step,
        back = phase->is_backward;
    int from_pitch =
        host->work.dense_output ? shape->from.count : pitch << (phase->is_real && !back);
    int to_pitch = host->work.dense_output ? shape->to.count : pitch << (phase->is_real && back);
    if (!phase->is_real)
        return fftw->plan_complex(1, &phase->count, shape->lines, from, NULL, step, from_pitch, to,
                                  NULL, step, to_pitch, back ? 1 : -1, flags);
    return fftw->plan_real[back](1, &phase->count, shape->lines, from, NULL, 1, from_pitch, to,
                                 NULL, 1, to_pitch, flags);
}

static pencil_status plan_ffts(const LinePass *pass, HostPlan *host, char *tile) {
    const LineProgram *program = &host->program;
    TRY(load_fftw((char[32]){0}));
    TRY(check_fftw_has_room(host->plan.held_bytes));
    for (int i = 0; i < program->phase_count; i++)
        if (program->phases[i].kind == PHASE_LIBRARY &&
            !(host->ffts[i] = plan_fft(pass, host, &program->phases[i], tile)))
            return FAIL(PENCIL_SYSTEM_ERROR, "FFTW could not plan this transform");
    return PENCIL_OK;
}

static pencil_status plan_pass(const LinePass *pass, LinePlan **plan) {
    HostPlan *host = calloc(1, sizeof *host);
    *plan = (LinePlan *)host;
    if (!host)
        return FAIL_NO_MEMORY("an FFT's plan", sizeof *host, -1);
    const TileShape *shape = &host->program.shape;
    TRY(line_program_write(pass, 0, &host->program));
    host->work = (TileWork){.program = &host->program,
                            .box = pass->from.box,
                            .scale = pass->step == MODES_DIVIDED ? 1 : pass->scale,
                            .factor = pass->scale,
                            .shells = pass->shells,
                            .spectra = pass->spectra};
    choose_tile(pass, &host->program, &host->work);
    host->plan = (LinePlan){shape->lines * cell_bytes(shape) * shape->pitch, line_plan_bytes(pass)};
    if (!pass->first.kind)
        return PENCIL_OK;
    char *tile = aligned_alloc(CACHE_LINE, (size_t)host->plan.work_bytes);
    pencil_status status = tile ? plan_ffts(pass, host, tile)
                                : FAIL_NO_MEMORY("an FFT's plan", host->plan.work_bytes, -1);
    free(tile);
    return status;
}

static pencil_status plan_passes(UNUSED Device *device, const LinePass *passes, int count,
                                 LinePlan **plans) {
    for (int i = 0; i < count; i++)
        TRY(plan_pass(&passes[i], &plans[i]));
    return PENCIL_OK;
}

static void destroy_pass(LinePlan *plan) {
    HostPlan *host = (HostPlan *)plan;
    if (!host)
        return;
    for (int i = 0; i < host->program.phase_count; i++)
        if (host->ffts[i])
            fftw_for(host->program.shape.is_double)->destroy(host->ffts[i]);
    free(host->program.tables);
    free(host);
}

static void run_tile(const HostPlan *host, const HostTile *tile) {
    const LineProgram *program = &host->program;
    const Fftw *fftw = fftw_for(program->shape.is_double);
    char *cells = tile->run->work;
    tile_load(tile);
    for (int i = 0; i < program->phase_count; i++) {
        const Phase *phase = &program->phases[i];
        if (phase->kind != PHASE_LIBRARY)
            tile_run_phase(tile, phase);
        else
            (phase->is_real ? fftw->execute_real[phase->is_backward] : fftw->execute_complex)(
                host->ffts[i], fft_array(host, cells, phase, false),
                fft_array(host, cells, phase, true));
    }
    if (program->shape.to.count > 0)
        tile_store(tile);
}

static pencil_status run_pass(UNUSED Stream stream, const LinePlan *plan, const LineRun *run) {
    enum { WORTH_CHECKING = 1 << 20 };
    const HostPlan *host = (const HostPlan *)plan;
    const LineProgram *program = &host->program;
    const int64_t *count = run->from->box.count;
    TRY(plan->held_bytes < WORTH_CHECKING ? PENCIL_OK : check_fftw_has_room(plan->held_bytes));
    HostTile tile = {.work = &host->work, .run = run};
    const int64_t row = count[program->inner] << program->shape.lane_bits;
    for (int64_t outer = 0; outer < count[program->outer]; outer++)
        for (int64_t i = 0; i < row; i++) {
            tile.lines[tile.count++] =
                (TileLine){i >> program->shape.lane_bits, outer, i & program->shape.lane_bits};
            if (tile.count < program->shape.lines && (i < row - 1 || row < program->shape.lines))
                continue;
            run_tile(host, &tile);
            tile.count = 0;
        }
    if (tile.count > 0)
        run_tile(host, &tile);
    return PENCIL_OK;
}

const FourierOps HOST_FOURIER = {"fftw",   load_fftw,        plan_passes,      destroy_pass,
                                 run_pass, host_interpolate, host_add_product, host_solve_lines};
