#include "operations/transpose.h"
#include "geometry/decomposition.h"
#include "script/call.h"
#include "script/fields.h"

static pencil_status write_transpose(Script *script, void *backend) {
    const pencil_field *from = script->inputs[0], *to = script->out;
    MoveRequest request = redistribution(from, to, *(pencil_transpose_backend *)backend);
    return script_move(script, &request, (Holder){.field = from}, (Holder){.field = to});
}

static pencil_status check_transpose(const pencil_field *from, const pencil_field *to,
                                     pencil_transpose_backend backend, pencil_description *result) {
    if (from->context != to->context || !grid_equal(&from->grid, &to->grid))
        return FAIL_PARAM("to", "a transpose stays on one grid; copy to move between grids");
    pencil_description input = field_description(from);
    TRY(transpose_result(&input, &to->settings, result));
    return pencil_check_transpose_backend(from->context, backend);
}

static pencil_status transpose(const pencil_field *from, pencil_field *to,
                               pencil_transpose_backend backend, bool zeroes_margins,
                               pencil_stream stream) {
    pencil_description result;
    backend = backend == PENCIL_TRANSPOSE_AUTO ? from->grid.transpose_backend : backend;
    TRY(team_object(&from->context->team, check_transpose(from, to, backend, &result)));
    return perform(&(Call){.name = "transpose",
                           .context = from->context,
                           .inputs = {from},
                           .out = to,
                           .result = &result,
                           .zeroes_margins = zeroes_margins,
                           .takes_any_memory = true,
                           .settings = backend,
                           .write = write_transpose,
                           .arguments = &backend,
                           .stream = stream});
}

pencil_status pencil_transpose(const pencil_field *from, pencil_field *to,
                               pencil_transpose_backend backend, pencil_stream stream) {
    REQUIRE_EITHER(from, to);
    return transpose(from, to, backend, false, stream);
}

static pencil_status check_new_layout(const pencil_field *to,
                                      const pencil_field_settings *settings) {
    REQUIRE(settings);
    if (to->is_wrapped)
        return FAIL_PARAM("to", "a wrapped field keeps its layout; wrap the memory again as the "
                                "result, and use pencil_transpose");
    return field_check(&to->grid, settings);
}

pencil_status pencil_transpose_as(const pencil_field *from, pencil_field *to,
                                  const pencil_field_settings *settings,
                                  pencil_transpose_backend backend) {
    REQUIRE_EITHER(from, to);
    TRY(team_object(&from->context->team, check_new_layout(to, settings)));
    if (to != from && to->buffer && to->buffer->references == 1 &&
        field_equal(&to->settings, settings))
        return transpose(from, to, backend, true, PENCIL_BLOCKING);
    pencil_field result = field_outline(to->context, &to->grid, settings);
    TRY(transpose(from, &result, backend, true, PENCIL_BLOCKING));
    field_release(to);
    *to = result;
    return PENCIL_OK;
}
