#include "operations/transpose.h"
#include "elements/dtype.h"
#include "geometry/decomposition.h"
#include "objects/field.h"

#include <string.h>

static bool differ_only_in_order(const pencil_grid_settings *a, const pencil_grid_settings *b) {
    pencil_grid_settings reordered = *a;
    memcpy(reordered.mem_order, b->mem_order, sizeof reordered.mem_order);
    return grid_equal(&reordered, b);
}

/* X and Y differ within a column of the process grid, Y and Z within a row. */
static Group exchanging_group(const pencil_field *from, const pencil_field *to) {
    int from_axis = from->settings.axis, to_axis = to->settings.axis;
    if ((from_axis != 1 && to_axis != 1) || !differ_only_in_order(&from->grid, &to->grid))
        return (Group){0};
    return (Group){grid_rank_step(&from->grid, from_axis, to_axis),
                   grid_split(&from->grid, from_axis, to_axis).parts};
}

static pencil_transpose_backend chosen_backend(const pencil_field *from,
                                               pencil_transpose_backend backend) {
    return backend == PENCIL_TRANSPOSE_AUTO ? from->grid.transpose_backend : backend;
}

static pencil_status check_transpose(const pencil_field *from, const pencil_field *to,
                                     const pencil_field_settings *settings,
                                     pencil_transpose_backend backend, pencil_description *result) {
    if (from->context != to->context || !grid_equal(&from->grid, &to->grid))
        return FAIL_PARAM("to", "a transpose stays on one grid; copy to move between grids");
    pencil_description input = field_description(from);
    TRY(transpose_result(&input, settings, result));
    return pencil_check_transpose_backend(from->context, chosen_backend(from, backend));
}

static MoveRequest transpose_request(const pencil_field *from, const pencil_field *to,
                                     pencil_transpose_backend backend, pencil_stream stream) {
    pencil_copy_box whole = {0};
    memcpy(whole.count, from->grid.gdims, sizeof whole.count);
    return (MoveRequest){.movement = box_movement(field_spread(from), field_spread(to), &whole,
                                                  dtype_bytes(from->settings.dtype)),
                         .backend = transpose_backend(from->context, chosen_backend(from, backend)),
                         .from = field_operand(from),
                         .to = field_operand(to),
                         .group = exchanging_group(from, to),
                         .stream = stream};
}

static pencil_status run_transpose(const pencil_field *from, const pencil_field *to,
                                   pencil_transpose_backend backend, pencil_stream stream) {
    MoveRequest request = transpose_request(from, to, backend, stream);
    return execute(from->context, &request);
}

pencil_status field_redistribute(const pencil_field *from, const pencil_field *to, LocalWork work,
                                 pencil_stream stream) {
    MoveRequest request = transpose_request(from, to, PENCIL_TRANSPOSE_AUTO, stream);
    request.work = work;
    return execute(from->context, &request);
}

pencil_status field_work_meets_messages(const pencil_field *from, const pencil_field *to,
                                        LocalWork work, bool *meets) {
    MoveRequest request = transpose_request(from, to, PENCIL_TRANSPOSE_AUTO, PENCIL_BLOCKING);
    request.work = work;
    return work_meets_messages(from->context, &request, meets);
}

pencil_status pencil_transpose(const pencil_field *from, pencil_field *to,
                               pencil_transpose_backend backend, pencil_stream stream) {
    REQUIRE(from);
    REQUIRE_ON_ALL(from->context, to);
    pencil_description result;
    TRY(team_object(&from->context->team,
                    check_transpose(from, to, &to->settings, backend, &result)));
    TRY(field_make_writable(to));
    TRY(run_transpose(from, to, backend, stream));
    field_take_basis(to, &result);
    return PENCIL_OK;
}

static pencil_status transpose_and_zero(const pencil_field *from, pencil_field *to,
                                        pencil_transpose_backend backend) {
    TRY(run_transpose(from, to, backend, PENCIL_BLOCKING));
    memcpy(to->basis, from->basis, sizeof to->basis);
    bool has_margins = false;
    for (int dim = 0; dim < 3; dim++)
        has_margins = has_margins || to->settings.halo[dim] > 0 || to->settings.padding[dim] > 0;
    return has_margins ? complete(to->context, field_zero_margins(to)) : PENCIL_OK;
}

static pencil_status check_transpose_as(const pencil_field *from, const pencil_field *to,
                                        const pencil_field_settings *settings,
                                        pencil_transpose_backend backend) {
    REQUIRE(to);
    REQUIRE(settings);
    if (!to->buffer)
        return FAIL_PARAM("to", "a wrapped field keeps its layout; wrap the memory again as the "
                                "result, and use pencil_transpose");
    TRY(field_check(&to->grid, settings));
    return check_transpose(from, to, settings, backend, &(pencil_description){0});
}

pencil_status pencil_transpose_as(const pencil_field *from, pencil_field *to,
                                  const pencil_field_settings *settings,
                                  pencil_transpose_backend backend) {
    REQUIRE(from);
    TRY(team_object(&from->context->team, check_transpose_as(from, to, settings, backend)));
    if (to != from && to->buffer->references == 1 && field_equal(&to->settings, settings))
        return transpose_and_zero(from, to, backend);
    pencil_field result = field_outline(to->context, &to->grid, settings);
    TRY(field_allocate(&result));
    pencil_status status = transpose_and_zero(from, &result, backend);
    field_release(status == PENCIL_OK ? to : &result);
    if (status == PENCIL_OK)
        *to = result;
    return status;
}
