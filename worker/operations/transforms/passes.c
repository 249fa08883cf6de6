/* Chooses the field that each pass writes. It stays in the pencils that it reads if those hold its
   axis whole, and otherwise goes on to the pencils of that axis. The first pass reads the input as
   it lies and the last writes the result, so halos and lanes cost no copy. */
#include "passes.h"

#include "elements/dtype.h"
#include "geometry/basis_kinds.h"
#include "script/fields.h"

#include <string.h>

static void add_transform(Passes *passes, const Fft *fft, const int64_t gdims[3], int dim) {
    bool is_halved = dim == 0 && fft->real_nx > 0;
    pencil_basis_kind kind = is_halved ? PENCIL_BASIS_HALVED : PENCIL_BASIS_FOURIER;
    passes->mixes[dim] = true;
    passes->passes[passes->count++] =
        (Pass){.line = {.axis = dim,
                        .first = {fft->cosines[dim] ? fft->cosines[dim] : kind,
                                  is_halved ? fft->real_nx : gdims[dim], fft->is_inverse,
                                  fft->norm == PENCIL_NORM_ORTHO},
                        .scale = 1}};
}

void passes_add_fft(Passes *passes, const Fft *fft, pencil_description *field) {
    FftStage stages[3];
    const int64_t *gdims = field->grid.gdims;
    int count = fft_stages(fft, &field->grid, field->settings.axis, stages);
    bool is_complex = scalar_kind(field->settings.dtype.scalar) == 'c';
    for (const FftStage *stage = stages; stage < stages + count; stage++)
        for (int i = 0; i < 3; i++) {
            int dim = fft->is_inverse ? 2 - i : i;
            is_complex |= stage->axes[dim] && !fft->cosines[dim];
            if (stage->axes[dim])
                add_transform(passes, fft, gdims, dim);
        }
    /* The stages leave out Fourier axes of one point, though those make a real field complex. */
    for (int dim = 0; dim < 3 && !is_complex; dim++)
        if ((is_complex = fft->axes[dim] && !fft->cosines[dim]))
            add_transform(passes, fft, gdims, dim);
    passes->passes[passes->count - 1].line.scale = fft_scale(fft, gdims);
    field->settings.axis = stages[count - 1].axis;
    field->settings.dtype = fft_result_dtype(fft, field->settings.dtype);
    field->grid = fft_result_grid(fft, &field->grid);
}

void passes_add_inverses(Passes *passes, const Pass *forward, int count) {
    while (count-- > 0) {
        Pass *inverse = &passes->passes[passes->count++];
        *inverse = forward[count];
        inverse->line.first.is_inverse = true;
    }
}

Pass *passes_last(Passes *passes, int axis) {
    if (passes->count == 0)
        passes->passes[passes->count++] = (Pass){.line = {.axis = axis, .scale = 1}};
    return &passes->passes[passes->count - 1];
}

static const int *order_of(const pencil_field *field) {
    return field->grid.mem_order[field->settings.axis];
}

static bool is_whole(const pencil_field *field, int axis) {
    return field_spread(field).split[axis].parts == 1;
}

/* In the order of `from`, so that a tile's lines are neighbours on both sides. */
static pencil_field written_outline(const LinePass *pass, const pencil_field *from) {
    enum { CACHE_LINE = 128, LONG_ROW = 8 * CACHE_LINE };
    const pencil_context *context = from->context;
    const LineTransform *last = pass->second.kind ? &pass->second : &pass->first;
    pencil_field_settings settings = {.dtype = {from->settings.dtype.scalar, 1},
                                      .axis = from->settings.axis};
    pencil_grid_settings grid = from->grid;
    int order[3], axis = pass->axis;
    memcpy(order, order_of(from), sizeof order);
    if (last->kind) {
        bool is_halved = last->kind == PENCIL_BASIS_HALVED;
        Fft fft = {.axes = {true},
                   .is_inverse = last->is_inverse,
                   .real_nx = is_halved,
                   .cosines = {kind_is_cosine(last->kind) ? last->kind : 0}};
        settings.dtype = fft_result_dtype(&fft, settings.dtype);
        settings.axis = is_whole(from, axis) ? settings.axis : axis;
        grid = grid_resized(grid, axis,
                            is_halved && !last->is_inverse ? last->points / 2 + 1 : last->points);
    }
    /* Between nodes, planes that hold whole lines can be worked on while others travel. */
    if (context->team.nodes > 1 && settings.axis != from->settings.axis && order[2] == axis) {
        order[2] = order[1];
        order[1] = axis;
    }
    memcpy(grid.mem_order[settings.axis], order, sizeof order);
    pencil_field outline = field_outline(from->context, &grid, &settings);
    /* Halved rows have an odd length, and a GPU's tiles would straddle cache lines. */
    Distribution spread = field_spread(&outline);
    int64_t row = split_largest(&spread.split[order[0]]) * dtype_bytes(settings.dtype);
    if (context->device->is_cuda && context->team.nodes == 1 && row >= LONG_ROW)
        settings.row_align = CACHE_LINE;
    return field_outline(from->context, &grid, &settings);
}

