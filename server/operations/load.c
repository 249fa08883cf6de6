/* A file is read into a second copy of the field, as an upload is, so a failure changes nothing. */
#include "operations/load.h"
#include "elements/dtype.h"
#include "listing.h"
#include "operations/file_request.h"

typedef struct {
    Name field, grid;
    pencil_file file;
    pencil_dtype dtype;
    bool has_dtype;
} LoadArguments;

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    (void)cluster;
    LoadArguments *request = arguments;
    request->dtype = (pencil_dtype){PENCIL_F64, 1};
    require_key(reader, "field", NAME, &request->field);
    read_key(reader, "grid", NAME, &request->grid);
    request->has_dtype = read_key(reader, "dtype", DTYPE, &request->dtype);
    read_key(reader, "record", INTEGER(int64_t, 0, INT32_MAX), &request->file.record);
    bool has_gdims = read_key(reader, "file_gdims", SIZES, request->file.file_gdims);
    TRY(read_file_request(reader, &request->file));
    if (has_gdims && request->file.file_gdims[0] == 0)
        return FAIL_PARAM("file_gdims", "file_gdims has a 0; give the points of the file's array");
    return resolve_load(&request->file);
}

/* Bare elements take their size from the request, or from a field or grid that it names. */
static pencil_status check_size_known(Dispatcher *dispatcher, const LoadArguments *request) {
    if (format_states_shape(request->file.array.format) || request->file.file_gdims[0] > 0 ||
        catalog_find(&dispatcher->fields, request->field.text, &(Field){0}))
        return PENCIL_OK;
    if (request->grid.text[0])
        return catalog_get(&dispatcher->grids, "grid", request->grid.text, &(Grid){0});
    return REFUSE(FIELD_NOT_FOUND, "field",
                  "there is no field \"%s\", and a %s file does not state its shape; give "
                  "file_gdims or grid, and dtype, to create it",
                  request->field.text, FORMAT_NAMES[request->file.array.format]);
}

static pencil_status load_draft(Run *run, const LoadArguments *request, Draft *draft) {
    Dispatcher *dispatcher = run->dispatcher;
    FilePayload payload = {.file = request->file};
    const pencil_file *file = &payload.file;
    TRY(dispatcher_data_dir(dispatcher, &payload.file.root));
    StoredArray stored;
    TRY(inspect_file(file, &stored));
    TRY(check_size_known(dispatcher, request));

    int64_t gdims[3];
    bool is_known = refill_points(dispatcher, &request->field, &request->grid, gdims);
    Load load;
    TRY(load_array(file, &stored, is_known ? gdims : NULL, request->dtype, &load));
    pencil_description array = array_description(&load.whole, &load.slice);
    TRY(draft_open_refill(dispatcher, &request->field, &request->grid, WHOLE_FIELD, &array, draft));
    pencil_description field = describe(&draft->field);
    if (request->has_dtype && !dtype_equal(request->dtype, field.settings.dtype))
        return REFUSE(PENCIL_ARRAY_MISMATCH, "dtype",
                      "dtype is %s, and the %s is %s; leave dtype out, and convert with copy",
                      dtype_name(request->dtype).text, draft->replaces ? "field" : "file",
                      dtype_name(field.settings.dtype).text);
    Phrase warning = load.warning; /* the ranks have a field, which leaves no doubt */
    TRY(load_result(file, &stored, &field, &load, &array));
    TRY(run_file_command(run, &(Command){.kind = COMMAND_LOAD}, &payload, draft));
    if (warning.text[0])
        run_warn(run, "%s", warning.text);
    return PENCIL_OK;
}

static pencil_status run_load(Run *run, const void *arguments) {
    Draft draft = {0};
    pencil_status status = load_draft(run, arguments, &draft);
    draft_discard(run->dispatcher, &draft);
    return status;
}

const Operation LOAD = {
    .name = "load", .argument_bytes = sizeof(LoadArguments), .decode = decode, .run = run_load};
