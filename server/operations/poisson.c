#include "operations/poisson.h"
#include "elements/dtype.h"
#include "operations/domain.h"
#include "operations/operation.h"
#include "request/document.h"
#include "request/settings.h"

#include <inttypes.h>

static const char *const LAPLACIAN_NAMES[] = {"spectral", "fd2", NULL};
static const char *const WALL_NAMES[] = {"periodic", "neumann", "dirichlet", NULL};

typedef struct {
    Name field, out;
    PoissonPayload payload;
} Poisson;

static bool parse_walls(const json_t *value, void *out) {
    const Form *triple = TUPLE(3, TUPLE(2, CHOICE(WALL_NAMES)));
    /* A bare pair would not say which axis it is for. */
    return json_array_size(value) != 2 && form_takes(triple, value, out);
}

static bool parse_shift(const json_t *value, void *out) {
    *(double *)out = number_value(value);
    return is_number(value) && *(double *)out >= 0;
}

static const Form *const WALLS =
    FORM(pencil_wall[3][2], parse_walls,
         "periodic, neumann or dirichlet; or an array of 3 for x, y and z, each "
         "one of those or a [low, high] pair");
static const Form *const SHIFT =
    FORM(double, parse_shift, "a number of at least 0, the s of Laplacian(u) - s u = f");

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    Poisson *poisson = arguments;
    pencil_poisson_options *options = &poisson->payload.options;
    require_key(reader, "field", NAME, &poisson->field);
    if (!read_key(reader, "out", NAME, &poisson->out))
        poisson->out = poisson->field;
    read_lengths(reader, options->lengths);
    bool has_operator = read_key(reader, "operator", CHOICE(LAPLACIAN_NAMES), &options->laplacian);
    read_key(reader, "boundary", WALLS, options->walls);
    int64_t *faces = poisson->payload.face_counts;
    read_axis_lists(reader, "faces", options->faces, faces);
    read_key(reader, "shift", SHIFT, &options->shift);
    TRY(reader_finish(reader));
    if (faces[0] + faces[1] + faces[2] > 0 && has_operator &&
        options->laplacian != PENCIL_LAPLACIAN_FD2)
        return FAIL_PARAM("operator", "with faces the operator is fd2; give that, or leave it out");
    TRY(check_walls(options));
    return check_fft_library(cluster, "");
}

static const char *convention(const pencil_poisson_options *options) {
    bool has_walls = options->walls[0][0] || options->walls[1][0] || options->walls[2][0];
    if (options->shift > 0)
        return has_walls ? "Laplacian(u) - shift u = field, with walls half a cell outside the "
                           "last points"
                         : "Laplacian(u) - shift u = field, for a periodic u";
    if (!poisson_removes_mean(options))
        return "Laplacian(u) = field, with walls half a cell outside the last points";
    if (has_walls)
        return "Laplacian(u) = field - mean_removed, with walls half a cell outside the last "
               "points, for a u whose mean by volume is zero";
    return "Laplacian(u) = field - mean_removed, for a periodic u of zero mean";
}

static pencil_status run_poisson(Run *run, const void *arguments) {
    const Poisson *poisson = arguments;
    PoissonPayload payload = poisson->payload;
    pencil_poisson_options *options = &payload.options;
    Field field;
    TRY(catalog_get(&run->dispatcher->fields, "field", poisson->field.text, &field));
    pencil_description from = describe(&field);
    for (int dim = 0; dim < 3; dim++)
        if (options->faces[dim] && payload.face_counts[dim] != from.grid.gdims[dim] + 1)
            return FAIL_PARAM("faces",
                              "faces has %" PRId64 " positions along %s; give %" PRId64
                              ", one more than the points, with both walls",
                              payload.face_counts[dim], AXIS_NAMES[dim], from.grid.gdims[dim] + 1);
    Product product = afresh_from(&field, &poisson->out);
    TRY(poisson_result(&from, options, &product.description));
    Command command = {.kind = COMMAND_POISSON, .inputs = {field.id}, .payload = PAYLOAD(payload)};
    double removed[2];
    CommandResult done = {.values = removed};
    TRY(produce(run->dispatcher, &product, &command, &done, NULL));
    json_t *mean = scalar_kind(field.settings.dtype.scalar) == 'c'
                       ? json_pack("[oo]", real_json(removed[0]), real_json(removed[1]))
                       : real_json(removed[0]);
    run_report(run, json_pack("{so so ss ss so}", "mean_removed", mean, "lengths",
                              lengths_json(options->lengths), "operator",
                              LAPLACIAN_NAMES[options->laplacian], "convention",
                              convention(options), "ms", measure_json(done.report.ms)));
    return PENCIL_OK;
}

const Operation POISSON = {
    .name = "poisson", .argument_bytes = sizeof(Poisson), .decode = decode, .run = run_poisson};