pencil_field passes_result(const Passes *passes, const pencil_field *from) {
    pencil_field outline = written_outline(&(LinePass){0}, from);
    for (int i = 0; i < passes->count; i++)
        outline = written_outline(&passes->passes[i].line, &outline);
    return outline;
}

static bool can_write(const LinePass *pass, const pencil_field *from, const pencil_field *to) {
    int read = order_of(from)[0], written = order_of(to)[0];
    return (is_whole(to, pass->axis) || (!pass->first.kind && fields_share_splits(from, to))) &&
           (read == written || read == pass->axis || written == pass->axis);
}

static bool can_stay(const pencil_field *field, const pencil_field *outline) {
    return fields_congruent(field, outline) &&
           dtype_equal(field->settings.dtype, outline->settings.dtype) &&
           memcmp(field->grid.gdims, outline->grid.gdims, sizeof field->grid.gdims) == 0;
}

/* Whether the result can take what the pass `index` makes, and all later ones work in place there.
   That spares a pencil, and a CPU the fetching of what it is about to overwrite. */
static bool can_finish_in(const Script *script, const Passes *passes, int index,
                          const pencil_field *from, const pencil_field *outline,
                          const pencil_field *to) {
    int64_t row = to->grid.gdims[order_of(to)[0]] * dtype_bytes(to->settings.dtype);
    bool can = can_stay(to, outline) && script_is_regular(script, to) &&
               (script_is_apart(script, from, to) || script_is_same(script, from, to)) &&
               row % max64(1, outline->settings.row_align) == 0;
    for (int i = index + 1; i < passes->count; i++) {
        const LinePass *later = &passes->passes[i].line;
        can &= is_whole(to, later->axis) && later->first.kind != PENCIL_BASIS_HALVED &&
               later->step != MODES_RESAMPLED;
    }
    return can;
}

pencil_status script_passes(Script *script, const Passes *passes, const pencil_field *from,
                            int lane, const pencil_field *to) {
    LineStep steps[MOST_PASSES];
    Pass mixed[MOST_PASSES];
    const pencil_field *current = from;
    for (int i = 0; i < passes->count; i++) {
        LinePass *line = &mixed[i].line;
        mixed[i] = passes->passes[i];
        memcpy(line->mixes, passes->mixes, sizeof passes->mixes);
        LineStep *step = &steps[i];
        *step = (LineStep){.from = current,
                           .axis = line->axis,
                           .lane = lane,
                           .writes_nothing = line->step == MODES_BINNED};
        pencil_field outline = written_outline(line, current);
        if (step->writes_nothing)
            TRY(SCRIPT_KEEP(script, outline, &step->to));
        else if (to &&
                 (i == passes->count - 1 ? can_write(line, current, to)
                                         : can_finish_in(script, passes, i, current, &outline, to)))
            step->to = to;
        else if ((i > 0 || passes->spoils_input) && can_stay(current, &outline))
            step->to = current;
        else
            TRY(script_scratch(script, outline, &step->to));
        current = step->to;
    }
    TRY(plan_line_steps(script, mixed, steps, passes->count));
    TRY(script_lines(script, steps, passes->count));
    return !to || current == to ? PENCIL_OK : script_redistribute(script, current, to);
}
