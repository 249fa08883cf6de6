/* Spectral resampling is a line pass for each axis: a transform, the modes that both sizes have,
   and the inverse. Linear resampling takes all axes at once if each rank's new points lie near its
   old ones. Otherwise it takes one after the other, in pencils that hold it whole. */
#include "operations/resample.h"

#include "elements/dtype.h"
#include "operations/transforms/interpolation.h"
#include "operations/transforms/passes.h"
#include "operations/transforms/product.h"
#include "script/call.h"
#include "script/fields.h"

#include <complex.h>

typedef struct {
    const Resampling *axes;
    bool is_real;
} Spectral;

static void spectral_entry(const void *user, int dim, int64_t index, void *entry) {
    const Spectral *spectral = user;
    *(Taps *)entry = spectral_taps(&spectral->axes[dim], spectral->is_real, index);
}

/* The modes never leave their tile, so a real field's can be halved along any axis. */
static pencil_status write_spectral(Script *script, const Resampling axes[3]) {
    const pencil_field *from = script->inputs[0];
    Spectral spectral = {axes, scalar_kind(from->settings.dtype.scalar) != 'c'};
    pencil_basis_kind kind = spectral.is_real ? PENCIL_BASIS_HALVED : PENCIL_BASIS_FOURIER;
    int order[3];
    Passes passes = {.count = resampling_order(axes, order)};
    for (int i = 0; i < passes.count; i++) {
        const Resampling *axis = &axes[order[i]];
        passes.mixes[axis->dim] = true;
        passes.passes[i].line = (LinePass){.axis = axis->dim,
                                           .first = {.kind = kind, .points = axis->old_points},
                                           .second = {kind, axis->points, .is_inverse = true},
                                           .step = MODES_RESAMPLED,
                                           .scale = 1,
                                           .entry = spectral_entry,
                                           .user = &spectral};
    }
    return script_passes(script, &passes, from, 0, script->out);
}

typedef struct {
    const Resampling *axes;
    int dim;               /* the only one that changes, or -1 for all */
    bool defers_constants; /* see write_constants() */
} Linear;

static void linear_entry(const void *user, int dim, int64_t index, void *entry) {
    const Linear *linear = user;
    bool changes =
        resampling_changes(&linear->axes[dim]) && (linear->dim < 0 || linear->dim == dim);
    Taps *taps = entry;
    *taps = changes ? linear_taps(&linear->axes[dim], index) : (Taps){{index, index}, {1, 0}, 0};
    if (linear->defers_constants)
        taps->constant = 0;
}

static void constant_entry(const void *user, int dim, int64_t index, void *entry) {
    const Linear *linear = user;
    Taps taps = linear_taps(&linear->axes[dim], index);
    *(double complex *)entry = dim < linear->dim    ? 1
                               : dim == linear->dim ? taps.constant
                                                    : taps.weight[0] + taps.weight[1];
}

/* Corners get the values that a pencil_boundary promises only in the order x, y, z. In any other,
   the rules' constants are added at the end, each weighted as the axes after it would have. */
static pencil_status write_constants(Script *script, Linear linear, const pencil_field *field) {
    for (linear.dim = 0; linear.dim < 3; linear.dim++) {
        const Resampling *axis = &linear.axes[linear.dim];
        bool has_constant = false;
        for (int64_t point = 0; point < axis->points; point++)
            has_constant |= linear_taps(axis, point).constant != 0;
        for (int lane = 0; has_constant && lane < field->settings.dtype.lanes; lane++)
            TRY(script_add_product(script, field, lane, constant_entry, &linear));
    }
    return PENCIL_OK;
}

/* Like `field` in the pencils of `axis`, with the new points along the axes that `linear` changes.
 */
static pencil_field resized(const pencil_field *field, int axis, const Linear *linear) {
    pencil_grid_settings grid = field->grid;
    for (int dim = 0; linear && dim < 3; dim++)
        if (linear->dim < 0 || linear->dim == dim)
            grid = grid_resized(grid, dim, linear->axes[dim].points);
    pencil_field_settings settings = {.dtype = field->settings.dtype, .axis = axis};
    return field_outline(field->context, &grid, &settings);
}

/* `current` becomes the result: the operation's own, if it is that and lies as it should. */
static pencil_status interpolate(Script *script, const Linear *linear, bool is_last,
                                 const pencil_field **current) {
    const pencil_field *from = *current;
    pencil_field outline = resized(from, from->settings.axis, linear);
    *current = script->out;
    if (!is_last || !fields_congruent(&outline, *current) ||
        !script_is_apart(script, from, *current))
        TRY(script_scratch(script, outline, current));
    return script_interpolate(script, from, *current, linear_entry, linear);
}

static pencil_status interpolate_by_axis(Script *script, Linear linear,
                                         const pencil_field **current) {
    int order[3], count = resampling_order(linear.axes, order);
    for (int i = 1; i < count; i++)
        linear.defers_constants |= order[i] < order[i - 1];
    for (int i = 0; i < count; i++) {
        const pencil_field *cut = *current;
        linear.dim = order[i];
        if (field_spread(cut).split[linear.dim].parts > 1) {
            TRY(script_scratch(script, resized(cut, linear.dim, NULL), current));
            TRY(script_redistribute(script, cut, *current));
        }
        TRY(interpolate(script, &linear, i == count - 1, current));
    }
    return linear.defers_constants ? write_constants(script, linear, *current) : PENCIL_OK;
}

static pencil_status write_linear(Script *script, const Resampling axes[3]) {
    const pencil_field *current = script->inputs[0];
    Linear linear = {axes, -1, false};
    pencil_field result = resized(current, current->settings.axis, &linear);
    bool changes = resampling_order(axes, (int[3]){0}) > 0;
    TRY(changes && interpolation_is_near(current, &result, linear_entry, &linear)
            ? interpolate(script, &linear, true, &current)
            : interpolate_by_axis(script, linear, &current));
    return current == script->out ? PENCIL_OK : script_redistribute(script, current, script->out);
}

static pencil_status write_resample(Script *script, void *arguments) {
    const pencil_resample_options *options = arguments;
    Resampling axes[3];
    for (int dim = 0; dim < 3; dim++)
        axes[dim] = (Resampling){options, dim, script->inputs[0]->grid.gdims[dim],
                                 script->out->grid.gdims[dim]};
    return (options->method == PENCIL_RESAMPLE_LINEAR ? write_linear : write_spectral)(script,
                                                                                       axes);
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
