#include "operations/sample.h"

#include "base/scope.h"
#include "elements/dtype.h"
#include "operations/delivery.h"
#include "operations/operation.h"
#include "request/boundary.h"
#include "request/document.h"
#include "request/results.h"

#include <inttypes.h>

static const char *const METHOD_NAMES[] = {"linear", "nearest", NULL};

typedef struct {
    Name field, out, points;
    const json_t *list; /* in place of `points` */
    bool is_physical;
    pencil_sample_options options;
} Sample;

static bool is_point(const json_t *point) {
    for (size_t dim = 0; dim < 3; dim++)
        if (!is_number(json_array_get(point, dim)))
            return false;
    return json_array_size(point) == 3;
}

/* A lone point stands for a list of one. */
static const json_t *point_at(const json_t *list, int64_t number) {
    return is_point(list) ? list : json_array_get(list, (size_t)number);
}

static pencil_status read_points(const json_t *points, Sample *sample) {
    if (!points)
        return REFUSE(MISSING_KEY, "points",
                      "points is missing; give a list of [x, y, z], or a field's name");
    if (!json_is_array(points))
        return form_parse(NAME, "points", points, &sample->points);
    sample->list = points;
    sample->options.count = is_point(points) ? 1 : (int64_t)json_array_size(points);
    for (int64_t number = 0; number < sample->options.count; number++)
        if (!is_point(point_at(points, number)))
            return FAIL_PARAM("points", "point %" PRId64 " is %s; give three numbers, [x, y, z]",
                              number, phrase_value(point_at(points, number)).text);
    return PENCIL_OK;
}

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    (void)cluster;
    Sample *sample = arguments;
    require_key(reader, "field", NAME, &sample->field);
    const json_t *points = read_any(reader, "points");
    read_key(reader, "physical", BOOLEAN, &sample->is_physical);
    read_key(reader, "method", CHOICE(METHOD_NAMES), &sample->options.method);
    read_key(reader, "boundary", BOUNDARY, &sample->options.boundary);
    read_key(reader, "out", NAME, &sample->out);
    TRY(reader_finish(reader));
    return read_points(points, sample);
}

static pencil_status take_coordinates(const Field *field, SamplePayload *payload) {
    static const double ANYWHERE = 0; /* an axis of one point has that value at every position */
    for (int dim = 0; dim < 3; dim++) {
        const double *along = field_coordinates(field, dim);
        int64_t count = payload->coordinate_counts[dim] = field->grid.settings.gdims[dim];
        if (!along && count > 1)
            return FAIL_PARAM(
                "physical",
                "\"%s\" has no coordinates along %s; give it some, or give the points as indices",
                field->name.text, AXIS_NAMES[dim]);
        payload->options.coordinates[dim] = along ? along : &ANYWHERE;
    }
    return PENCIL_OK;
}

/* Nested along the axes that have several points, or else along x. */
static pencil_status sample_to_json(Run *run, const pencil_description *result,
                                    const Command *command, CommandResult *done) {
    const int64_t *shape = result->grid.gdims;
    pencil_dtype dtype = result->settings.dtype;
    TRY(dispatch_for_reply(run, result, 2, command, done));
    FREED void *room = done->values;
    Results values = {room, .dtype = dtype};
    bool is_nested[3] = {shape[0] > 1 || volume(shape) == 1, shape[1] > 1, shape[2] > 1};
    results_nest_axes(&values, is_nested, shape, dtype_bytes(dtype));
    json_object_set_new(run->result, "value", run_array(run, values, &room));
    return PENCIL_OK;
}

/* The values take their time from the field, and any coordinates from the points. */
static pencil_status send(Run *run, const Sample *sample, SamplePayload *payload) {
    Catalog *fields = &run->dispatcher->fields;
    Field field, points = {0};
    TRY(catalog_get(fields, "field", sample->field.text, &field));
    TRY(sample->list ? PENCIL_OK : catalog_get(fields, "points", sample->points.text, &points));
    TRY(sample->is_physical ? take_coordinates(&field, payload) : PENCIL_OK);
    pencil_description from = describe(&field), positions = describe(&points);
    const Slice none = {0};
    Product product = {
        .name = sample->out,
        .grid = sample->list ? NULL : &points.grid,
        .given = {.time = field.placement.time, .has_time = field.placement.has_time},
        .taken = sample->list ? &none : NULL,
        .inputs = sample->list ? &field : &points,
        .input_count = 1};
    TRY(sample_result(&from, sample->list ? NULL : &positions, &payload->options,
                      run->dispatcher->cluster->ranks, &product.description));
    Command command = {
        .kind = COMMAND_SAMPLE, .inputs = {field.id, points.id}, .payload = PAYLOAD(*payload)};
    CommandResult done = {0};
    if (sample->out.text[0]) {
        TRY(produce(run->dispatcher, &product, &command, &done, NULL));
        json_object_set_new(run->result, "out", json_string(sample->out.text));
    } else {
        TRY(sample_to_json(run, &product.description, &command, &done));
    }
    run_report(run,
               json_pack("{ss so}", "dtype", dtype_name(product.description.settings.dtype).text,
                         "ms", measure_json(done.report.ms)));
    return PENCIL_OK;
}

static pencil_status run_sample(Run *run, const void *arguments) {
    const Sample *sample = arguments;
    int64_t count = sample->options.count;
    double *points = calloc(3 * (size_t)count + 1, sizeof *points);
    if (!points)
        return FAIL_ALLOCATION("the points");
    for (int64_t i = 0; i < 3 * count; i++)
        points[i] = number_value(json_array_get(point_at(sample->list, i / 3), (size_t)i % 3));
    SamplePayload payload = {.options = sample->options};
    payload.options.points = sample->list ? points : NULL;
    pencil_status status = send(run, sample, &payload);
    free(points);
    return status;
}

const Operation SAMPLE = {
    .name = "sample", .argument_bytes = sizeof(Sample), .decode = decode, .run = run_sample};
