/* The steps of the FFT workload. Their signal is a product of chirps, one along each axis, whose
   transform is known in closed form and as large at one point as at any other. So each step's
   output is compared with values that no FFT computed, and no wrong point can hide behind a peak.
 */
#include "elements/dtype.h"
#include "operations/benchmark.h"
#include "operations/transforms/product.h"
#include "script/call.h"
#include "step.h"

#include <complex.h>
#include <math.h>

/* Along an axis of n points the chirp is exp(i pi j (j + shift) / n), or its real part. */
typedef struct {
    const int64_t *gdims;
    int64_t shift[3];
    double complex sum[3];
    bool is_real, is_transformed;
    double factor;
} Chirps;

static double complex chirp(int64_t j, int64_t shift, int64_t points) {
    return cexp(I * M_PI * (double)(j * ((j + shift) % (2 * points)) % (2 * points)) /
                (double)points);
}

/* Completing the square leaves the sum of the chirp times another chirp. */
static double complex chirp_mode(const Chirps *chirps, int dim, int64_t k) {
    int64_t points = chirps->gdims[dim];
    return chirps->sum[dim] * conj(chirp(k, 2 * points - chirps->shift[dim], points));
}

static void chirp_entry(const void *user, int dim, int64_t index, void *entry) {
    const Chirps *chirps = user;
    int64_t points = chirps->gdims[dim];
    double complex value, image;
    if (chirps->is_transformed) {
        value = chirp_mode(chirps, dim, index);
        image = chirp_mode(chirps, dim, (points - index) % points);
    } else {
        value = image = chirp(index, chirps->shift[dim], points);
    }
    if (chirps->is_real)
        value = (value + conj(image)) / 2;
    *(double complex *)entry = dim == 0 ? -chirps->factor * value : value;
}

static pencil_status write_subtraction(Script *script, void *chirps) {
    return script_add_product(script, script->out, 0, chirp_entry, chirps);
}

static pencil_status subtract_signal(const Step *step, pencil_field *field, bool is_transformed,
                                     double factor) {
    Chirps chirps = {.gdims = step->workload->grid.gdims,
                     .is_real = step->fft.real_nx > 0,
                     .is_transformed = is_transformed,
                     .factor = factor};
    for (int dim = 0; dim < 3; dim++) {
        int64_t points = chirps.gdims[dim];
        /* Of the parity that makes it periodic. */
        chirps.shift[dim] = points % 2 + 2 * (int64_t)((step->pattern.seed + dim) % points);
        for (int64_t j = 0; j < points; j++)
            chirps.sum[dim] += chirp(j, chirps.shift[dim], points);
    }
    return perform(&(Call){.name = "chirps",
                           .context = field->context,
                           .out = field,
                           .write = write_subtraction,
                           .arguments = &chirps,
                           .is_once = true,
                           .stream = PENCIL_BLOCKING});
}

static pencil_status seed(Step *step) {
    step->pattern.seed = ++step->input.context->seeds_used;
    TRY(pencil_fill(&step->input, &(pencil_pattern){.kind = PENCIL_PATTERN_CONSTANT}));
    return subtract_signal(step, &step->input, step->fft.is_inverse, -1);
}

static pencil_status run(Step *step) {
    pencil_fft_options options = {.inverse = step->fft.is_inverse,
                                  .real_nx = step->fft.is_inverse ? step->fft.real_nx : 0};
    return pencil_fft(&step->input, &step->output, &options, PENCIL_BLOCKING);
}

static pencil_status verify(Step *step) {
    pencil_context *context = step->output.context;
    pencil_report report = context->report;
    double errors[2] = {0, 0};
    TRY(subtract_signal(step, &step->output, !step->fft.is_inverse, 1));
    TRY(pencil_reduce(&step->output, &(pencil_reduction){.op = PENCIL_ABSMAX}, errors));
    context->report = report;
    double size = step->fft.is_inverse ? 1 : sqrt((double)volume(step->workload->grid.gdims));
    double allowed = dtype_as_lanes(step->workload->dtype).scalar == PENCIL_F32 ? 1e-4 : 1e-11;
    if (errors[0] <= allowed * size && errors[1] <= allowed * size)
        return PENCIL_OK;
    return FAIL(PENCIL_WRONG_RESULT, "the %s FFT on %s has a relative error of %g", step->name,
                report.backend, (errors[0] + errors[1]) / size);
}

pencil_status open_fft_step(Step *step, pencil_context *context, const pencil_workload *workload,
                            bool is_inverse) {
    static const StepKind FFT = {seed, NULL, run, verify};
    Fft fft = fft_of_whole(&workload->grid, workload->dtype);
    pencil_grid_settings grid;
    pencil_field_settings settings = workload_fft_input(workload);
    pencil_field signal = field_outline(context, &workload->grid, &settings);
    settings = workload_fft_output(workload, &grid);
    pencil_field modes = field_outline(context, &grid, &settings);
    fft.is_inverse = is_inverse;
    *step = (Step){.kind = &FFT,
                   .name = is_inverse ? "inverse" : "forward",
                   .workload = workload,
                   .weight = 1,
                   .bytes = (volume(signal.grid.gdims) * dtype_bytes(workload->dtype) +
                             volume(grid.gdims) * dtype_bytes(settings.dtype)) /
                            2,
                   .input = is_inverse ? modes : signal,
                   .output = is_inverse ? signal : modes,
                   .fft = fft};
    TRY(field_allocate(&step->input));
    return field_allocate(&step->output);
}
