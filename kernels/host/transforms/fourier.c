/* Transforms on the host, one dimension at a time. Lines are gathered into a tile that stays in the
   cache, so FFTW only ever plans and runs small problems: its speed does not depend on the array's
   strides, it can measure without touching a field, and scaling costs no pass of its own. */
#include "host/host.h"

#include "base/failure.h"
#include "cosine.h"
#include "fftw.h"

#include <stdlib.h>
#include <string.h>

enum {
    ADJACENT_TILE_BYTES = 16 << 10, /* for lines that are contiguous */
    STRIDED_TILE_BYTES = 64 << 10,
    CACHE_LINE = 64,
};

/* The transforms along one dimension. */
typedef struct {
    void *plan;
    Execute *execute;
    int64_t inner;               /* elements from one point of a line to the next */
    int64_t lines;               /* in a tile */
    int64_t in_bytes, out_bytes; /* of a line */
} Pass;

typedef struct {
    Pass passes[3];
    int64_t tile_bytes;
} HostPlan;

static int64_t complex_bytes(const FftShape *shape) {
    return shape->is_double ? 16 : 8;
}

static Pass outline_pass(const FftShape *shape, int dim) {
    int64_t count[3] = {shape->count[0], shape->count[1], shape->count[2]};
    if (shape->is_real)
        count[0] = count[0] / 2 + 1;
    int64_t points = dim == 0 ? count[0] : shape->count[dim], line = points * complex_bytes(shape);
    Pass pass = {.inner = (dim > 0 ? count[0] : 1) * (dim > 1 ? count[1] : 1),
                 .in_bytes = line,
                 .out_bytes = line};
    if (shape->is_real && dim == 0)
        *(shape->is_inverse ? &pass.out_bytes : &pass.in_bytes) =
            shape->count[0] * complex_bytes(shape) / 2;
    if (pass.inner > 1)
        pass.lines = min64(pass.inner, max64(STRIDED_TILE_BYTES / line, 4));
    else if (shape->rank > 1 && dim < 2)
        pass.lines = min64(dim == 0 ? count[1] : 1, max64(ADJACENT_TILE_BYTES / line, 1));
    else
        pass.lines = min64(volume(count) / points, max64(ADJACENT_TILE_BYTES / line, 1));
    return pass;
}

static void plan_pass(const FftShape *shape, int dim, char *in, char *out, Pass *pass) {
    const Fftw *fftw = fftw_for(shape);
    int n = (int)shape->count[dim], lines = (int)pass->lines, inverse = shape->is_inverse;
    unsigned flags = planner_flags(shape, n);
    if (shape->is_real && dim == 0) {
        pass->execute = fftw->execute_real[inverse];
        pass->plan = fftw->plan_real[inverse](1, &n, lines, in, NULL, 1, inverse ? n / 2 + 1 : n,
                                              out, NULL, 1, inverse ? n : n / 2 + 1, flags);
        return;
    }
    int stride = pass->inner > 1 ? lines : 1, distance = pass->inner > 1 ? 1 : n;
    pass->execute = fftw->execute_complex;
    pass->plan = fftw->plan_complex(1, &n, lines, in, NULL, stride, distance, out, NULL, stride,
                                    distance, inverse ? 1 : -1, flags);
}

static void destroy(FftPlan *plan) {
    if (plan->shape.rank == 0) {
        destroy_cosines(plan);
        return;
    }
    HostPlan *host = plan->handle;
    for (int dim = 0; host && dim < 3; dim++)
        if (host->passes[dim].plan)
            fftw_for(&plan->shape)->destroy(host->passes[dim].plan);
    free(host);
}

static pencil_status plan_passes(const FftShape *shape, HostPlan *host) {
    int end = shape->first + shape->rank;
    for (int dim = shape->first; dim < end; dim++) {
        Pass pass = host->passes[dim] = outline_pass(shape, dim);
        int64_t bytes = pass.lines * max64(pass.in_bytes, pass.out_bytes);
        host->tile_bytes = max64(host->tile_bytes, round_up(bytes, CACHE_LINE));
    }
    char *tiles = aligned_alloc(CACHE_LINE, 2 * (size_t)host->tile_bytes);
    if (!tiles)
        return FAIL_NO_MEMORY("an FFT plan", 2 * host->tile_bytes, -1);
    pencil_status status = check_fftw_has_room(shape);
    for (int dim = shape->first; dim < end && status == PENCIL_OK; dim++) {
        plan_pass(shape, dim, tiles, tiles + host->tile_bytes, &host->passes[dim]);
        if (!host->passes[dim].plan)
            status = FAIL(PENCIL_SYSTEM_ERROR, "FFTW could not plan this transform");
    }
    free(tiles);
    return status;
}

