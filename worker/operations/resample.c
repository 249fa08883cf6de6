/* One axis after the other, each in pencils that hold it whole, so any new point can take any old
   one. The order x, y, z gives the corners the values that a pencil_boundary promises. */
#include "operations/resample.h"

#include "elements/dtype.h"
#include "geometry/basis_kinds.h"
#include "objects/grid.h"
#include "operations/transforms/modes.h"

typedef struct {
    const pencil_field *input, *result;
    const pencil_field *current; /* one of those, or one of the two below */
    pencil_field scratch[2];
    Resampling axis;
    bool is_halved; /* the current field has the halved modes of that axis */
    double ms;
} Resampler;

static pencil_status take_scratch(Resampler *resampler, pencil_field outline,
                                  const pencil_field **taken) {
    pencil_field *scratch = &resampler->scratch[resampler->current == &resampler->scratch[0]];
    *scratch = outline;
    *taken = scratch;
    return field_allocate(scratch);
}

static pencil_status counted(Resampler *resampler, pencil_status status) {
    resampler->ms += resampler->input->context->report.ms;
    return status;
}

static void advance(Resampler *resampler, const pencil_field *next) {
    resampler->current = next;
    for (int i = 0; i < 2; i++)
        if (next != &resampler->scratch[i])
            field_release(&resampler->scratch[i]);
}

static pencil_status move_to(Resampler *resampler, const pencil_field *next) {
    TRY(counted(resampler,
                field_redistribute(resampler->current, next, (LocalWork){0}, PENCIL_BLOCKING)));
    advance(resampler, next);
    return PENCIL_OK;
}

/* Like the current field, in the pencils of `axis`, with so many points along the resampled one. */
static pencil_field outline_with(const Resampler *resampler, int axis, int64_t points) {
    const pencil_field *current = resampler->current;
    pencil_grid_settings grid = grid_resized(current->grid, resampler->axis.dim, points);
    return field_outline(current->context, &grid,
                         &(pencil_field_settings){.dtype = current->settings.dtype, .axis = axis});
}

static void table_entry(const void *user, int dim, int64_t index, void *entry) {
    const Resampler *resampler = user;
    (void)dim;
    *(Taps *)entry = resampler->axis.options->method == PENCIL_RESAMPLE_LINEAR
                         ? linear_taps(&resampler->axis, index)
                         : spectral_taps(&resampler->axis, resampler->is_halved, index);
}

static pencil_status gather_into(Resampler *resampler, const pencil_field *next) {
    for (int lane = 0; lane < next->settings.dtype.lanes; lane++) {
        pencil_field from = field_lane(resampler->current, lane), to = field_lane(next, lane);
        Cells source = field_cells(&from, from.layout.owned);
        ModeTask task = {
            .op = MODES_GATHER,
            .axis = resampler->axis.dim,
            .source = {source.data, {source.stride[0], source.stride[1], source.stride[2]}}};
        TRY(counted(resampler, field_visit_modes(&to, task, table_entry, resampler)));
    }
    advance(resampler, next);
    return PENCIL_OK;
}

/* Memory of the caller's may overlap on some ranks only, and all must take the same way. */
static pencil_status can_write_result(const Resampler *resampler, bool *can) {
    const pencil_field *current = resampler->current, *result = resampler->result;
    Ballot any = {{!fields_congruent(current, result) || fields_overlap(current, result)}};
    TRY(team_vote(&current->context->team, PENCIL_OK, &any));
    *can = !any.word[0];
    return PENCIL_OK;
}

static pencil_status interpolate(Resampler *resampler, bool is_last) {
    const Resampling *axis = &resampler->axis;
    const pencil_field *next;
    if (field_spread(resampler->current).split[axis->dim].parts > 1) {
        TRY(take_scratch(resampler, outline_with(resampler, axis->dim, axis->old_points), &next));
        TRY(move_to(resampler, next));
    }
    bool writes_result = false;
    if (is_last)
        TRY(can_write_result(resampler, &writes_result));
    next = resampler->result;
    if (!writes_result)
        TRY(take_scratch(resampler,
                         outline_with(resampler, resampler->current->settings.axis, axis->points),
                         &next));
    return gather_into(resampler, next);
}

