/* Cosine transforms on the host, one dimension at a time, as transforms/cosine.h describes. Placing
   is the copy of some lines into a tile, and turning the copy back, so neither costs a pass. FFTW
   has these kinds itself, but only its real FFT uses vector instructions. */
#include "cosine.h"

#include "arithmetic/transforms/cosine.h"
#include "arithmetic/transforms/modes.h"
#include "base/failure.h"
#include "fftw.h"

#include <limits.h>
#include <stdlib.h>

enum {
    TILE_LINES = 16,
    TILE_BYTES = 256 << 10, /* at most, unless one line is longer */
    CACHE_LINE = 64,
    SIDE_BY_SIDE = 8, /* where so many lines interleave, they are copied point by point together */
    AHEAD = 8         /* points by which those are prefetched */
};

typedef struct {
    Turn turn;
    Mode t;
} Twist;

/* The transforms along one dimension. Distances are in reals. */
typedef struct {
    CosineAxis axis;
    void *plan;
    Placement *placements;
    Twist *twists;
    int64_t inner; /* from one point of a line to the next, and so the lines that interleave */
    int64_t lines; /* in a tile */
    int64_t pitch; /* from one of those to the next, as reals and as modes alike */
} Pass;

typedef struct {
    Pass passes[3];
    int64_t tile_bytes;
} CosinePlan;

/* Some lines of the array, and their two tiles. */
typedef struct {
    const char *from;
    char *to, *reals, *modes;
    int64_t starts[TILE_LINES], lines;
    double scale;
} Batch;

static int64_t real_bytes(const FftShape *shape) {
    return shape->is_double ? 8 : 4;
}

static Pass outline_pass(const FftShape *shape, int dim) {
    Pass pass = {.axis = cosine_axis(shape, dim), .inner = shape->lanes};
    for (int below = 0; below < dim; below++)
        pass.inner *= shape->count[below];
    /* An odd number of cache lines, so that the tile's lines fall in different sets. */
    int64_t bytes =
        (ceil_div((pass.axis.length + 2) * real_bytes(shape), CACHE_LINE) | 1) * CACHE_LINE;
    pass.pitch = bytes / real_bytes(shape);
    pass.lines = min64(min64(TILE_LINES, max64(1, TILE_BYTES / bytes)),
                       volume(shape->count) * shape->lanes / pass.axis.points);
    return pass;
}

static pencil_status plan_pass(const FftShape *shape, Pass *pass, char *reals, char *modes) {
    int64_t length = pass->axis.length;
    pass->placements = malloc((size_t)cosine_table_bytes(length));
    if (!pass->placements)
        return FAIL_NO_MEMORY("an FFT plan", cosine_table_bytes(length), -1);
    pass->twists = (Twist *)(pass->placements + length);
    for (int64_t i = 0; i < length; i++)
        pass->placements[i] = cosine_place(&pass->axis, i);
    for (int64_t m = 0; m <= length / 2; m++) {
        Turn turn = cosine_turn(&pass->axis, m);
        pass->twists[m] = (Twist){turn, {cos(M_PI * turn.angle), -sin(M_PI * turn.angle)}};
    }
    TRY(check_fftw_has_room(shape));
    int n = (int)length, pitch = (int)pass->pitch;
    bool back = pass->axis.is_backward;
    pass->plan = fftw_for(shape)->plan_real[back](
        1, &n, (int)pass->lines, back ? modes : reals, NULL, 1, back ? pitch / 2 : pitch,
        back ? reals : modes, NULL, 1, back ? pitch : pitch / 2, planner_flags(shape, length));
    return pass->plan ? PENCIL_OK : FAIL(PENCIL_SYSTEM_ERROR, "FFTW could not plan this transform");
}

