/* One axis after the other, each in pencils that hold it whole, so any new point can take any old
   one. */
#include "operations/resample.h"

#include "elements/dtype.h"
#include "geometry/basis_kinds.h"
#include "operations/transforms/modes.h"
#include "script/call.h"
#include "script/fields.h"

#include <complex.h>

typedef struct {
    Script *script;
    const pencil_field *current;
    Resampling axes[3];
    int dim;
    bool is_halved;        /* the current field has the halved modes of that axis */
    bool defers_constants; /* see write_constants() */
} Resampler;

/* Like the current field, in the pencils of `axis`, with so many points along the resampled one. */
static pencil_status scratch_with(const Resampler *resampler, int axis, int64_t points,
                                  const pencil_field **scratch) {
    const pencil_field *current = resampler->current;
    pencil_grid_settings grid = grid_resized(current->grid, resampler->dim, points);
    pencil_field_settings settings = {.dtype = current->settings.dtype, .axis = axis};
    return script_scratch(resampler->script, field_outline(current->context, &grid, &settings),
                          scratch);
}

static void taps_entry(const void *user, int dim, int64_t index, void *entry) {
    const Resampler *resampler = user;
    const Resampling *axis = &resampler->axes[dim];
    Taps *taps = entry;
    *taps = axis->options->method == PENCIL_RESAMPLE_LINEAR
                ? linear_taps(axis, index)
                : spectral_taps(axis, resampler->is_halved, index);
    if (resampler->defers_constants)
        taps->constant = 0;
}

static pencil_status visit_lanes(const Resampler *resampler, Visit visit, TableEntry *entry) {
    for (visit.lane = 0; visit.lane < visit.field->settings.dtype.lanes; visit.lane++)
        TRY(script_visit_modes(resampler->script, visit, entry, resampler));
    return PENCIL_OK;
}

static pencil_status gather_into(Resampler *resampler, const pencil_field *next) {
    Visit visit = {.task = {.op = MODES_GATHER, .axis = resampler->dim},
                   .field = next,
                   .source = resampler->current};
    resampler->current = next;
    return visit_lanes(resampler, visit, taps_entry);
}

static pencil_status interpolate(Resampler *resampler, bool is_last) {
    Script *script = resampler->script;
    const Resampling *axis = &resampler->axes[resampler->dim];
    const pencil_field *next;
    if (field_spread(resampler->current).split[axis->dim].parts > 1) {
        TRY(scratch_with(resampler, axis->dim, axis->old_points, &next));
        TRY(script_redistribute(script, resampler->current, next));
        resampler->current = next;
    }
    next = script->out;
    if (!is_last || !fields_congruent(resampler->current, next) ||
        !script_is_apart(script, resampler->current, next))
        TRY(scratch_with(resampler, resampler->current->settings.axis, axis->points, &next));
    return gather_into(resampler, next);
}

static pencil_status transform(Resampler *resampler, const Fft *fft, bool writes_result) {
    const pencil_field *from = resampler->current;
    resampler->current = resampler->script->out;
    if (!writes_result)
        TRY(script_scratch(resampler->script, fft_result_outline(from, fft), &resampler->current));
    return script_fft(resampler->script, from, resampler->current, fft);
}

static pencil_status pad_or_cut_modes(Resampler *resampler, bool is_last) {
    const Resampling *axis = &resampler->axes[resampler->dim];
    bool is_real = scalar_kind(resampler->current->settings.dtype.scalar) != 'c';
    bool is_halved = resampler->is_halved = is_real && axis->dim == 0;
    Fft fft = {.real_nx = is_halved ? axis->old_points : 0};
    fft.axes[axis->dim] = true;
    fft.cosines[axis->dim] = is_real && !is_halved ? BASIS_HARTLEY : PENCIL_BASIS_POINTS;
    TRY(transform(resampler, &fft, false));
    const pencil_field *next;
    int64_t modes = is_halved ? axis->points / 2 + 1 : axis->points;
    TRY(scratch_with(resampler, resampler->current->settings.axis, modes, &next));
    TRY(gather_into(resampler, next));
    fft.is_inverse = fft.spoils_input = true;
    fft.norm = PENCIL_NORM_FORWARD;
    fft.real_nx = is_halved ? axis->points : 0;
    return transform(resampler, &fft, is_last);
}

static void constant_entry(const void *user, int dim, int64_t index, void *entry) {
    const Resampler *resampler = user;
    Taps taps = linear_taps(&resampler->axes[dim], index);
    *(double complex *)entry = dim < resampler->dim    ? 1
                               : dim == resampler->dim ? taps.constant
                                                       : taps.weight[0] + taps.weight[1];
}

/* Corners get the values that a pencil_boundary promises only in the order x, y, z. In any other,
   the rules' constants are added at the end, each weighted as the axes after it would have. */
static pencil_status write_constants(Resampler *resampler) {
    for (resampler->dim = 0; resampler->dim < 3; resampler->dim++) {
        const Resampling *axis = &resampler->axes[resampler->dim];
        bool has_constant = false;
        for (int64_t point = 0; point < axis->points; point++)
            has_constant |= linear_taps(axis, point).constant != 0;
        Visit visit = {.task = {.op = MODES_SUBTRACT, .factor = -1}, .field = resampler->current};
        TRY(has_constant ? visit_lanes(resampler, visit, constant_entry) : PENCIL_OK);
    }
    return PENCIL_OK;
}

static pencil_status write_resample(Script *script, void *arguments) {
    const pencil_resample_options *options = arguments;
    const pencil_field *from = script->inputs[0], *to = script->out;
    Resampler resampler = {.script = script, .current = from};
    for (int dim = 0; dim < 3; dim++)
        resampler.axes[dim] =
            (Resampling){options, dim, from->grid.gdims[dim], to->grid.gdims[dim]};
    int order[3], count = resampling_order(resampler.axes, order);
    bool is_linear = options->method == PENCIL_RESAMPLE_LINEAR;
    for (int i = 1; i < count; i++)
        resampler.defers_constants |= is_linear && order[i] < order[i - 1];
    for (int i = 0; i < count; i++) {
        resampler.dim = order[i];
        TRY((is_linear ? interpolate : pad_or_cut_modes)(&resampler, i == count - 1));
    }
    if (resampler.defers_constants)
        TRY(write_constants(&resampler));
    return resampler.current == to ? PENCIL_OK : script_redistribute(script, resampler.current, to);
}

pencil_status pencil_resample(const pencil_field *from, pencil_field *to,
                              const pencil_resample_options *options) {
    REQUIRE_EITHER(from, to);
    Team *team = &from->context->team;
    pencil_resample_options asked = options ? *options : (pencil_resample_options){0};
    pencil_description input = field_description(from), result;
    TRY(team_object(team, resample_result(&input, "the field", to->grid.gdims, &asked, &result)));
    TRY(team_object(team, field_check_result(from, to, &result)));
    uint64_t settings = asked.method;
    for (int dim = 0; dim < 3; dim++) {
        settings = fingerprint(settings, asked.positions[dim],
                               asked.positions[dim] ? to->grid.gdims[dim] * sizeof(double) : 0);
        for (int side = 0; side < 2; side++) {
            const pencil_rule *rule = &asked.boundary.rules[dim][side];
            settings = FINGERPRINT(settings + rule->kind, rule->value);
        }
    }
    return perform(&(Call){.name = "resample",
                           .context = from->context,
                           .inputs = {from},
                           .out = to,
                           .result = &result,
                           .settings = settings,
                           .write = write_resample,
                           .arguments = &asked,
                           .stream = PENCIL_BLOCKING});
}
