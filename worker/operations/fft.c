#include "operations/fft.h"
#include "operations/transforms/passes.h"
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
    const pencil_field *from = script->inputs[0];
    Backend backend = transpose_backend(script->context, from->grid.transpose_backend);
    name_backend(script->context, &backend, script->backend);
    Passes passes = {0};
    pencil_description input = field_description(from);
    passes_add_fft(&passes, fft, &input);
    Fft forward;
    if (fft_redo(fft, &forward))
        passes_add_fft(&passes, &forward, &input);
    return script_passes(script, &passes, from, 0, script->out);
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
