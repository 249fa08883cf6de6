/* A plane of results is too large for every rank to hold and to add up. Instead the ranks' own
   totals make a field, with a layer for each rank along the reduced axis. If there are several,
   they move to the ranks that own the result, which reduce them once more. The one layer that is
   left is the result itself where that lies alike, and is copied there otherwise. Nothing leaves
   the devices. */
#include "elements/dtype.h"
#include "reducer.h"
#include "script/fields.h"

typedef struct {
    Reducer reducer;
    const pencil_field *own_layers, *all_layers; /* the second is NULL with only one layer */
    const pencil_field *totals;                  /* the one that is left */
    const Operand *is_extreme;
    int64_t terms;
} Plane;

static Cells owned_cells(const pencil_field *field) {
    return field_cells(field, field->layout.owned);
}

static int64_t scalars_in(const Cells *cells) {
    return volume(cells->box.count) * cells->dtype.lanes;
}

static pencil_status reduce_pencil(const void *state, Execution *run) {
    const Plane *plane = state;
    Cells own = owned_cells(plane->own_layers);
    if (scalars_in(&own) == 0)
        return PENCIL_OK;
    if (plane->reducer.pass)
        TRY(reducer_clear(&plane->reducer, own.data, scalars_in(&own), run));
    return reducer_run(&plane->reducer, &own, run);
}

static pencil_status join_layers(const void *state, Execution *run) {
    const Plane *plane = state;
    const pencil_reduction *reduction = &plane->reducer.reduction;
    Cells layers = owned_cells(plane->all_layers), totals = owned_cells(plane->totals);
    if (scalars_in(&totals) == 0)
        return PENCIL_OK;
    return DEVICE_CALL(run->context, reduce, run->stream, &layers, combining_op(reduction->op), 1,
                       reduction->keep, &totals);
}

static pencil_status finish(const void *state, Execution *run) {
    const Plane *plane = state;
    pencil_reduce_op op = plane->reducer.reduction.op;
    Cells totals = owned_cells(plane->totals);
    if (run->context->device->is_cuda && scalars_in(&totals) > 0)
        return DEVICE_CALL(run->context, finish_totals, run->stream, (double *)totals.data,
                           scalars_in(&totals), op, plane->terms, (bool *)plane->is_extreme->data);
    finish_totals(op, (double *)totals.data, scalars_in(&totals), plane->terms);
    return PENCIL_OK;
}

/* Whether totals can be built up in the output: it has no gaps, and no input is read from it. */
static bool out_takes_totals(const Script *script) {
    for (int i = 0; i < MOST_INPUTS && script->inputs[i]; i++)
        if (!script_is_apart(script, script->inputs[i], script->out))
            return false;
    return script_is_regular(script, script->out);
}

/* A field that lies like `like`, but has `layers` along `dim`, of which `shared` are dealt out. */
static pencil_field outline_like(const Script *script, const pencil_field *like, int dim,
                                 int layers, int shared) {
    pencil_grid_settings grid = like->grid;
    grid.gdims[dim] = layers;
    grid.gdims_dist[dim] = shared;
    pencil_field_settings settings = {.dtype = script->out->settings.dtype,
                                      .axis = like->settings.axis};
    return field_outline(script->context, &grid, &settings);
}

static pencil_status find_layers(Script *script, int dim, Plane *plane) {
    const pencil_field *from = plane->reducer.field, *to = script->out;
    int layers = field_spread(from).split[dim].parts;
    pencil_field totals = outline_like(script, layers > 1 ? to : from, dim, 1, 1);
    plane->totals = to;
    if (!fields_share_splits(&totals, to) || !out_takes_totals(script))
        TRY(script_scratch(script, totals, &plane->totals));
    plane->own_layers = plane->totals;
    if (layers == 1)
        return PENCIL_OK;
    TRY(script_scratch(script, outline_like(script, from, dim, layers, layers),
                       &plane->own_layers));
    return script_scratch(script, outline_like(script, to, dim, layers, 1), &plane->all_layers);
}

pencil_status write_plane_reduction(Script *script, const Reduce *reduce, Reducer reducer) {
    const pencil_field *to = script->out;
    const bool *keep = reduce->reduction.keep;
    int dim = !keep[0] ? 0 : !keep[1] ? 1 : 2;
    Plane blank = {.reducer = reducer, .terms = reducer.field->grid.gdims[dim]}, *plane;
    TRY(SCRIPT_KEEP(script, blank, &plane));
    TRY(find_layers(script, dim, plane));
    TRY(script_room(script, WORKSPACE_PINNED_ROOM, script->context->device->is_cuda,
                    &plane->is_extreme));
    Cells own = field_cells(plane->own_layers, (Box){0});
    TRY(reducer_prepare(script, reduce, &own, 0, &plane->reducer));
    TRY(script_work(script, reduce_pencil, plane, NULL, plane->own_layers));
    if (plane->all_layers) {
        TRY(script_redistribute(script, plane->own_layers, plane->all_layers));
        TRY(script_work(script, join_layers, plane, plane->all_layers, plane->totals));
    }
    if (needs_finishing(reduce->reduction.op))
        TRY(script_work(script, finish, plane, NULL, plane->totals));
    if (plane->totals == to)
        return PENCIL_OK;
    return fields_share_splits(plane->totals, to)
               ? script_convert(script, plane->totals, -1, to, to->layout.owned)
               : script_redistribute(script, plane->totals, to);
}
