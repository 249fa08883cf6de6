#include "dtype.h"
#include "operations/spectral/results.h"
#include "request/document.h"
#include "request/settings.h"

static const char *const LAPLACIAN_NAMES[] = {"spectral", "fd2", NULL};

typedef struct {
    Name field, out;
    Domain domain;
} Poisson;

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    Poisson *poisson = arguments;
    require_key(reader, "field", NAME, &poisson->field);
    if (!read_key(reader, "out", NAME, &poisson->out))
        poisson->out = poisson->field;
    read_lengths(reader, poisson->domain.lengths);
    read_key(reader, "operator", CHOICE(LAPLACIAN_NAMES), &poisson->domain.laplacian);
    TRY(reader_finish(reader));
    return check_fft_library(cluster, "");
}

static pencil_status run_poisson(Run *run, const void *arguments) {
    const Poisson *poisson = arguments;
    Field field;
    TRY(catalog_get(&run->dispatcher->fields, "field", poisson->field.text, &field));
    TRY(check_fft_dtype("field", field.settings.dtype));
    Field result = field;
    Command command = {.kind = COMMAND_POISSON, .domain = poisson->domain};
    CommandResult done = {0};
    TRY(produce_result(run->dispatcher, &field, &poisson->out, &result, &command, &done));
    json_t *mean = scalar_kind(field.settings.dtype.scalar) == 'c'
                       ? json_pack("[oo]", real_json(done.mean[0]), real_json(done.mean[1]))
                       : real_json(done.mean[0]);
    run_report(run, json_pack("{so so ss ss so}", "mean_removed", mean, "lengths",
                              lengths_json(poisson->domain.lengths), "operator",
                              LAPLACIAN_NAMES[poisson->domain.laplacian], "convention",
                              "Laplacian(u) = field - mean_removed, for a periodic u of zero mean",
                              "ms", measure_json(done.ms)));
    return PENCIL_OK;
}

const Operation POISSON = {
    .name = "poisson", .argument_bytes = sizeof(Poisson), .decode = decode, .run = run_poisson};
