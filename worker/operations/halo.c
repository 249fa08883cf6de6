#include "operations/halo.h"
#include "script/call.h"

/* Halos that span many pencils on several axes make the product of their segments in one pass, and
   only the sum in three. */
enum { MOST_BOXES_IN_ONE_PASS = 1000 };

_Static_assert(PENCIL_MAX_HALO_FIELDS <= MOST_INPUTS, "all but the first are the call's inputs");

static pencil_status write_moves(Script *script, const pencil_halo_options *options, Holder fields,
                                 int count) {
    MoveRequest request = {.movement = halo_movement(field_spread(fields.field), options),
                           .backend = halo_backend(script->context, options->backend),
                           .sends_to_self = options->force_exchange,
                           .more_fields = count - 1};
    if (halo_most_boxes(&request.movement) <= MOST_BOXES_IN_ONE_PASS)
        return script_move(script, &request, fields, fields);
    for (int dim = 0; dim < 3; dim++) {
        for (int other = 0; other < 3; other++)
            request.movement.sides[other] = other == dim ? options->sides[dim] : PENCIL_SIDES_NONE;
        TRY(script_move(script, &request, fields, fields));
    }
    return PENCIL_OK;
}

/* The script's output is the first field, and its inputs are the others. */
static pencil_status write_update(Script *script, void *options) {
    int count = 1;
    while (script->inputs[count - 1])
        count++;
    for (int first = 0; first < count; first += MOST_MOVED_FIELDS) {
        Holder fields = {.field = first == 0 ? script->out : script->inputs[first - 1],
                         .more = script->inputs + first};
        TRY(write_moves(script, options, fields, (int)min64(count - first, MOST_MOVED_FIELDS)));
    }
    return PENCIL_OK;
}

static pencil_status check_fields(pencil_field *const fields[], int count) {
    if (count > PENCIL_MAX_HALO_FIELDS)
        return FAIL_PARAM("count", "count is %d; give 1 to %d fields", count,
                          PENCIL_MAX_HALO_FIELDS);
    for (int i = 1; i < count; i++) {
        const pencil_field *field = fields[i];
        if (!field || field->context != fields[0]->context)
            return FAIL_PARAM("fields", "field %d is NULL, or belongs to another context", i);
        pencil_description first = field_description(fields[0]), other = field_description(field);
        TRY(check_halo_companion(&first, &other, i));
        for (int earlier = 0; earlier < i; earlier++)
            if (field == fields[earlier] || ((field->is_wrapped || fields[earlier]->is_wrapped) &&
                                             fields_overlap(field, fields[earlier])))
                return FAIL_PARAM("fields", "fields %d and %d overlap; give each once", earlier, i);
    }
    return PENCIL_OK;
}

static pencil_status check_update(pencil_field *const fields[], int count,
                                  pencil_halo_options *options) {
    TRY(check_fields(fields, count));
    TRY(check_halo(&fields[0]->grid, &fields[0]->settings, options));
    if (options->backend == PENCIL_HALO_AUTO)
        options->backend = fields[0]->grid.halo_backend;
    return pencil_check_halo_backend(fields[0]->context, options->backend);
}

pencil_status pencil_update_halos_many(pencil_field *const fields[], int count,
                                       const pencil_halo_options *options, pencil_stream stream) {
    REQUIRE(fields);
    if (count < 1)
        return FAIL_PARAM("count", "count is %d; give at least one field", count);
    REQUIRE(fields[0]);
    pencil_context *context = fields[0]->context;
    pencil_halo_options chosen = options ? *options : (pencil_halo_options){0};
    TRY(team_object(&context->team, check_update(fields, count, &chosen)));
    uint64_t settings = FINGERPRINT(2 * chosen.backend + chosen.force_exchange, chosen.periodic);
    settings = FINGERPRINT(FINGERPRINT(settings, chosen.sides), fields[0]->settings.halo);
    Call call = {.name = "halo",
                 .context = context,
                 .out = fields[0],
                 .takes_any_memory = true,
                 .settings = settings,
                 .write = write_update,
                 .arguments = &chosen,
                 .stream = stream};
    for (int i = 1; i < count; i++) {
        TRY(field_make_writable(fields[i]));
        call.inputs[i - 1] = fields[i];
    }
    return perform(&call);
}

pencil_status pencil_update_halos(pencil_field *field, const pencil_halo_options *options,
                                  pencil_stream stream) {
    REQUIRE(field);
    return pencil_update_halos_many(&field, 1, options, stream);
}
