/* Work on a field's transform. What depends on one axis alone, such as a wavenumber, is computed
   into a table on the host, which leaves the device a few additions for each mode. */
#include "modes.h"

#include "elements/dtype.h"
#include "geometry/basis_kinds.h"
#include "geometry/description.h"
#include "script/fields.h"
#include "script/tables.h"

#include <string.h>

typedef struct {
    Visit visit;
    int64_t table_starts[3];
    const char *tables; /* on the device */
} PreparedVisit;

static pencil_status visit_modes(const void *state, Execution *run) {
    const PreparedVisit *prepared = state;
    const Visit *visit = &prepared->visit;
    ModeTask task = visit->task;
    task.cells = lane_cells(visit->field, visit->lane, task.cells.box);
    if (volume(task.cells.box.count) == 0)
        return PENCIL_OK;
    task.work = pool_workspace(&run->context->pool, WORKSPACE_WORK);
    for (int dim = 0; dim < 3; dim++)
        task.table[dim] = prepared->tables + prepared->table_starts[dim];
    if (visit->source)
        task.source.data = lane_cells(visit->source, visit->lane, visit->source->layout.owned).data;
    if (visit->shift)
        task.shift = *visit->shift;
    if (visit->totals) {
        task.bin.energy = (double *)visit->totals->on_device->data;
        task.bin.modes = task.bin.energy + task.bin.shells * task.bin.spectra;
    }
    return run->context->device->fourier->visit_modes(run->stream, &task);
}

pencil_status script_visit_modes(Script *script, Visit visit, TableEntry *entry, const void *user) {
    ModeTask *task = &visit.task;
    Box box = visit.field->layout.owned;
    task->cells = lane_cells(visit.field, visit.lane, box);
    if (visit.source)
        memcpy(task->source.stride, visit.source->layout.stride, sizeof task->source.stride);
    PreparedVisit prepared = {.visit = visit}, *kept;
    int64_t bytes = 0;
    for (int dim = 0; dim < 3; dim++) {
        prepared.table_starts[dim] = bytes;
        bytes += box.count[dim] * mode_entry_bytes(task, dim);
    }
    char *entries;
    TRY(script_keep(script, NULL, bytes, NULL, &entries));
    const char *all_entries = entries;
    for (int dim = 0; dim < 3; dim++) {
        int64_t width = mode_entry_bytes(task, dim);
        for (int64_t i = 0; width > 0 && i < box.count[dim]; i++, entries += width)
            entry(user, dim, box.start[dim] + i, entries);
    }
    TRY(script_table(script, all_entries, bytes, &prepared.tables));
    need_at_least(&script->needs, WORKSPACE_WORK,
                  script->context->device->fourier->mode_work_bytes(task));
    TRY(SCRIPT_KEEP(script, prepared, &kept));
    return script_work(script, visit_modes, kept, visit.source, visit.field);
}

bool modes_need_transform(const Modes *modes) {
    return modes->fft.axes[0] || modes->fft.axes[1] || modes->fft.axes[2];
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

Modes modes_of(const pencil_field *field, const pencil_basis_kind kinds[3]) {
    pencil_basis basis[3];
    Modes modes = {.fft = choose_fft(field, kinds, basis)};
    pencil_description description = field_description(field);
    description_points(&description, modes.points);
    pencil_field_settings one_lane = {.dtype = {field->settings.dtype.scalar, 1},
                                      .axis = field->settings.axis};
    modes.outline = field_outline(field->context, &field->grid, &one_lane);
    if (modes_need_transform(&modes))
        modes.outline = fft_result_outline(&modes.outline, &modes.fft);
    memcpy(modes.outline.basis, basis, sizeof basis);
    return modes;
}

pencil_status script_to_modes(Script *script, const Modes *modes, const pencil_field *field,
                              int lane, const pencil_field **filled) {
    if (field->settings.dtype.lanes > 1)
        TRY(script_extract(script, field, lane, (pencil_dtype){field->settings.dtype.scalar, 1},
                           &field));
    TRY(script_scratch(script, modes->outline, filled));
    return modes_need_transform(modes) ? script_fft(script, field, *filled, &modes->fft)
                                       : script_redistribute(script, field, *filled);
}

pencil_status script_from_modes(Script *script, const Modes *modes, const pencil_field *filled,
                                const pencil_field *to) {
    Fft inverse = modes->fft;
    inverse.is_inverse = inverse.spoils_input = true;
    inverse.norm = PENCIL_NORM_FORWARD;
    return modes_need_transform(modes) ? script_fft(script, filled, to, &inverse)
                                       : script_redistribute(script, filled, to);
}
