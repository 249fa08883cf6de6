/* Work on a field's transform. What depends on one axis alone, such as a wavenumber, is computed
   into a table on the host, which leaves the device a few additions for each mode. */
#include "modes.h"

#include "elements/dtype.h"
#include "geometry/basis_kinds.h"
#include "geometry/description.h"
#include "operations/allreduce.h"
#include "team/clock.h"

#include <stdlib.h>
#include <string.h>

enum { WORK_ALIGNMENT = 256 };

static pencil_status queue_visit(const pencil_field *field, ModeTask *task, const char *tables,
                                 int64_t bytes, char *on_device) {
    pencil_context *context = field->context;
    TRY(DEVICE_CALL(context, copy_bytes, context->queue.stream, on_device, tables, bytes));
    return context->device->fourier->visit_modes(context->queue.stream, task);
}

pencil_status field_visit_modes(const pencil_field *field, ModeTask task, TableEntry *entry,
                                const void *user) {
    pencil_context *context = field->context;
    Box box = field->layout.owned;
    int64_t bytes = 0, next = 0;
    for (int dim = 0; dim < 3; dim++)
        bytes += box.count[dim] * mode_entry_bytes(&task, dim);
    task.cells = field_cells(field, box);
    int64_t work_start = round_up(bytes, WORK_ALIGNMENT);
    int64_t work_bytes = context->device->fourier->mode_work_bytes(&task);
    TRY(team_vote(&context->team, queue_settle(&context->queue), NULL));
    Buffer *workspace;
    TRY(pool_acquire_workspace(&context->pool, BUFFER_DEVICE, work_start + work_bytes, &workspace));
    pencil_status status;
    char *tables = team_calloc(&context->team, bytes, 1, &status);
    if (tables) {
        int64_t start_ns = now_ns();
        task.work = workspace->allocation.data + work_start;
        for (int dim = 0; dim < 3; dim++) {
            int64_t width = mode_entry_bytes(&task, dim);
            task.table[dim] = workspace->allocation.data + next;
            for (int64_t i = 0; width > 0 && i < box.count[dim]; i++, next += width)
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

pencil_field field_lane(const pencil_field *field, int lane) {
    pencil_field view = *field;
    view.settings.dtype.lanes = 1;
    if (view.data)
        view.data += (int64_t)lane * scalar_bytes(view.settings.dtype.scalar);
    return view;
}

pencil_status analysis_count(Analysis *analysis, pencil_status status) {
    analysis->ms += analysis->modes.context->report.ms;
    return status;
}

bool analysis_transforms(const Analysis *analysis) {
    return analysis->fft.axes[0] || analysis->fft.axes[1] || analysis->fft.axes[2];
}

/* A real field's Fourier transform halves x. If x is not transformed so, Hartley's modes take the
   place of Fourier's, which would double the field. One point is its own Fourier mode. */
static Fft choose_fft(const pencil_field *field, const pencil_basis_kind kinds[3],
                      pencil_basis basis[3]) {
    bool is_real = scalar_kind(field->settings.dtype.scalar) != 'c';
    Fft fft = {0};
    for (int dim = 0; dim < 3; dim++) {
        pencil_basis_kind kind = kinds[dim];
        int64_t points = field->grid.gdims[dim];
        basis[dim] = field->basis[dim];
        if (!kind || basis[dim].kind || (kind == PENCIL_BASIS_FOURIER && points == 1))
            continue;
        if (kind == PENCIL_BASIS_FOURIER && is_real && fft.real_nx == 0)
            kind = dim == 0 ? PENCIL_BASIS_HALVED : BASIS_HARTLEY;
        basis[dim] = (pencil_basis){.kind = kind};
        fft.axes[dim] = true;
        if (kind_is_cosine(kind))
            fft.cosines[dim] = kind;
        if (kind == PENCIL_BASIS_HALVED)
            fft.real_nx = basis[dim].real_points = points;
    }
    return fft;
}

pencil_status analysis_open(Analysis *analysis, const pencil_field *field,
                            const pencil_basis_kind kinds[3], uint64_t asked) {
    pencil_description description = field_description(field);
    description_points(&description, analysis->points);
    pencil_basis basis[3];
    analysis->fft = choose_fft(field, kinds, basis);
    pencil_field lane = field_lane(field, 0);
    pencil_field_settings as_it_lies = {.dtype = lane.settings.dtype, .axis = lane.settings.axis};
    analysis->modes = analysis_transforms(analysis)
                          ? fft_result_outline(&lane, &analysis->fft)
                          : field_outline(field->context, &field->grid, &as_it_lies);
    memcpy(analysis->modes.basis, basis, sizeof basis);
    asked = fingerprint(asked, &field->settings.dtype, sizeof field->settings.dtype);
    asked = fingerprint(asked, analysis->points, sizeof analysis->points);
    return team_vote_alike(&field->context->team, PENCIL_OK,
                           fingerprint(asked, field->basis, sizeof field->basis),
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
                              : field_redistribute(from, to, (LocalWork){0}, PENCIL_BLOCKING));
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
    inverse.is_inverse = inverse.spoils_input = true;
    inverse.norm = PENCIL_NORM_FORWARD;
    return transform_or_move(analysis, &analysis->modes, to, &inverse);
}

pencil_status sum_over_ranks(pencil_context *context, double *values, int64_t count) {
    pencil_status status =
        combine_on_host(&(Combination){context, PENCIL_F64, PENCIL_SUM, count}, values);
    return team_vote(&context->team, status, NULL);
}
