/* Work on a field's transform. What depends on one axis alone, such as a wavenumber, is computed
   into a table on the host, which leaves the device a few additions for each mode. */
#include "modes.h"

#include "description.h"
#include "dtype.h"
#include "operations/allreduce.h"
#include "team/clock.h"

#include <stdlib.h>

static pencil_status queue_visit(const pencil_field *field, ModeTask *task, const double *tables,
                                 int64_t bytes, char *on_device) {
    pencil_context *context = field->context;
    TRY(DEVICE_CALL(context, copy_bytes, context->queue.stream, on_device, tables, bytes));
    return context->device->fourier->visit_modes(context->queue.stream, task);
}

pencil_status field_visit_modes(const pencil_field *field, ModeTask task, TableEntry *entry,
                                const void *user) {
    pencil_context *context = field->context;
    Box box = field->layout.owned;
    int64_t width = task.op == MODES_SUBTRACT ? 2 : 1, next = 0;
    int64_t bytes = (box.count[0] + box.count[1] + box.count[2]) * width * (int64_t)sizeof(double);
    TRY(team_vote(&context->team, queue_settle(&context->queue), NULL));
    Buffer *workspace;
    TRY(pool_acquire_workspace(&context->pool, BUFFER_DEVICE, bytes, &workspace));
    pencil_status status;
    double *tables = team_calloc(&context->team, bytes, 1, &status);
    if (tables) {
        int64_t start_ns = now_ns();
        task.cells = field_cells(field, box);
        for (int dim = 0; dim < 3; dim++) {
            task.table[dim] = (const double *)workspace->allocation.data + next;
            for (int64_t i = 0; i < box.count[dim]; i++, next += width)
                entry(user, dim, box.start[dim] + i, tables + next);
        }
        status = complete_timed(
            context, queue_visit(field, &task, tables, bytes, workspace->allocation.data),
            start_ns);
    }
    free(tables);
    pool_release(&context->pool, workspace);
    return status;
}

pencil_status analysis_count(Analysis *analysis, pencil_status status) {
    analysis->ms += analysis->modes.context->report.ms;
    return status;
}

bool analysis_transforms(const Analysis *analysis) {
    return analysis->fft.axes[0] || analysis->fft.axes[1] || analysis->fft.axes[2];
}

pencil_status analysis_open(Analysis *analysis, const pencil_field *field) {
    pencil_description description = field_description(field);
    analysis->fft = fft_of_whole(&field->grid, field->settings.dtype);
    for (int dim = 0; dim < 3; dim++)
        analysis->fft.axes[dim] = field->basis[dim].kind == PENCIL_BASIS_POINTS;
    pencil_field_settings as_it_lies = {.dtype = field->settings.dtype,
                                        .axis = field->settings.axis};
    analysis->modes = analysis_transforms(analysis)
                          ? fft_result_outline(field, &analysis->fft)
                          : field_outline(field->context, &field->grid, &as_it_lies);
    description_points(&description, analysis->points);
    analysis->real_nx = max64(analysis->fft.real_nx, description_real_nx(&description));
    analysis->amplitude = 1 / basis_scale(&description) / (double)volume(analysis->points);
    const double *lengths = analysis->lengths;
    const double asked[] = {lengths[0],
                            lengths[1],
                            lengths[2],
                            analysis->laplacian,
                            field->settings.dtype.lanes,
                            analysis->amplitude};
    uint64_t hash = fingerprint(0, analysis->fft.axes, sizeof analysis->fft.axes);
    return team_vote_alike(&field->context->team, PENCIL_OK, fingerprint(hash, asked, sizeof asked),
                           "their options, or the field's size or basis");
}

pencil_status analysis_close(Analysis *analysis, pencil_status status) {
    field_release(&analysis->modes);
    analysis->modes.context->report.ms = analysis->ms;
    return status;
}

static pencil_status transform_or_move(Analysis *analysis, const pencil_field *from,
                                       const pencil_field *to, const Fft *fft) {
    return analysis_count(analysis,
                          analysis_transforms(analysis)
                              ? field_fft(from, to, fft, PENCIL_BLOCKING)
                              : field_redistribute(from, to, (Sequel){0}, PENCIL_BLOCKING));
}

pencil_status analysis_forward(Analysis *analysis, const pencil_field *field, int lane) {
    if (!analysis->modes.buffer)
        TRY(field_allocate(&analysis->modes));
    if (field->settings.dtype.lanes == 1)
        return transform_or_move(analysis, field, &analysis->modes, &analysis->fft);
    pencil_field alone;
    pencil_dtype dtype = {field->settings.dtype.scalar, 1};
    pencil_status status =
        analysis_count(analysis, field_extract(field, lane, dtype, &alone, PENCIL_BLOCKING));
    if (status == PENCIL_OK)
        status = transform_or_move(analysis, &alone, &analysis->modes, &analysis->fft);
    field_release(&alone);
    return status;
}

pencil_status analysis_back(Analysis *analysis, const pencil_field *to) {
    Fft inverse = analysis->fft;
    inverse.is_inverse = true;
    inverse.norm = PENCIL_NORM_FORWARD;
    return transform_or_move(analysis, &analysis->modes, to, &inverse);
}

static void wavenumber_entry(const void *user, int dim, int64_t index, double *entry) {
    const Analysis *analysis = user;
    *entry = wavenumber_squared(analysis->laplacian, index, analysis->points[dim],
                                analysis->lengths[dim]);
}

pencil_status analysis_visit(Analysis *analysis, const pencil_field *modes, ModeTask task) {
    return analysis_count(analysis, field_visit_modes(modes, task, wavenumber_entry, analysis));
}

pencil_status sum_over_ranks(pencil_context *context, double *values, int64_t count) {
    pencil_status status =
        combine_on_host(&(Combination){context, PENCIL_F64, PENCIL_SUM, count}, values);
    return team_vote(&context->team, status, NULL);
}
