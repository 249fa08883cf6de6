#include "planned_pass.h"

#include "fourier.h"
#include "script/fields.h"

typedef struct {
    pencil_context *context;
    LinePlan *plan;
    int64_t charged;
    const Totals *totals;
    const double *shift;
} PlannedPass;

static void release_pass(pencil_context *context, void *kept) {
    PlannedPass *planned = kept;
    context->device->fft_plan_bytes -= planned->charged;
    context->device->fourier->destroy_pass(planned->plan);
}

static pencil_status run_pass(const void *state, const Lines *lines, const Cells *to,
                              Stream stream) {
    const PlannedPass *planned = state;
    LineRun run = {.from = lines,
                   .to = to,
                   .work = pool_workspace(&planned->context->pool, WORKSPACE_WORK),
                   .shift = planned->shift ? *planned->shift : 0,
                   .totals = planned->totals ? (double *)planned->totals->on_device->data : NULL};
    return planned->context->device->fourier->run_pass(stream, planned->plan, &run);
}

/* Lines that come from other ranks are described by the strides that they would have here. */
static Cells read_cells(const LineStep *step) {
    const pencil_field *from = step->from;
    Cells cells = lane_cells(from, step->lane, from->layout.owned);
    if (fields_share_splits(from, step->to))
        return cells;
    cells.box = step->to->layout.owned;
    if (field_spread(step->to).split[step->axis].parts == 1)
        cells.box.count[step->axis] = from->grid.gdims[step->axis];
    Distribution spread = field_spread(from);
    Layout layout = layout_of_box(&spread, cells.box);
    for (int dim = 0; dim < 3; dim++)
        cells.stride[dim] = layout.stride[dim];
    return cells;
}

static LinePass pass_between(const Script *script, LinePass line, const LineStep *step) {
    /* Compiling takes as long as it saves in some 50,000 runs of a small field. A solver makes that
       many, but fields below this are toys and tests. */
    enum { FEWEST_COMPILED_POINTS = 1 << 14 };
    const pencil_field *from = step->from, *to = step->to;
    line.from = read_cells(step);
    line.to = field_cells(to, to->layout.owned);
    line.is_large = volume(from->grid.gdims) >= FEWEST_COMPILED_POINTS;
    line.is_frugal = script->is_frugal;
    line.is_steady = script->context->team.nodes == 1 && fields_share_splits(from, to) &&
                     (script_is_apart(script, from, to) || script_is_same(script, from, to)) &&
                     script_is_regular(script, from) && script_is_regular(script, to);
    return line;
}

pencil_status plan_line_steps(Script *script, const Pass *passes, LineStep *steps, int count) {
    pencil_context *context = script->context;
    LinePass lines[MOST_PASSES];
    PlannedPass *planned[MOST_PASSES];
    int64_t bytes = 0;
    int with_lines = 0; /* on this rank */
    for (int i = 0; i < count; i++) {
        PlannedPass blank = {context, NULL, 0, passes[i].totals, passes[i].shift};
        TRY(script_keep(script, &blank, sizeof blank, release_pass, &planned[with_lines]));
        steps[i].function = run_pass;
        steps[i].state = planned[with_lines];
        lines[with_lines] = pass_between(script, passes[i].line, &steps[i]);
        if (volume(lines[with_lines].from.box.count) > 0)
            bytes += line_plan_bytes(&lines[with_lines++]);
    }
    TRY(pool_check_room(&context->pool, BUFFER_DEVICE, bytes, "the FFT's plan"));
    LinePlan *plans[MOST_PASSES] = {0};
    pencil_status status =
        context->device->fourier->plan_passes(context->device, lines, with_lines, plans);
    int64_t held = 0;
    for (int i = 0; i < with_lines && plans[i]; i++)
        held += plans[i]->held_bytes;
    if (status == PENCIL_OK && held > bytes)
        status = pool_check_room(&context->pool, BUFFER_DEVICE, held, "the FFT's plan");
    for (int i = 0; i < with_lines && plans[i]; i++) {
        planned[i]->plan = plans[i];
        planned[i]->charged = plans[i]->held_bytes;
        context->device->fft_plan_bytes += plans[i]->held_bytes;
        need_at_least(&script->needs, WORKSPACE_WORK, plans[i]->work_bytes);
    }
    return status;
}
