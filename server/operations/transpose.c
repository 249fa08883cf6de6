#include "operations/transpose.h"
#include "elements/dtype.h"
#include "operations/operation.h"
#include "request/document.h"
#include "request/settings.h"

#include <string.h>

typedef struct {
    Name field, out;
    int to;
    pencil_transpose_backend backend;
    int64_t halo[3], padding[3];
    bool has_halo, has_padding;
} Transpose;

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    Transpose *transpose = arguments;
    require_key(reader, "field", NAME, &transpose->field);
    require_key(reader, "to", AXIS, &transpose->to);
    if (!read_key(reader, "out", NAME, &transpose->out))
        transpose->out = transpose->field;
    read_key(reader, "backend", CHOICE(TRANSPOSE_BACKEND_NAMES), &transpose->backend);
    transpose->has_halo = read_key(reader, "halo", WIDTHS, transpose->halo);
    transpose->has_padding = read_key(reader, "padding", WIDTHS, transpose->padding);
    TRY(reader_finish(reader));
    return check_transpose_backend(cluster, "backend", transpose->backend);
}

static pencil_status check_same(const Field *out, const char *setting, const char *has,
                                const char *needs) {
    if (strcmp(has, needs) == 0)
        return PENCIL_OK;
    return FAIL_PARAM("out",
                      "the field \"%s\" has %s %s, and the result needs %s; delete it, or give "
                      "another for out",
                      out->name.text, setting, has, needs);
}

/* A transpose names the result's layout itself. What the request leaves open is taken from an
   existing `out`, and otherwise from the field. */
static pencil_status read_layout(Dispatcher *dispatcher, const Transpose *transpose,
                                 const Field *field, pencil_field_settings *settings) {
    Field out = *field;
    if (catalog_find(&dispatcher->fields, transpose->out.text, &out) && out.id != field->id) {
        TRY(check_same(&out, "grid", out.grid.name.text, field->grid.name.text));
        TRY(check_same(&out, "dtype", dtype_name(out.settings.dtype).text,
                       dtype_name(field->settings.dtype).text));
        TRY(check_same(&out, "axis", AXIS_NAMES[out.settings.axis], AXIS_NAMES[transpose->to]));
    }
    *settings = out.settings;
    settings->axis = transpose->to;
    if (transpose->has_halo)
        memcpy(settings->halo, transpose->halo, sizeof transpose->halo);
    if (transpose->has_padding)
        memcpy(settings->padding, transpose->padding, sizeof transpose->padding);
    return PENCIL_OK;
}

static pencil_status run_transpose(Run *run, const void *arguments) {
    const Transpose *transpose = arguments;
    Field field;
    CommandResult moved = {0};
    TRY(catalog_get(&run->dispatcher->fields, "field", transpose->field.text, &field));
    pencil_field_settings settings;
    TRY(read_layout(run->dispatcher, transpose, &field, &settings));
    pencil_description from = describe(&field);
    Product product = {.name = transpose->out,
                       .grid = &field.grid,
                       .is_laid_out = true,
                       .inputs = &field,
                       .input_count = 1};
    TRY(transpose_result(&from, &settings, &product.description));
    Command command = {
        .kind = COMMAND_TRANSPOSE, .inputs = {field.id}, .payload = PAYLOAD(transpose->backend)};
    TRY(produce(run->dispatcher, &product, &command, &moved, NULL));
    int64_t bytes = volume(field.grid.settings.gdims) * dtype_bytes(field.settings.dtype);
    run_report(run, json_pack("{ss ss ss}", "from", AXIS_NAMES[field.settings.axis], "to",
                              AXIS_NAMES[transpose->to], "backend", moved.report.backend));
    run_report_movement(run, bytes, moved.report.ms);
    double gb_per_s = moved.report.ms > 0 ? 2e-6 * (double)bytes / moved.report.ms : 0;
    json_object_set_new(run->result, "gb_per_s", measure_json(gb_per_s));
    return PENCIL_OK;
}

const Operation TRANSPOSE = {.name = "transpose",
                             .argument_bytes = sizeof(Transpose),
                             .decode = decode,
                             .run = run_transpose};