static pencil_status transform(Resampler *resampler, const Fft *fft, bool writes_result) {
    const pencil_field *next = resampler->result;
    if (!writes_result)
        TRY(take_scratch(resampler, fft_result_outline(resampler->current, fft), &next));
    TRY(counted(resampler, field_fft(resampler->current, next, fft, PENCIL_BLOCKING)));
    advance(resampler, next);
    return PENCIL_OK;
}

static pencil_status pad_or_cut_modes(Resampler *resampler, bool is_last) {
    const Resampling *axis = &resampler->axis;
    bool is_real = scalar_kind(resampler->input->settings.dtype.scalar) != 'c';
    bool is_halved = resampler->is_halved = is_real && axis->dim == 0;
    Fft fft = {.real_nx = is_halved ? axis->old_points : 0};
    fft.axes[axis->dim] = true;
    fft.cosines[axis->dim] = is_real && !is_halved ? BASIS_HARTLEY : PENCIL_BASIS_POINTS;
    TRY(transform(resampler, &fft, false));
    const pencil_field *next;
    int64_t modes = is_halved ? axis->points / 2 + 1 : axis->points;
    TRY(take_scratch(resampler, outline_with(resampler, resampler->current->settings.axis, modes),
                     &next));
    TRY(gather_into(resampler, next));
    fft.is_inverse = fft.spoils_input = true;
    fft.norm = PENCIL_NORM_FORWARD;
    fft.real_nx = is_halved ? axis->points : 0;
    return transform(resampler, &fft, is_last);
}

static Resampling along(const Resampler *resampler, int dim) {
    return (Resampling){resampler->axis.options, dim, resampler->input->grid.gdims[dim],
                        resampler->result->grid.gdims[dim]};
}

static pencil_status resample(Resampler *resampler) {
    Resampling axes[3];
    int count = 0;
    for (int dim = 0; dim < 3; dim++) {
        axes[count] = along(resampler, dim);
        count += resampling_changes(&axes[count]);
    }
    for (int i = 0; i < count; i++) {
        resampler->axis = axes[i];
        TRY(axes[i].options->method == PENCIL_RESAMPLE_LINEAR
                ? interpolate(resampler, i == count - 1)
                : pad_or_cut_modes(resampler, i == count - 1));
    }
    return resampler->current == resampler->result ? PENCIL_OK
                                                   : move_to(resampler, resampler->result);
}

static uint64_t request_fingerprint(const pencil_field *from, const pencil_field *to,
                                    const pencil_resample_options *options) {
    const int64_t asked[] = {options->method,
                             from->settings.dtype.scalar,
                             from->settings.dtype.lanes,
                             from->settings.axis,
                             to->settings.axis,
                             from == to,
                             (int64_t)grid_fingerprint(&to->grid)};
    uint64_t hash = fingerprint(grid_fingerprint(&from->grid), asked, sizeof asked);
    for (int dim = 0; dim < 3; dim++) {
        if (options->positions[dim])
            hash = fingerprint(hash + dim, options->positions[dim],
                               to->grid.gdims[dim] * sizeof(double));
        for (int side = 0; side < 2; side++) {
            const pencil_rule *rule = &options->boundary.rules[dim][side];
            hash = fingerprint(hash + rule->kind, &rule->value, sizeof rule->value);
        }
    }
    return hash;
}

pencil_status pencil_resample(const pencil_field *from, pencil_field *to,
                              const pencil_resample_options *options) {
    REQUIRE(from);
    pencil_context *context = from->context;
    REQUIRE_ON_ALL(context, to);
    const pencil_resample_options resolved = options ? *options : (pencil_resample_options){0};
    pencil_description input = field_description(from), result;
    TRY(team_object(&context->team,
                    resample_result(&input, "the field", to->grid.gdims, &resolved, &result)));
    TRY(team_object(&context->team, field_check_result(from, to, &result)));
    TRY(team_vote_alike(&context->team, PENCIL_OK, request_fingerprint(from, to, &resolved),
                        "their options, or the fields' grids, axes or type"));
    TRY(field_make_writable(to));
    Resampler resampler = {.input = from,
                           .result = to,
                           .current = from,
                           .scratch = {{.context = context}, {.context = context}},
                           .axis.options = &resolved};
    pencil_status status = resample(&resampler);
    advance(&resampler, to);
    context->report.ms = resampler.ms;
    if (status == PENCIL_OK)
        field_take_basis(to, &result);
    return status;
}
