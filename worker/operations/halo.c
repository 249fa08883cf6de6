#include "operations/halo.h"
#include "objects/field.h"

/* Halos that span many pencils on several axes make the product of their segments in one pass, and
   only the sum in three. */
enum { MOST_BOXES_IN_ONE_PASS = 1000 };

static pencil_status update_axis_by_axis(pencil_context *context, MoveRequest *request,
                                         const pencil_halo_options *options) {
    double ms = 0;
    for (int dim = 0; dim < 3; dim++) {
        for (int other = 0; other < 3; other++)
            request->movement.sides[other] = other == dim ? options->sides[dim] : PENCIL_SIDES_NONE;
        TRY(execute(context, request));
        ms += context->report.ms;
    }
    context->report.ms = ms;
    return PENCIL_OK;
}

pencil_status pencil_update_halos(pencil_field *field, const pencil_halo_options *options,
                                  pencil_stream stream) {
    static const pencil_halo_options DEFAULTS;
    REQUIRE(field);
    pencil_context *context = field->context;
    options = options ? options : &DEFAULTS;
    TRY(team_object(&context->team, check_halo(&field->grid, &field->settings, options)));
    pencil_halo_backend backend =
        options->backend == PENCIL_HALO_AUTO ? field->grid.halo_backend : options->backend;
    TRY(team_object(&context->team, pencil_check_halo_backend(context, backend)));
    TRY(field_make_writable(field));
    MoveRequest request = {.movement = halo_movement(field_spread(field), options),
                           .backend = halo_backend(context, backend),
                           .from = field_operand(field),
                           .to = field_operand(field),
                           .stream = stream,
                           .sends_to_self = options->force_exchange};
    if (halo_most_boxes(&request.movement) <= MOST_BOXES_IN_ONE_PASS)
        return execute(context, &request);
    /* A later pass must not be refused once an earlier one has changed cells. */
    request.rehearses = true;
    TRY(update_axis_by_axis(context, &request, options));
    request.rehearses = false;
    return update_axis_by_axis(context, &request, options);
}
