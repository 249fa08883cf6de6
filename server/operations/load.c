/* A file is read into a second copy of the field, as an upload is, so a failure changes nothing. */
#include "operations/load.h"
#include "elements/dtype.h"
#include "geometry/decomposition.h"
#include "inspection.h"
#include "operations/domain.h"
#include "operations/file_request.h"

#include <string.h>

typedef struct {
    Name field, grid;
    pencil_file file;
    pencil_dtype dtype;
    bool has_dtype, replaces;
    Placement placement;
} LoadArguments;

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    (void)cluster;
    LoadArguments *request = arguments;
    request->dtype = (pencil_dtype){PENCIL_F64, 1};
    require_key(reader, "field", NAME, &request->field);
    read_key(reader, "grid", NAME, &request->grid);
    read_key(reader, "replace", BOOLEAN, &request->replaces);
    request->has_dtype = read_key(reader, "dtype", DTYPE, &request->dtype);
    read_key(reader, "record", INTEGER(int64_t, 0, INT32_MAX), &request->file.record);
    request->file.has_step = read_key(
        reader, "step", INTEGER(int64_t, -MAX_FIELD_BYTES, MAX_FIELD_BYTES), &request->file.step);
    bool decodes = true;
    read_key(reader, "decode", BOOLEAN, &decodes);
    request->file.as_stored = !decodes;
    read_placement(reader, &request->placement);
    bool has_gdims = read_key(reader, "file_gdims", SIZES, request->file.file_gdims);
    TRY(read_file_request(reader, &request->file));
    if (has_gdims && request->file.file_gdims[0] == 0)
        return FAIL_PARAM("file_gdims", "file_gdims has a 0; give the points of the file's array");
    return check_load(&request->file);
}

/* Bare elements take their size from the request, or from a field or grid that it names. */
static pencil_status check_size_known(Dispatcher *dispatcher, const LoadArguments *request,
                                      pencil_format format) {
    if (format_states_shape(format) || request->file.file_gdims[0] > 0 ||
        (!request->replaces && catalog_find(&dispatcher->fields, request->field.text, &(Field){0})))
        return PENCIL_OK;
    if (request->grid.text[0])
        return catalog_get(&dispatcher->grids, "grid", request->grid.text, &(Grid){0});
    if (request->replaces)
        return FAIL_PARAM("file_gdims", "a %s file does not state its shape; give file_gdims",
                          FORMAT_NAMES[format]);
    return REFUSE(FIELD_NOT_FOUND, "field",
                  "there is no field \"%s\", and a %s file does not state its shape; give "
                  "file_gdims or grid, and dtype, to create it",
                  request->field.text, FORMAT_NAMES[format]);
}

/* The request's coordinates and time come before the file's. */
static pencil_status place_draft(const LoadArguments *request, const StoredArray *stored,
                                 Inspection *inspection, Load *load, Draft *draft) {
    double *coordinates[3] = {0};
    pencil_status status = inspection_coordinates(inspection, stored, load, coordinates);
    SCOPED(placement_free) Placement of_file = {.time = stored->time, .has_time = stored->has_time};
    for (int dim = 0; dim < 3; dim++)
        of_file.along[dim] =
            (Coordinates){.values = coordinates[dim], .count = load->slice.count[dim]};
    TRY(status);
    Placement of_request = request->placement; /* whose values serve this one run */
    for (int dim = 0; dim < 3;
         dim++) { /* of those for the file's whole axis, a box takes its part */
        Coordinates *given = &of_request.along[dim];
        if (!given->values || given->count != load->whole.slice.count[dim])
            continue;
        given->count = load->slice.count[dim];
        for (int64_t i = 0; i < given->count; i++)
            given->values[i] = given->values[load->slice.start[dim] + i * load->slice.stride[dim]];
    }
    draft_forget_time(draft);
    TRY(draft_place(draft, &of_file));
    return draft_place(draft, &of_request);
}

static pencil_status run_load(Run *run, const void *arguments) {
    const LoadArguments *request = arguments;
    SCOPED(draft_discard) Draft draft = {0};
    Dispatcher *dispatcher = run->dispatcher;
    StoredArray found, *stored = &found;
    FilePayload payload = {.file = request->file, .stored = stored};
    const pencil_file *file = &payload.file;
    TRY(dispatcher_data_dir(dispatcher, &payload.file.root));
    SCOPED(inspection_close) Inspection *inspection = NULL;
    TRY(inspection_open(&payload.file, stored, &inspection));
    TRY(check_size_known(dispatcher, request, file->array.format));

    int64_t gdims[3];
    bool is_known =
        refill_points(dispatcher, &request->field, &request->grid, request->replaces, gdims);
    Load load;
    TRY(load_array(file, stored, is_known ? gdims : NULL, request->dtype, &load));
    pencil_description array = array_description(&load.whole, &load.slice);
    TRY(draft_open_refill(dispatcher, &request->field, &request->grid, request->replaces,
                          WHOLE_FIELD, &array, &draft));
    pencil_description field = describe(&draft.field);
    if (request->has_dtype && !dtype_equal(request->dtype, field.settings.dtype))
        return REFUSE(PENCIL_ARRAY_MISMATCH, "dtype",
                      "dtype is %s, and the %s is %s; leave dtype out, and convert with copy",
                      dtype_name(request->dtype).text,
                      draft.replaces && !request->replaces ? "field" : "file",
                      dtype_name(field.settings.dtype).text);
    Phrase warning = load.warning; /* the ranks have a field, which leaves no doubt */
    TRY(load_result(file, stored, &field, &load, &array));
    load.warning = warning;
    memcpy(draft.field.basis, array.basis, sizeof array.basis);
    if (format_states_shape(file->array.format))
        draft.field.indexing = load.indexing;
    TRY(place_draft(request, stored, inspection, &load, &draft));
    inspection_close(&inspection);
    TRY(run_file_command(run, &(Command){.kind = COMMAND_LOAD}, &payload, &draft));
    if (load.warning.text[0])
        run_warn(run, "%s", load.warning.text);
    return PENCIL_OK;
}

const Operation LOAD = {
    .name = "load", .argument_bytes = sizeof(LoadArguments), .decode = decode, .run = run_load};