static pencil_status plan_passes(const FftShape *shape, CosinePlan *host) {
    for (int dim = 0; dim < 3; dim++) {
        if (!shape->cosines[dim])
            continue;
        Pass pass = host->passes[dim] = outline_pass(shape, dim);
        if (pass.pitch > INT_MAX)
            return FAIL_PARAM("kinds", "FFTW cannot take a line this long; use kind 2 or 3");
        host->tile_bytes = max64(host->tile_bytes, pass.lines * pass.pitch * real_bytes(shape));
    }
    char *tiles = aligned_alloc(CACHE_LINE, 2 * (size_t)host->tile_bytes);
    if (!tiles)
        return FAIL_NO_MEMORY("an FFT plan", 2 * host->tile_bytes, -1);
    pencil_status status = PENCIL_OK;
    for (int dim = 0; dim < 3 && status == PENCIL_OK; dim++)
        if (shape->cosines[dim])
            status = plan_pass(shape, &host->passes[dim], tiles, tiles + host->tile_bytes);
    free(tiles);
    return status;
}

void destroy_cosines(FftPlan *plan) {
    CosinePlan *host = plan->handle;
    for (int dim = 0; dim < 3; dim++) {
        if (host->passes[dim].plan)
            fftw_for(&plan->shape)->destroy(host->passes[dim].plan);
        free(host->passes[dim].placements);
    }
    free(host);
}

pencil_status plan_cosines(FftPlan *plan) {
    CosinePlan *host = plan->handle = calloc(1, sizeof *host);
    if (!host)
        return FAIL_NO_MEMORY("an FFT plan", sizeof *host, -1);
    pencil_status status = plan_passes(&plan->shape, host);
    plan->work_bytes = 2 * host->tile_bytes;
    if (status != PENCIL_OK)
        destroy_cosines(plan);
    return status;
}

ALWAYS_INLINE double get(const char *reals, bool is_double, int64_t i) {
    return is_double ? ((const double *)reals)[i] : ((const float *)reals)[i];
}

ALWAYS_INLINE void put(char *reals, bool is_double, int64_t i, double value) {
    if (is_double)
        ((double *)reals)[i] = value;
    else
        ((float *)reals)[i] = (float)value;
}

/* Lines that interleave have their points far apart, where the processor does not look ahead. */
ALWAYS_INLINE void prefetch(const char *array, bool is_double, const Pass *pass, const Batch *batch,
                            int64_t point) {
    int64_t bytes = is_double ? 8 : 4;
    for (int64_t line = 0; point >= 0 && line < batch->lines; line += CACHE_LINE / bytes)
        __builtin_prefetch(array + (batch->starts[line] + point * pass->inner) * bytes);
}

/* These two take the batch's lines from `first` to `end` together. */
ALWAYS_INLINE void place(const Pass *pass, const Batch *batch, bool is_double, bool is_backward,
                         int64_t first, int64_t end) {
    for (int64_t i = 0; i < pass->axis.length; i++) {
        Placement placed = pass->placements[i];
        if (end - first > 1 && i + AHEAD < pass->axis.length)
            prefetch(is_backward ? batch->to : batch->from, is_double, pass, batch,
                     pass->placements[i + AHEAD].point);
        for (int64_t line = first; line < end; line++) {
            int64_t point = batch->starts[line] + placed.point * pass->inner;
            int64_t slot = line * pass->pitch + placed.slot;
            if (is_backward)
                put(batch->to, is_double, point,
                    placed.weight * get(batch->reals, is_double, slot));
            else
                put(batch->reals, is_double, slot,
                    placed.weight * get(batch->from, is_double, point));
        }
    }
}

ALWAYS_INLINE void turn(const Pass *pass, const Batch *batch, bool is_double, bool is_backward,
                        int64_t first, int64_t end) {
    for (int64_t m = 0; m <= pass->axis.length / 2; m++) {
        Twist twist = pass->twists[m];
        const int64_t *index = twist.turn.index;
        double scale = is_backward ? batch->scale : 2 * batch->scale;
        double weight[2] = {scale * twist.turn.weight[0], -scale * twist.turn.weight[1]};
        for (int i = 0; i < 2 && end - first > 1 && m + AHEAD <= pass->axis.length / 2; i++)
            prefetch(is_backward ? batch->from : batch->to, is_double, pass, batch,
                     pass->twists[m + AHEAD].turn.index[i]);
        for (int64_t line = first; line < end; line++) {
            int64_t mode = line * pass->pitch + 2 * m, start = batch->starts[line];
            int64_t at[2] = {start + index[0] * pass->inner, start + index[1] * pass->inner};
            if (is_backward) {
                Mode pair = {weight[0] * get(batch->from, is_double, at[0]),
                             index[1] < 0 ? 0 : weight[1] * get(batch->from, is_double, at[1])};
                Mode value = mode_product((Mode){twist.t.re, -twist.t.im}, pair);
                put(batch->modes, is_double, mode, value.re);
                put(batch->modes, is_double, mode + 1, value.im);
                continue;
            }
            Mode pair = mode_product(twist.t, (Mode){get(batch->modes, is_double, mode),
                                                     get(batch->modes, is_double, mode + 1)});
            if (index[0] >= 0)
                put(batch->to, is_double, at[0], weight[0] * pair.re);
            if (index[1] >= 0)
                put(batch->to, is_double, at[1], weight[1] * pair.im);
        }
    }
}