static pencil_status make_plan(FftPlan *plan) {
    if (plan->shape.rank == 0)
        return plan_cosines(plan);
    HostPlan *host = plan->handle = calloc(1, sizeof *host);
    if (!host)
        return FAIL_NO_MEMORY("an FFT plan", sizeof *host, -1);
    pencil_status status = plan_passes(&plan->shape, host);
    plan->work_bytes = 2 * host->tile_bytes;
    if (status != PENCIL_OK)
        destroy(plan);
    return status;
}

static void scale_tile(char *tile, int64_t bytes, bool is_double, double scale) {
    if (is_double)
        for (int64_t i = 0; i < bytes / 8; i++)
            ((double *)tile)[i] *= scale;
    else
        for (int64_t i = 0; i < bytes / 4; i++)
            ((float *)tile)[i] *= (float)scale;
}

static void copy_rows(char *to, int64_t to_pitch, const char *from, int64_t from_pitch,
                      int64_t rows, int64_t bytes) {
    for (int64_t row = 0; row < rows; row++)
        memcpy(to + row * to_pitch, from + row * from_pitch, (size_t)bytes);
}

/* Over `outer` blocks, in each of which `inner` lines lie side by side. */
static void run_pass(const FftPlan *plan, int dim, int64_t outer, FftArrays arrays) {
    const HostPlan *host = plan->handle;
    const Pass *pass = &host->passes[dim];
    char *in = arrays.work, *out = arrays.work + host->tile_bytes;
    bool strided = pass->inner > 1;
    int64_t element = complex_bytes(&plan->shape), rows = strided ? plan->shape.count[dim] : 1;
    int64_t in_step = strided ? element : pass->in_bytes;
    int64_t out_step = strided ? element : pass->out_bytes;
    int64_t lines = strided ? pass->inner : outer, pitch = pass->inner * element;
    for (int64_t block = 0; block < (strided ? outer : 1); block++)
        for (int64_t line = 0; line < lines; line += pass->lines) {
            int64_t taken = min64(pass->lines, lines - line), start = block * rows * pitch;
            copy_rows(in, pass->lines * element, arrays.from + start + line * in_step, pitch, rows,
                      taken * in_step);
            pass->execute(pass->plan, in, out);
            if (arrays.scale != 1)
                scale_tile(out, pass->lines * pass->out_bytes, plan->shape.is_double, arrays.scale);
            copy_rows(arrays.to + start + line * out_step, pitch, out, pass->lines * element, rows,
                      taken * out_step);
        }
}

/* The two fastest dimensions a plane at a time, which is then still cached for the second. */
static void run_planes(const FftPlan *plan, FftArrays arrays) {
    const FftShape *shape = &plan->shape;
    const Pass *along_rows = ((const HostPlan *)plan->handle)->passes;
    bool rows_last = shape->is_real && shape->is_inverse;
    for (int64_t plane = 0; plane < shape->count[2]; plane++) {
        char *both = rows_last ? arrays.from : arrays.to;
        if (!rows_last)
            run_pass(plan, 0, shape->count[1], arrays);
        run_pass(plan, 1, 1, (FftArrays){both, both, arrays.work, 1});
        if (rows_last)
            run_pass(plan, 0, shape->count[1], arrays);
        arrays.from += shape->count[1] * along_rows->in_bytes;
        arrays.to += shape->count[1] * along_rows->out_bytes;
    }
}

static pencil_status transform(UNUSED Stream stream, const FftPlan *plan, const FftArrays *arrays) {
    const FftShape *shape = &plan->shape;
    bool rows_last = shape->is_real && shape->is_inverse;
    char *both = rows_last ? arrays->from : arrays->to;
    TRY(check_fftw_has_room(shape));
    if (shape->rank == 0) {
        run_cosines(plan, arrays);
        return PENCIL_OK;
    }
    bool has_last_pass = shape->rank == 3;
    if (has_last_pass && rows_last)
        run_pass(plan, 2, 1, (FftArrays){both, both, arrays->work, 1});
    int64_t outer = 1;
    for (int dim = shape->first + 1; dim < 3; dim++)
        outer *= shape->count[dim];
    if (shape->rank > 1)
        run_planes(plan, *arrays);
    else
        run_pass(plan, shape->first, outer, *arrays);
    if (has_last_pass && !rows_last)
        run_pass(plan, 2, 1, (FftArrays){both, both, arrays->work, 1});
    return PENCIL_OK;
}

const FourierOps HOST_FOURIER = {"fftw",           load_fftw,       make_plan,
                                 destroy,          transform,       host_mode_work_bytes,
                                 host_visit_modes, host_solve_lines};
