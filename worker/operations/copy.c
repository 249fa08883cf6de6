#include "copying.h"

#include "elements/dtype.h"
#include "geometry/decomposition.h"
#include "operations/resample.h"
#include "script/call.h"
#include "script/fields.h"

#include <string.h>

static pencil_status move_slice(Script *script, const pencil_field *from, const pencil_field *to,
                                const Slice *slice, const int64_t out_start[3]) {
    MoveRequest request = {.movement = slice_movement(field_spread(from), field_spread(to), slice,
                                                      out_start, dtype_bytes(to->settings.dtype)),
                           .backend =
                               transpose_backend(script->context, from->grid.transpose_backend)};
    return script_move(script, &request, (Holder){.field = from}, (Holder){.field = to});
}

/* `from` becomes a scratch field with only the points of the slice, which then takes all of it. */
static pencil_status gather_slice(Script *script, const pencil_field **from, Slice *slice) {
    pencil_grid_settings grid = (*from)->grid;
    for (int dim = 0; dim < 3; dim++)
        grid = grid_resized(grid, dim, slice->count[dim]);
    TRY(grid_resolve(&grid, script->context->team.size));
    pencil_field_settings settings = {.dtype = (*from)->settings.dtype,
                                      .axis = (*from)->settings.axis};
    const pencil_field *gathered;
    TRY(script_scratch(script, field_outline(script->context, &grid, &settings), &gathered));
    TRY(move_slice(script, *from, gathered, slice, (int64_t[3]){0}));
    *from = gathered;
    *slice = slice_of_all(grid.gdims);
    return PENCIL_OK;
}

static pencil_status write_copy(Script *script, void *arguments) {
    const Copy *copy = arguments;
    const pencil_field *from = script->inputs[0], *to = script->out;
    Slice slice = copy->slice;
    stpcpy(script->backend, "direct");
    if (volume(slice.count) == 0)
        return PENCIL_OK;
    if (dtype_equal(from->settings.dtype, to->settings.dtype))
        return move_slice(script, from, to, &slice, copy->out_start);
    if (script_is_apart(script, from, to) && fields_share_splits(from, to) &&
        !slice_is_strided(&slice) && memcmp(slice.start, copy->out_start, sizeof slice.start) == 0)
        return script_convert(script, from, -1, to,
                              (Box){{slice.start[0], slice.start[1], slice.start[2]},
                                    {slice.count[0], slice.count[1], slice.count[2]}});
    /* Only whole fields are converted, so a small slice first becomes one. */
    if (2 * volume(slice.count) < volume(from->grid.gdims))
        TRY(gather_slice(script, &from, &slice));
    TRY(script_extract(script, from, -1, to->settings.dtype, &from));
    return move_slice(script, from, to, &slice, copy->out_start);
}

pencil_status field_copy(const pencil_field *from, pencil_field *to, Copy copy,
                         pencil_stream stream) {
    Team *team = &from->context->team;
    if (from->context != to->context)
        return team_object(team, FAIL_PARAM("to", "the two fields belong to different contexts"));
    pencil_description source = field_description(from), target = field_description(to), result;
    TRY(team_object(team, copy_result(&source, &target, &copy, &result)));
    return perform(&(Call){.name = "copy",
                           .context = from->context,
                           .inputs = {from},
                           .out = to,
                           .result = &result,
                           .leaves_cells = volume(copy.slice.count) < volume(to->grid.gdims),
                           .settings = FINGERPRINT(0, copy),
                           .write = write_copy,
                           .arguments = &copy,
                           .stream = stream});
}

pencil_status pencil_copy(const pencil_field *from, pencil_field *to, const pencil_copy_box *box,
                          pencil_stream stream) {
    REQUIRE_EITHER(from, to);
    Copy copy = {.slice = slice_of_all(box ? box->count : from->grid.gdims)};
    for (int dim = 0; dim < 3 && box; dim++) {
        copy.slice.start[dim] = box->start[dim];
        copy.out_start[dim] = box->out_start[dim];
    }
    return field_copy(from, to, copy, stream);
}

pencil_status pencil_copy_slice(const pencil_field *from, pencil_field *to,
                                const pencil_slice *slice, const int64_t out_start[3],
                                pencil_stream stream) {
    REQUIRE_EITHER(from, to);
    Copy copy = {0};
    TRY(team_object(&from->context->team, slice_resolve(slice ? slice : &(pencil_slice){0},
                                                        from->grid.gdims, &copy.slice)));
    if (out_start)
        memcpy(copy.out_start, out_start, sizeof copy.out_start);
    return field_copy(from, to, copy, stream);
}
