#include "operations/fft.h"
#include "operations/transforms/transform.h"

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

static pencil_status run(const pencil_field *from, const pencil_field *to, const Fft *fft,
                         pencil_stream stream) {
    Fft forward;
    if (!fft_redo(fft, &forward))
        return field_fft(from, to, fft, stream);
    pencil_field points = fft_result_outline(from, fft);
    TRY(field_allocate(&points));
    pencil_status status = field_fft(from, &points, fft, stream);
    double ms = from->context->report.ms;
    if (status == PENCIL_OK)
        status = field_fft(&points, to, &forward, stream);
    from->context->report.ms += ms;
    field_release(&points);
    return status;
}

pencil_status pencil_fft(const pencil_field *from, pencil_field *to,
                         const pencil_fft_options *options, pencil_stream stream) {
    REQUIRE(from);
    Team *team = &from->context->team;
    Fft fft;
    pencil_description result;
    TRY(team_object(team, resolve(from, options, &fft, &result)));
    TRY(team_object(team, field_check_result(from, to, &result)));
    TRY(field_make_writable(to));
    TRY(run(from, to, &fft, stream));
    field_take_basis(to, &result);
    return PENCIL_OK;
}
