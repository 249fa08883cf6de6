#include "operations/resample.h"

#include "operations/domain.h"
#include "operations/operation.h"
#include "request/boundary.h"
#include "request/document.h"
#include "request/settings.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const char *const METHOD_NAMES[] = {"linear", "spectral", NULL};

typedef struct {
    Name field, out, grid;
    int64_t gdims[3];
    bool has_gdims;
    ResamplePayload payload;
} Resample;

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    Resample *resample = arguments;
    pencil_resample_options *options = &resample->payload.options;
    require_key(reader, "field", NAME, &resample->field);
    if (!read_key(reader, "out", NAME, &resample->out))
        resample->out = resample->field;
    resample->has_gdims = read_key(reader, "gdims", SIZES, resample->gdims);
    read_key(reader, "grid", NAME, &resample->grid);
    read_key(reader, "method", CHOICE(METHOD_NAMES), &options->method);
    read_axis_lists(reader, "positions", options->positions, resample->payload.position_counts);
    read_key(reader, "boundary", BOUNDARY, &options->boundary);
    TRY(reader_finish(reader));
    if (resample->has_gdims && resample->grid.text[0])
        return FAIL_PARAM("gdims", "gdims and grid both give the new size; leave one out");
    return options->method == PENCIL_RESAMPLE_SPECTRAL ? check_fft_library(cluster, "") : PENCIL_OK;
}

/* From `gdims` or `grid`; or else from an `out` that exists, or the number of positions. */
static pencil_status find_size(Dispatcher *dispatcher, const Resample *resample, const Field *field,
                               Grid *grid, int64_t gdims[3]) {
    const int64_t *counts = resample->payload.position_counts;
    Field out;
    *grid = field->grid;
    if (resample->grid.text[0]) {
        TRY(catalog_get(&dispatcher->grids, "grid", resample->grid.text, grid));
        memcpy(gdims, grid->settings.gdims, sizeof resample->gdims);
    } else if (resample->has_gdims) {
        memcpy(gdims, resample->gdims, sizeof resample->gdims);
    } else if (catalog_find(&dispatcher->fields, resample->out.text, &out) && out.id != field->id) {
        memcpy(gdims, out.grid.settings.gdims, sizeof resample->gdims);
    } else if (counts[0] + counts[1] + counts[2] > 0) {
        for (int dim = 0; dim < 3; dim++)
            gdims[dim] = counts[dim] > 0 ? counts[dim] : grid->settings.gdims[dim];
    } else {
        return REFUSE(MISSING_KEY, "gdims", "the new size is missing; give gdims or grid");
    }
    for (int dim = 0; dim < 3; dim++)
        if (counts[dim] > 0 && counts[dim] != gdims[dim])
            return FAIL_PARAM("positions",
                              "positions has %" PRId64 " numbers along %s; give one for each of "
                              "the %" PRId64 " new points",
                              counts[dim], AXIS_NAMES[dim], gdims[dim]);
    return PENCIL_OK;
}

/* Interpolates the old coordinates, and beyond their ends goes on at the last spacing. */
static pencil_status place_new_points(Kept **kept, const Field *field, const Resampling *axis,
                                      Coordinates *placed) {
    const double *old = field_coordinates(field, axis->dim);
    if (!old || axis->old_points < 2 || !resampling_changes(axis))
        return PENCIL_OK;
    placed->count = axis->points;
    TRY(keep_zeros(kept, (size_t)axis->points * sizeof(double), &placed->values));
    for (int64_t point = 0; point < axis->points; point++) {
        double position = resampling_position(axis, point);
        int64_t low = max64(0, min64((int64_t)floor(position), axis->old_points - 2));
        double share = position - (double)low;
        placed->values[point] = (1 - share) * old[low] + share * old[low + 1];
    }
    return PENCIL_OK;
}

static pencil_status run_resample(Run *run, const void *arguments) {
    const Resample *resample = arguments;
    const pencil_resample_options *options = &resample->payload.options;
    Field field, made;
    Grid grid;
    int64_t gdims[3];
    TRY(catalog_get(&run->dispatcher->fields, "field", resample->field.text, &field));
    TRY(find_size(run->dispatcher, resample, &field, &grid, gdims));
    pencil_description from = describe(&field);
    Product product = afresh_from(&field, &resample->out);
    product.grid = &grid;
    product.suffix = ".sized";
    Phrase called = phrase_of("the field \"%s\"", field.name.text);
    TRY(resample_result(&from, called.text, gdims, options, &product.description));
    SCOPED(kept_free) Kept *kept = NULL;
    for (int dim = 0; dim < 3; dim++)
        TRY(place_new_points(&kept, &field,
                             &(Resampling){options, dim, from.grid.gdims[dim], gdims[dim]},
                             &product.given.along[dim]));
    Command command = {
        .kind = COMMAND_RESAMPLE, .inputs = {field.id}, .payload = PAYLOAD(resample->payload)};
    CommandResult done = {0};
    TRY(produce(run->dispatcher, &product, &command, &done, &made));
    run_report(run, json_pack("{ss ss so ss so}", "out", made.name.text, "grid",
                              made.grid.name.text, "gdims", triple_json(gdims), "method",
                              METHOD_NAMES[options->method], "ms", measure_json(done.report.ms)));
    return PENCIL_OK;
}

const Operation RESAMPLE = {
    .name = "resample", .argument_bytes = sizeof(Resample), .decode = decode, .run = run_resample};
