#include "checks.h"
#include "dtype.h"
#include "field.h"

#include <stdio.h>
#include <string.h>

static pencil_status move_box(const pencil_field *from, const pencil_field *to,
                              const pencil_copy_box *box, pencil_stream stream) {
    MoveRequest request = {.movement = box_movement(field_spread(from), field_spread(to), box,
                                                    dtype_bytes(to->settings.dtype)),
                           .backend =
                               transpose_backend(from->context, from->grid.transpose_backend),
                           .from = field_operand(from),
                           .to = field_operand(to),
                           .stream = stream};
    return execute(from->context, &request);
}

/* Between fields that give every rank the same points. */
static pencil_status convert_box(const pencil_field *from, const pencil_field *to,
                                 const pencil_copy_box *box, pencil_stream requested) {
    pencil_context *context = from->context;
    Box wanted;
    memcpy(wanted.start, box->start, sizeof wanted.start);
    memcpy(wanted.count, box->count, sizeof wanted.count);
    TRY(field_convert(from, -1, to, wanted, requested));
    snprintf(context->report.backend, sizeof context->report.backend, "direct");
    return PENCIL_OK;
}

/* A wrapped source might overlap the destination, which the conversion kernel does not allow. */
static bool converts_where_it_lies(const pencil_field *from, const pencil_field *to,
                                   const pencil_copy_box *box) {
    Distribution a = field_spread(from), b = field_spread(to);
    return (from->buffer || to->buffer) &&
           memcmp(box->start, box->out_start, sizeof box->start) == 0 &&
           memcmp(a.split, b.split, sizeof a.split) == 0 &&
           memcmp(a.rank_step, b.rank_step, sizeof a.rank_step) == 0;
}

static pencil_status convert_then_move(const pencil_field *from, const pencil_field *to,
                                       const pencil_copy_box *box, pencil_stream stream) {
    pencil_context *context = from->context;
    pencil_field_settings settings = {.dtype = to->settings.dtype, .axis = from->settings.axis};
    TRY(field_check(&from->grid, &settings));
    pencil_field converted = field_outline(context, &from->grid, &settings);
    TRY(field_allocate(&converted));
    pencil_status status = convert_box(from, &converted, box, stream);
    double converting_ms = context->report.ms;
    if (status == PENCIL_OK)
        status = move_box(&converted, to, box, stream);
    context->report.ms += converting_ms;
    field_release(&converted);
    return status;
}

static pencil_status copy_box(const pencil_field *from, const pencil_field *to,
                              const pencil_copy_box *box, pencil_stream stream) {
    if (dtype_equal(from->settings.dtype, to->settings.dtype))
        return move_box(from, to, box, stream);
    if (converts_where_it_lies(from, to, box))
        return convert_box(from, to, box, stream);
    return convert_then_move(from, to, box, stream);
}

pencil_status pencil_copy(const pencil_field *from, pencil_field *to, const pencil_copy_box *box,
                          pencil_stream stream) {
    REQUIRE(from);
    REQUIRE_ON_ALL(from->context, to);
    Team *team = &from->context->team;
    if (from->context != to->context)
        return team_object(team, FAIL_PARAM("to", "the two fields belong to different contexts"));
    pencil_copy_box whole = {0};
    memcpy(whole.count, from->grid.gdims, sizeof whole.count);
    box = box ? box : &whole;
    pencil_description source = field_description(from), target = field_description(to), result;
    TRY(team_object(team, copy_result(&source, &target, box, &result)));
    TRY(field_make_writable(to));
    TRY(copy_box(from, to, box, stream));
    field_take_basis(to, &result);
    return PENCIL_OK;
}
