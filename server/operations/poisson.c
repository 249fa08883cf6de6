#include "dtype.h"
#include "operations/domain.h"
#include "operations/operation.h"
#include "request/document.h"
#include "request/settings.h"
#include "transforms.h"

static const char *const LAPLACIAN_NAMES[] = {"spectral", "fd2", NULL};

typedef struct {
    Name field, out;
    pencil_poisson_options options;
} Poisson;

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    Poisson *poisson = arguments;
    require_key(reader, "field", NAME, &poisson->field);
    if (!read_key(reader, "out", NAME, &poisson->out))
        poisson->out = poisson->field;
    read_lengths(reader, poisson->options.lengths);
    read_key(reader, "operator", CHOICE(LAPLACIAN_NAMES), &poisson->options.laplacian);
    TRY(reader_finish(reader));
    return check_fft_library(cluster, "");
}

static pencil_status run_poisson(Run *run, const void *arguments) {
    const Poisson *poisson = arguments;
    Field field;
    TRY(catalog_get(&run->dispatcher->fields, "field", poisson->field.text, &field));
    pencil_description from = describe(&field);
    pencil_poisson_options options = poisson->options;
    Product product = afresh_from(&field, &poisson->out);
    TRY(poisson_result(&from, &options, &product.description));
    Command command = {.kind = COMMAND_POISSON, .inputs = {field.id}, .payload = PAYLOAD(options)};
    double removed[2];
    CommandResult done = {.values = removed};
    TRY(produce(run->dispatcher, &product, &command, &done, NULL));
    json_t *mean = scalar_kind(field.settings.dtype.scalar) == 'c'
                       ? json_pack("[oo]", real_json(removed[0]), real_json(removed[1]))
                       : real_json(removed[0]);
    run_report(run, json_pack("{so so ss ss so}", "mean_removed", mean, "lengths",
                              lengths_json(poisson->options.lengths), "operator",
                              LAPLACIAN_NAMES[poisson->options.laplacian], "convention",
                              "Laplacian(u) = field - mean_removed, for a periodic u of zero mean",
                              "ms", measure_json(done.report.ms)));
    return PENCIL_OK;
}

const Operation POISSON = {
    .name = "poisson", .argument_bytes = sizeof(Poisson), .decode = decode, .run = run_poisson};