ALWAYS_INLINE void copy_lines(const Pass *pass, const Batch *batch, bool is_double,
                              bool is_backward, bool places) {
    if (pass->inner >= SIDE_BY_SIDE && places)
        place(pass, batch, is_double, is_backward, 0, batch->lines);
    else if (pass->inner >= SIDE_BY_SIDE)
        turn(pass, batch, is_double, is_backward, 0, batch->lines);
    for (int64_t line = 0; pass->inner < SIDE_BY_SIDE && line < batch->lines; line++)
        if (places)
            place(pass, batch, is_double, is_backward, line, line + 1);
        else
            turn(pass, batch, is_double, is_backward, line, line + 1);
}

/* By value, so that the compiler need not fear that a store changes them. */
ALWAYS_INLINE void run_batch(const Fftw *fftw, const Pass pass, const Batch batch, bool is_double) {
    if (pass.axis.is_backward) {
        copy_lines(&pass, &batch, is_double, true, false);
        fftw->execute_real[1](pass.plan, batch.modes, batch.reals);
        copy_lines(&pass, &batch, is_double, true, true);
    } else {
        copy_lines(&pass, &batch, is_double, false, true);
        fftw->execute_real[0](pass.plan, batch.reals, batch.modes);
        copy_lines(&pass, &batch, is_double, false, false);
    }
}

/* Over `reals` reals from `start` on, which are whole lines. The first pass reads `from` and
   scales, and the others work in place. */
static void run_pass(const FftPlan *plan, const FftArrays *arrays, int dim, int64_t start,
                     int64_t reals) {
    const CosinePlan *host = plan->handle;
    const FftShape *shape = &plan->shape;
    const Pass *pass = &host->passes[dim];
    bool is_first = (dim < 1 || !shape->cosines[0]) && (dim < 2 || !shape->cosines[1]);
    Batch batch = {.from = is_first ? arrays->from : arrays->to,
                   .to = arrays->to,
                   .reals = arrays->work,
                   .modes = arrays->work + host->tile_bytes,
                   .scale = is_first ? arrays->scale : 1};
    int64_t lines = reals / pass->axis.points, across = 0;
    for (int64_t done = 0; done < lines; done += batch.lines) {
        batch.lines = min64(pass->lines, lines - done);
        for (int64_t line = 0; line < batch.lines; line++) {
            batch.starts[line] = start + across++;
            if (across == pass->inner) {
                start += pass->inner * pass->axis.points;
                across = 0;
            }
        }
        if (shape->is_double)
            run_batch(fftw_for(shape), *pass, batch, true);
        else
            run_batch(fftw_for(shape), *pass, batch, false);
    }
}

/* The two fastest dimensions some planes at a time, which are then still cached for the second. */
void run_cosines(const FftPlan *plan, const FftArrays *arrays) {
    const FftShape *shape = &plan->shape;
    int64_t plane = shape->lanes * shape->count[0] * shape->count[1], all = plane * shape->count[2];
    int64_t step = plane * max64(1, TILE_BYTES / (plane * real_bytes(shape)));
    for (int64_t start = 0; start < all; start += step)
        for (int dim = 0; dim < 2; dim++)
            if (shape->cosines[dim])
                run_pass(plan, arrays, dim, start, min64(step, all - start));
    if (shape->cosines[2])
        run_pass(plan, arrays, 2, 0, all);
}
