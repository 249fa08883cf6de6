#include "operations/fft.h"
#include "geometry/basis_kinds.h"
#include "geometry/decomposition.h"
#include "operations/operation.h"
#include "operations/transforms.h"
#include "request/document.h"
#include "request/settings.h"

static const char *const DIRECTION_NAMES[] = {"forward", "inverse", NULL};
static const char *const KIND_NAMES[] = {"fourier", "dct1", "dct2", "dct3", "dct4",
                                         "dst1",    "dst2", "dst3", "dst4", NULL};

typedef struct {
    Name field, out;
    pencil_fft_options options;
} FftArguments;

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    FftArguments *request = arguments;
    pencil_fft_options *options = &request->options;
    bool axes[3] = {true, true, true};
    int direction = 0, kinds[3];
    require_key(reader, "field", NAME, &request->field);
    if (!read_key(reader, "out", NAME, &request->out))
        request->out = request->field;
    read_key(reader, "direction", CHOICE(DIRECTION_NAMES), &direction);
    read_key(reader, "axes", AXES, axes);
    bool has_kinds = read_key(reader, "kinds", TUPLE(3, CHOICE(KIND_NAMES)), kinds);
    read_key(reader, "norm", CHOICE(NORM_NAMES), &options->norm);
    if (read_key(reader, "real_nx", INTEGER(int64_t, 0, MAX_AXIS_POINTS), &options->real_nx) &&
        options->real_nx == 0)
        options->real_nx = PENCIL_COMPLEX_INVERSE;
    TRY(reader_finish(reader));
    options->inverse = direction;
    for (int dim = 0; dim < 3; dim++) {
        options->skip[dim] = !axes[dim];
        if (has_kinds)
            options->kinds[dim] = name_index(BASIS_NAMES, KIND_NAMES[kinds[dim]]);
    }
    TRY(check_fft_options(options));
    return check_fft_library(cluster, "");
}

/* Of an inverse that does not undo the cosine or sine transform that made its input. */
static void warn_of_other_kinds(Run *run, const Field *field, const Fft *fft) {
    const pencil_basis *basis = field->basis;
    if (!kind_is_cosine(basis[0].kind) && !kind_is_cosine(basis[1].kind) &&
        !kind_is_cosine(basis[2].kind))
        return;
    for (int dim = 0; dim < 3; dim++) {
        pencil_basis_kind has =
            basis[dim].kind == PENCIL_BASIS_HALVED ? PENCIL_BASIS_FOURIER : basis[dim].kind;
        pencil_basis_kind undone = fft->cosines[dim] ? fft->cosines[dim] : PENCIL_BASIS_FOURIER;
        if (fft->axes[dim] && has != undone)
            run_warn(run,
                     "Along %s the basis of \"%s\" was %s, and the inverse was that of %s; to undo "
                     "a transform, give its axes and no kinds.",
                     AXIS_NAMES[dim], field->name.text, BASIS_NAMES[has], BASIS_NAMES[undone]);
    }
}

static pencil_status run_fft(Run *run, const void *arguments) {
    const FftArguments *request = arguments;
    Field field, made;
    TRY(catalog_get(&run->dispatcher->fields, "field", request->field.text, &field));
    pencil_description from = describe(&field);
    Product product = afresh_from(&field, &request->out);
    Fft fft;
    TRY(fft_result(&from, &request->options, &fft, &product.description));
    product.suffix = fft.is_inverse ? ".real" : ".half";
    Command command = {
        .kind = COMMAND_FFT, .inputs = {field.id}, .payload = PAYLOAD(request->options)};
    CommandResult done = {0};
    TRY(produce(run->dispatcher, &product, &command, &done, &made));
    if (fft.is_inverse)
        warn_of_other_kinds(run, &field, &fft);
    double ms = done.report.ms, flops = fft_flops(&fft, from.grid.gdims, from.settings.dtype);
    double rate = ms > 0 ? 1e-6 * flops / ms : 0;
    run_report_field(run, &made, ms);
    run_report(
        run, json_pack("{ss so}", "norm", NORM_NAMES[fft.norm], "gflop_per_s", measure_json(rate)));
    if (fft.real_nx > 0)
        json_object_set_new(run->result, "real_nx", json_integer(fft.real_nx));
    return PENCIL_OK;
}

const Operation FFT = {
    .name = "fft", .argument_bytes = sizeof(FftArguments), .decode = decode, .run = run_fft};
