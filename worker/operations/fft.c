#include "operations/fft.h"
#include "operations/transforms/transform.h"
#include "script/call.h"

static pencil_status resolve(const pencil_field *from, const pencil_fft_options *options, Fft *fft,
                             pencil_description *result) {
    pencil_description input = field_description(from);
    return fft_result(&input, options ? options : &(pencil_fft_options){0}, fft, result);
}

pencil_status pencil_fft_result(const pencil_field *from, const pencil_fft_options *options,
                                pencil_description *result) {
    REQUIRE(from);
    REQUIRE(result);
    return resolve(from, options, &(Fft){0}, result);
}

static pencil_status write_fft(Script *script, void *fft) {
    const pencil_field *from = script->inputs[0], *points;
    Backend backend = transpose_backend(script->context, from->grid.transpose_backend);
    name_backend(script->context, &backend, script->backend);
    Fft forward;
    if (!fft_redo(fft, &forward))
        return script_fft(script, from, script->out, fft);
    TRY(script_scratch(script, fft_result_outline(from, fft), &points));
    TRY(script_fft(script, from, points, fft));
    return script_fft(script, points, script->out, &forward);
}

pencil_status pencil_fft(const pencil_field *from, pencil_field *to,
                         const pencil_fft_options *options, pencil_stream stream) {
    REQUIRE_EITHER(from, to);
    Team *team = &from->context->team;
    Fft fft;
    pencil_description result;
    TRY(team_object(team, resolve(from, options, &fft, &result)));
    TRY(team_object(team, field_check_result(from, to, &result)));
    return perform(&(Call){.name = "fft",
                           .context = from->context,
                           .inputs = {from},
                           .out = to,
                           .result = &result,
                           .settings = FINGERPRINT(0, fft),
                           .write = write_fft,
                           .arguments = &fft,
                           .stream = stream});
}
