/* A plane of results is too large for every rank to hold and to add up. Instead the ranks' own
   totals make a field, with a layer for each rank along the reduced axis. The layers move to the
   ranks that own the result, which reduce them once more. Nothing leaves the devices. */
#include "elements/dtype.h"
#include "reducer.h"
#include "script/fields.h"

typedef struct {
    Reducer reducer;
    const pencil_field *own_layers, *all_layers, *to;
    const Operand *totals; /* of this rank's part of `to`, x fastest */
    const Operand *is_extreme;
    int64_t terms;
} Plane;

static pencil_status reduce_pencil(const void *state, Execution *run) {
    const Plane *plane = state;
    const Layout *layout = &plane->own_layers->layout;
    Cells own = field_cells(plane->own_layers, layout->owned);
    if (volume(own.box.count) == 0)
        return PENCIL_OK;
    if (plane->reducer.pass)
        TRY(reducer_clear(&plane->reducer, own.data, layout->bytes / (int64_t)sizeof(double), run));
    return reducer_run(&plane->reducer, &own, run);
}

static pencil_status join_layers(const void *state, Execution *run) {
    const Plane *plane = state;
    const pencil_reduction *reduction = &plane->reducer.reduction;
    Cells layers = field_cells(plane->all_layers, plane->all_layers->layout.owned);
    Cells to = field_cells(plane->to, plane->to->layout.owned), totals = to;
    int64_t count = to.dtype.lanes;
    totals.data = plane->totals->data;
    for (int dim = 0; dim < 3; count *= to.box.count[dim++])
        totals.stride[dim] = count * (int64_t)sizeof(double);
    if (count == 0)
        return PENCIL_OK;
    TRY(DEVICE_CALL(run->context, reduce, run->stream, &layers, combining_op(reduction->op), 1,
                    reduction->keep, &totals));
    if (needs_finishing(reduction->op) && run->context->device->is_cuda)
        TRY(DEVICE_CALL(run->context, finish_totals, run->stream, (double *)totals.data, count,
                        reduction->op, plane->terms, (bool *)plane->is_extreme->data));
    else if (needs_finishing(reduction->op))
        finish_totals(reduction->op, (double *)totals.data, count, plane->terms);
    return DEVICE_CALL(run->context, convert, run->stream, &totals, &to);
}

/* A field that lies like `like`, but has `layers` along `dim`, of which `shared` are dealt out. */
static pencil_status layers_like(Script *script, const pencil_field *like, int dim, int layers,
                                 int shared, const pencil_field **field) {
    pencil_grid_settings grid = like->grid;
    grid.gdims[dim] = layers;
    grid.gdims_dist[dim] = shared;
    pencil_field_settings settings = {.dtype = script->out->settings.dtype,
                                      .axis = like->settings.axis};
    return script_scratch(script, field_outline(script->context, &grid, &settings), field);
}

pencil_status write_plane_reduction(Script *script, const Reduce *reduce, Reducer reducer) {
    const pencil_field *to = script->out;
    const bool *keep = reduce->reduction.keep;
    int dim = !keep[0]   ? 0
              : !keep[1] ? 1
                         : 2,
        layers = field_spread(reducer.field).split[dim].parts;
    Plane blank = {.reducer = reducer, .to = to, .terms = reducer.field->grid.gdims[dim]}, *plane;
    TRY(SCRIPT_KEEP(script, blank, &plane));
    TRY(layers_like(script, reducer.field, dim, layers, layers, &plane->own_layers));
    TRY(layers_like(script, to, dim, layers, 1, &plane->all_layers));
    TRY(script_room(script, WORKSPACE_ROOM,
                    volume(to->layout.owned.count) * dtype_bytes(to->settings.dtype),
                    &plane->totals));
    TRY(script_room(script, WORKSPACE_PINNED_ROOM, script->context->device->is_cuda,
                    &plane->is_extreme));
    Cells own = field_cells(plane->own_layers, (Box){0});
    TRY(reducer_prepare(script, reduce, &own, 0, &plane->reducer));
    TRY(script_work(script, reduce_pencil, plane, NULL, plane->own_layers));
    TRY(script_redistribute(script, plane->own_layers, plane->all_layers));
    return script_work(script, join_layers, plane, plane->all_layers, NULL);
}
