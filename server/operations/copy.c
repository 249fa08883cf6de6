#include "checks.h"
#include "dtype.h"
#include "operations/operation.h"

typedef struct {
    Name field, out;
    pencil_copy_box box;
    pencil_dtype dtype;
    bool has_count, has_dtype;
} Copy;

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    (void)cluster;
    Copy *copy = arguments;
    require_key(reader, "field", NAME, &copy->field);
    if (!read_key(reader, "out", NAME, &copy->out))
        copy->out = copy->field;
    read_key(reader, "start", INDICES, copy->box.start);
    copy->has_count = read_key(reader, "count", INDICES, copy->box.count);
    read_key(reader, "out_start", INDICES, copy->box.out_start);
    copy->has_dtype = read_key(reader, "dtype", DTYPE, &copy->dtype);
    return reader_finish(reader);
}

/* A whole copy of a real field's transform is such a transform too. */
static void pass_on_real_nx(Dispatcher *dispatcher, const Field *field, const pencil_copy_box *box,
                            Field *out) {
    int64_t points = volume(box->count);
    if (field->real_nx == 0 || points != volume(field->grid.settings.gdims) ||
        points != volume(out->grid.settings.gdims))
        return;
    out->real_nx = field->real_nx;
    catalog_put(&dispatcher->fields, out);
}

static pencil_status move(Dispatcher *dispatcher, const Copy *copy, const Field *field,
                          CommandResult *moved) {
    Command command = {.kind = COMMAND_COPY, .field = field->id, .copy = copy->box};
    const int64_t *gdims = field->grid.settings.gdims;
    for (int dim = 0; dim < 3 && !copy->has_count; dim++)
        command.copy.count[dim] = max64(0, gdims[dim] - copy->box.start[dim]);
    Field out = *field;
    bool exists = catalog_find(&dispatcher->fields, copy->out.text, &out);
    pencil_dtype dtype = copy->has_dtype ? copy->dtype : out.settings.dtype;
    TRY(check_copy(&field->grid.settings, field->settings.dtype, &out.grid.settings, dtype,
                   &command.copy));
    if (exists && dtype_equal(dtype, out.settings.dtype)) {
        command.out = out.id;
        command.out_settings = out.settings;
        TRY(dispatch(dispatcher, &command, moved));
        pass_on_real_nx(dispatcher, field, &command.copy, &out);
        return PENCIL_OK;
    }
    bool converts_itself = out.id == field->id && volume(command.copy.count) == volume(gdims);
    if (exists && !converts_itself)
        return FAIL_PARAM("dtype",
                          "dtype is %s, and the field \"%s\" that takes the box is %s; leave dtype "
                          "out, or give a new name for out",
                          dtype_name(dtype).text, out.name.text,
                          dtype_name(out.settings.dtype).text);
    Draft draft;
    out.settings.dtype = dtype;
    TRY(draft_on_grid(dispatcher, &copy->out, &out.grid, &out.settings, &draft));
    draft.field.real_nx = field->real_nx;
    return draft_produce(dispatcher, &draft, &command, moved);
}

static pencil_status run_copy(Run *run, const void *arguments) {
    const Copy *copy = arguments;
    Field field;
    CommandResult moved = {0};
    TRY(catalog_get(&run->dispatcher->fields, "field", copy->field.text, &field));
    TRY(move(run->dispatcher, copy, &field, &moved));
    run_report_movement(run, moved.bytes, moved.ms);
    return PENCIL_OK;
}

const Operation COPY = {
    .name = "copy", .argument_bytes = sizeof(Copy), .decode = decode, .run = run_copy};
