#include "operations/halo.h"
#include "script/call.h"

/* Halos that span many pencils on several axes make the product of their segments in one pass, and
   only the sum in three. */
enum { MOST_BOXES_IN_ONE_PASS = 1000 };

static pencil_status write_update(Script *script, void *arguments) {
    const pencil_halo_options *options = arguments;
    Holder field = {.field = script->out};
    MoveRequest request = {.movement = halo_movement(field_spread(field.field), options),
                           .backend = halo_backend(script->context, options->backend),
                           .sends_to_self = options->force_exchange};
    if (halo_most_boxes(&request.movement) <= MOST_BOXES_IN_ONE_PASS)
        return script_move(script, &request, field, field);
    for (int dim = 0; dim < 3; dim++) {
        for (int other = 0; other < 3; other++)
            request.movement.sides[other] = other == dim ? options->sides[dim] : PENCIL_SIDES_NONE;
        TRY(script_move(script, &request, field, field));
    }
    return PENCIL_OK;
}

pencil_status pencil_update_halos(pencil_field *field, const pencil_halo_options *options,
                                  pencil_stream stream) {
    REQUIRE(field);
    pencil_context *context = field->context;
    pencil_halo_options chosen = options ? *options : (pencil_halo_options){0};
    TRY(team_object(&context->team, check_halo(&field->grid, &field->settings, &chosen)));
    if (chosen.backend == PENCIL_HALO_AUTO)
        chosen.backend = field->grid.halo_backend;
    TRY(team_object(&context->team, pencil_check_halo_backend(context, chosen.backend)));
    uint64_t settings = FINGERPRINT(2 * chosen.backend + chosen.force_exchange, chosen.periodic);
    settings = FINGERPRINT(FINGERPRINT(settings, chosen.sides), field->settings.halo);
    return perform(&(Call){.name = "halo",
                           .context = context,
                           .out = field,
                           .settings = settings,
                           .write = write_update,
                           .arguments = &chosen,
                           .stream = stream});
}
