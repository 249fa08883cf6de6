#include "dtype.h"
#include "layout.h"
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

static pencil_status check_out(const Field *out, const Field *field, int to) {
    TRY(check_out_fits(out, "grid", out->grid.name.text, field->grid.name.text));
    TRY(check_out_fits(out, "dtype", dtype_name(out->settings.dtype).text,
                       dtype_name(field->settings.dtype).text));
    return check_out_fits(out, "axis", AXIS_NAMES[out->settings.axis], AXIS_NAMES[to]);
}

static pencil_status move(Dispatcher *dispatcher, const Transpose *transpose, const Field *field,
                          CommandResult *moved) {
    Field out = *field;
    bool exists = catalog_find(&dispatcher->fields, transpose->out.text, &out);
    if (out.id != field->id)
        TRY(check_out(&out, field, transpose->to));
    out.real_nx = field->real_nx;
    out.settings.axis = transpose->to;
    if (transpose->has_halo)
        memcpy(out.settings.halo, transpose->halo, sizeof transpose->halo);
    if (transpose->has_padding)
        memcpy(out.settings.padding, transpose->padding, sizeof transpose->padding);
    Command command = {.kind = COMMAND_TRANSPOSE,
                       .grid = field->grid.id,
                       .field = field->id,
                       .out = out.id,
                       .out_settings = out.settings,
                       .transpose_backend = transpose->backend};
    if (!exists) {
        Draft draft;
        TRY(draft_on_grid(dispatcher, &transpose->out, &field->grid, &out.settings, &draft));
        draft.field.real_nx = out.real_nx;
        return draft_produce(dispatcher, &draft, &command, moved);
    }
    TRY(field_check(&out.grid.settings, &out.settings));
    TRY(dispatch(dispatcher, &command, moved));
    catalog_put(&dispatcher->fields, &out);
    return PENCIL_OK;
}

static pencil_status run_transpose(Run *run, const void *arguments) {
    const Transpose *transpose = arguments;
    Field field;
    CommandResult moved = {0};
    TRY(catalog_get(&run->dispatcher->fields, "field", transpose->field.text, &field));
    TRY(move(run->dispatcher, transpose, &field, &moved));
    int64_t bytes = volume(field.grid.settings.gdims) * dtype_bytes(field.settings.dtype);
    run_report(run, json_pack("{ss ss ss}", "from", AXIS_NAMES[field.settings.axis], "to",
                              AXIS_NAMES[transpose->to], "backend", moved.backend));
    run_report_movement(run, bytes, moved.ms);
    double gb_per_s = moved.ms > 0 ? 2e-6 * (double)bytes / moved.ms : 0;
    json_object_set_new(run->result, "gb_per_s", measure_json(gb_per_s));
    return PENCIL_OK;
}

const Operation TRANSPOSE = {.name = "transpose",
                             .argument_bytes = sizeof(Transpose),
                             .decode = decode,
                             .run = run_transpose};
