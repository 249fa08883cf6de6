#include "step.h"

#include "elements/dtype.h"
#include "movement/movement.h"
#include "operations/benchmark.h"
#include "operations/mismatches.h"

#include <inttypes.h>

static const pencil_pattern ZERO = {.kind = PENCIL_PATTERN_CONSTANT};

static void start_step(Step *step, const StepKind *kind, const char *name, pencil_context *context,
                       const pencil_workload *workload, pencil_field_settings input,
                       pencil_field_settings output) {
    *step = (Step){.kind = kind,
                   .name = name,
                   .workload = workload,
                   .weight = 1,
                   .bytes = volume(workload->grid.gdims) * dtype_bytes(workload->dtype),
                   .pattern.kind = PENCIL_PATTERN_RANDOM,
                   .input = field_outline(context, &workload->grid, &input),
                   .output = field_outline(context, &workload->grid, &output),
                   .output_settings = output};
}

/* Pooled buffers may hold an earlier benchmark's output, so no seed is used twice. */
static pencil_status seed_input(Step *step) {
    step->pattern.seed = ++step->input.context->seeds_used;
    return pencil_fill(&step->input, &step->pattern);
}

static pencil_status check_box(const Step *step, const pencil_field *field, Box box,
                               const pencil_pattern *pattern) {
    MismatchTally tally;
    TRY(tally_mismatches(field, box, pattern, &tally));
    if (tally.count == 0)
        return PENCIL_OK;
    return FAIL(PENCIL_WRONG_RESULT, "step %s on %s wrote %" PRId64 " wrong elements on this rank",
                step->name, field->context->report.backend, tally.count);
}

static pencil_status verify_transpose(Step *step) {
    const pencil_field *output = &step->output;
    return team_vote(&output->context->team,
                     check_box(step, output, output->layout.owned, &step->pattern), NULL);
}

static pencil_status run_transpose(Step *step) {
    return pencil_transpose(&step->input, &step->output, PENCIL_TRANSPOSE_AUTO, PENCIL_BLOCKING);
}

/* The input survives under a second reference, so that every trial can start from it. */
static pencil_status share_input(Step *step) {
    field_release(&step->output);
    step->output = step->input;
    step->output.buffer->references++;
    return PENCIL_OK;
}

static pencil_status run_swapping_transpose(Step *step) {
    return pencil_transpose_as(&step->output, &step->output, &step->output_settings,
                               PENCIL_TRANSPOSE_AUTO);
}

static pencil_status seed_unshared_input(Step *step) {
    field_release(&step->output);
    return seed_input(step);
}

static const StepKind OUT_OF_PLACE = {seed_input, NULL, run_transpose, verify_transpose};
static const StepKind SWAPPING = {seed_unshared_input, share_input, run_swapping_transpose,
                                  verify_transpose};
static const StepKind OVERLAPPING = {seed_input, seed_input, run_transpose, verify_transpose};

/* The fields are not told of their buffer, so peers reach it as they would the caller's own. */
static pencil_status allocate_as_callers(Step *step, bool in_place) {
    int64_t input_bytes = round_up(step->input.layout.bytes, 256),
            output_bytes = step->output.layout.bytes;
    int64_t bytes = in_place ? max64(input_bytes, output_bytes) : input_bytes + output_bytes;
    TRY(pool_acquire(&step->input.context->pool, BUFFER_DEVICE, bytes, "the scratch pencils",
                     &step->shared));
    step->input.is_wrapped = step->output.is_wrapped = true;
    step->input.data = step->shared->allocation.data;
    step->output.data = in_place || bytes == 0 ? step->input.data : step->input.data + input_bytes;
    return PENCIL_OK;
}

pencil_status open_transpose_step(Step *step, pencil_context *context,
                                  const pencil_workload *workload, int index) {
    static const char *const NAMES[PENCIL_CYCLE_STEPS] = {"XY", "YZ", "ZY", "YX"};
    bool in_place = workload->transposes[index].in_place;
    const StepKind *kind = !in_place                  ? &OUT_OF_PLACE
                           : workload->callers_memory ? &OVERLAPPING
                                                      : &SWAPPING;
    start_step(step, kind, NAMES[index], context, workload, workload_input(workload, index),
               workload_output(workload, index));
    step->weight = workload->transposes[index].weight;
    if (workload->callers_memory)
        return allocate_as_callers(step, in_place);
    TRY(field_allocate(&step->input));
    return in_place ? PENCIL_OK : field_allocate(&step->output);
}

static Movement halo_step_movement(const Step *step) {
    pencil_halo_options options = workload_halo_options(step->workload);
    return halo_movement(field_spread(&step->input), &options);
}

static pencil_status seed_halo_field(Step *step) {
    TRY(seed_input(step));
    pencil_context *context = step->input.context;
    return complete(context, field_zero_margins(&step->input, context->queue.stream));
}

static pencil_status run_halo(Step *step) {
    pencil_halo_options options = workload_halo_options(step->workload);
    return pencil_update_halos(&step->input, &options, PENCIL_BLOCKING);
}

/* Within reach cells hold their periodic image. Beyond it they are still zero. */
static pencil_status check_halos(const Step *step) {
    const pencil_field *field = &step->input;
    Movement movement = halo_step_movement(step);
    Layout reached = field->layout;
    reached.owned = halo_reach(&movement, &field->layout);
    for (int dim = 0; dim < 3; dim++)
        reached.halo[dim] -= field->layout.owned.start[dim] - reached.owned.start[dim];
    Box beyond[6];
    for (int i = layout_margins(&reached, beyond) - 1; i >= 0; i--)
        TRY(check_box(step, field, beyond[i], &ZERO));
    return check_box(step, field, reached.owned, &step->pattern);
}

static pencil_status verify_halo(Step *step) {
    return team_vote(&step->input.context->team, check_halos(step), NULL);
}

pencil_status open_halo_step(Step *step, pencil_context *context, const pencil_workload *workload) {
    static const StepKind HALO = {seed_halo_field, NULL, run_halo, verify_halo};
    pencil_field_settings settings = workload_halo_field(workload);
    start_step(step, &HALO, "halo", context, workload, settings, settings);
    Movement movement = halo_step_movement(step);
    step->bytes = halo_bytes(&movement);
    return workload->callers_memory ? allocate_as_callers(step, true)
                                    : field_allocate(&step->input);
}

static pencil_status run_copy(Step *step) {
    pencil_context *context = step->input.context;
    Moment start = team_now(&context->team);
    pencil_status status =
        DEVICE_CALL(context, copy_bytes, context->queue.stream, step->output.data, step->input.data,
                    step->input.layout.bytes);
    return complete_timed(context, status, start);
}

pencil_status open_copy_step(Step *step, pencil_context *context, const pencil_workload *workload) {
    static const StepKind COPY = {seed_input, NULL, run_copy, NULL};
    pencil_field_settings settings = {
        .dtype = workload->dtype,
        .axis = workload->kind == PENCIL_WORKLOAD_HALO ? workload->halo_axis : 0};
    start_step(step, &COPY, "copy", context, workload, settings, settings);
    TRY(field_allocate(&step->input));
    return field_allocate(&step->output);
}

void close_step(Step *step) {
    field_release(&step->input);
    field_release(&step->output);
    Pool *pool = &step->input.context->pool;
    if (step->shared)
        exports_withdraw(&pool->exports, step->shared->allocation.data);
    pool_release(pool, step->shared);
}
