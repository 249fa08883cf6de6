#include "spectral/modes.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static pencil_status bin_lane(Analysis *analysis, const pencil_field *field, int lane,
                              ModeTask task) {
    if (!analysis_transforms(analysis))
        return analysis_visit(analysis, field, task);
    TRY(analysis_forward(analysis, field, lane));
    return analysis_visit(analysis, &analysis->modes, task);
}

/* `task.shells` is on the device, and `sums` the same on the host. */
static pencil_status bin_lanes(Analysis *analysis, const pencil_field *field, ModeTask task,
                               pencil_shell *sums) {
    pencil_context *context = field->context;
    Stream stream = context->queue.stream;
    int64_t bytes = task.shell_count * (int64_t)sizeof *sums;
    TRY(team_vote(&context->team, queue_settle(&context->queue), NULL));
    TRY(complete(context, DEVICE_CALL(context, set_bytes, stream, task.shells, 0, bytes)));
    for (int lane = 0; lane < field->settings.dtype.lanes; lane++)
        TRY(bin_lane(analysis, field, lane, task));
    TRY(complete(context, DEVICE_CALL(context, copy_bytes, stream, sums, task.shells, bytes)));
    for (int64_t shell = 0; shell < task.shell_count; shell++)
        sums[shell].modes /= field->settings.dtype.lanes;
    return sum_over_ranks(context, &sums->energy, 2 * task.shell_count);
}

static pencil_status sum_shells(Analysis *analysis, const pencil_field *field, int64_t count,
                                pencil_shell *shells) {
    pencil_context *context = field->context;
    ModeTask task = {.op = MODES_BIN,
                     .factor = 0.5 * analysis->amplitude * analysis->amplitude,
                     .real_nx = analysis->real_nx,
                     .shell_count = count};
    int64_t bytes = count * (int64_t)sizeof *shells;
    Buffer *on_device;
    TRY(pool_acquire(&context->pool, BUFFER_DEVICE, bytes, "the shells", &on_device));
    task.shells = (double *)on_device->allocation.data;
    pencil_status status;
    pencil_shell *sums = team_calloc(&context->team, count, sizeof *sums, &status);
    if (sums)
        status = bin_lanes(analysis, field, task, sums);
    if (sums && shells)
        memcpy(shells, sums, (size_t)bytes);
    free(sums);
    pool_release(&context->pool, on_device);
    return status;
}

static pencil_status resolve(const pencil_field *field, const pencil_spectrum_options *options,
                             pencil_spectrum_options *resolved, int64_t *count) {
    *resolved = options ? *options : (pencil_spectrum_options){0};
    pencil_description input = field_description(field);
    double shells;
    TRY(spectrum_result(&input, "field", resolved, &shells));
    if (shells > INT_MAX)
        return FAIL_PARAM("lengths",
                          "these lengths and points make %.15g shells; give lengths in "
                          "a smaller unit",
                          shells);
    *count = (int64_t)shells;
    return PENCIL_OK;
}

pencil_status pencil_spectrum_shells(const pencil_field *field,
                                     const pencil_spectrum_options *options, int64_t *count) {
    REQUIRE(field);
    REQUIRE(count);
    return resolve(field, options, &(pencil_spectrum_options){0}, count);
}

pencil_status pencil_spectrum(const pencil_field *field, const pencil_spectrum_options *options,
                              pencil_shell *shells) {
    REQUIRE(field);
    pencil_spectrum_options resolved;
    int64_t count = 0;
    TRY(team_object(&field->context->team, resolve(field, options, &resolved, &count)));
    Analysis analysis = {.lengths = resolved.lengths};
    TRY(analysis_open(&analysis, field));
    return analysis_close(&analysis, sum_shells(&analysis, field, count, shells));
}
