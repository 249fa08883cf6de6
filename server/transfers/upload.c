#include "transfers/transfer.h"

#include "decomposition.h"
#include "dispatch/store.h"
#include "dtype.h"
#include "layout.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct Upload {
    TransferRequest request;
    int64_t announced, received;
    NpyHeader header; /* all zero for raw data */
    char *header_bytes;
    bool started, created;
    Array array;
    Field target; /* as it was at the start; its id is 0 if there was none */
    Draft scratch;
    Pump pump;
};

static bool is_npy(const Upload *upload) {
    return upload->request.options.format == FORMAT_NPY;
}

static int64_t expected_length(const Upload *upload) {
    return (int64_t)upload->header.bytes + array_bytes(&upload->array);
}

static pencil_status check_length(const Upload *upload, int64_t length) {
    const Array *array = &upload->array;
    if (length < 0 || length == expected_length(upload))
        return PENCIL_OK;
    Phrase with_header = {""};
    if (is_npy(upload))
        phrase_append(&with_header, ", and %" PRId64 " follow the header",
                      length - (int64_t)upload->header.bytes);
    return REFUSE(ARRAY_MISMATCH, "",
                  "the body has %" PRId64 " bytes, and should have %" PRId64
                  ": %s points of %s take %" PRId64
                  "%s; send the whole file, with curl -T rather than -d",
                  length, expected_length(upload), phrase_triple(array->box.count).text,
                  dtype_name(array->dtype).text, array_bytes(array), with_header.text);
}

/* The functions from here to discard_scratch() run on the main thread. */

static pencil_status check_fit(Upload *upload, const Grid *grid,
                               const pencil_field_settings *settings) {
    const ArrayOptions *options = &upload->request.options;
    Array expected;
    TRY(array_of_field(options, &grid->settings, settings, &expected));
    if (is_npy(upload))
        return check_npy_fits(options, &upload->header, &expected);
    upload->array = expected;
    return PENCIL_OK;
}

static pencil_status draft_replacement(Upload *upload) {
    const TransferRequest *request = &upload->request;
    const Field *target = &upload->target;
    TRY(draft_second_copy(request->dispatcher, target, &request->grid, &upload->scratch));
    return check_fit(upload, &target->grid, &target->settings);
}

static pencil_status draft_new_field(Upload *upload) {
    const TransferRequest *request = &upload->request;
    pencil_field_settings settings = {.dtype = upload->array.dtype};
    if (!request->grid.text[0])
        return draft_with_grid(request->dispatcher, &request->field, upload->array.box.count,
                               &settings, &upload->scratch);
    Grid grid;
    TRY(catalog_get(&request->dispatcher->grids, "grid", request->grid.text, &grid));
    TRY(check_fit(upload, &grid, &settings));
    return draft_on_grid(request->dispatcher, &request->field, &grid, &settings, &upload->scratch);
}

static pencil_status create_scratch(void *argument) {
    Upload *upload = argument;
    const TransferRequest *request = &upload->request;
    pencil_status found =
        catalog_get(&request->dispatcher->fields, "", request->field.text, &upload->target);
    if (found == PENCIL_OK)
        TRY(draft_replacement(upload));
    else if (is_npy(upload) && request->options.rank == WHOLE_FIELD)
        TRY(draft_new_field(upload));
    else
        return found;
    TRY(check_length(upload, upload->announced));
    return draft_allocate(request->dispatcher, &upload->scratch);
}

static pencil_status refuse_changed(const Upload *upload, const char *what) {
    return REFUSE(FIELD_CHANGED, "", "the field \"%s\" %s during the upload; send it again",
                  upload->request.field.text, what);
}

static pencil_status publish_new_field(Upload *upload) {
    Dispatcher *dispatcher = upload->request.dispatcher;
    const Field *field = &upload->scratch.field;
    Grid grid = {0};
    catalog_find(&dispatcher->grids, field->grid.name.text, &grid);
    if (grid.id != (upload->scratch.has_own_grid ? 0 : field->grid.id))
        return refuse_changed(upload, "had its grid created or deleted");
    TRY(draft_publish(dispatcher, &upload->scratch));
    upload->target = *field;
    upload->created = true;
    return PENCIL_OK;
}

static pencil_status commit(void *argument) {
    Upload *upload = argument;
    Dispatcher *dispatcher = upload->request.dispatcher;
    const Field *scratch = &upload->scratch.field;
    Field now;
    if (!catalog_find(&dispatcher->fields, scratch->name.text, &now))
        return upload->target.id ? refuse_changed(upload, "was deleted")
                                 : publish_new_field(upload);
    if (now.id != upload->target.id)
        return refuse_changed(upload, "was created anew");
    if (!field_equal(&now.settings, &scratch->settings))
        return refuse_changed(upload, "was laid out anew");
    return draft_adopt(dispatcher, &upload->scratch, &now, upload->array.rank);
}

static pencil_status discard_scratch(void *argument) {
    Upload *upload = argument;
    draft_discard(upload->request.dispatcher, &upload->scratch);
    return PENCIL_OK;
}

/* In turn, so that the upload is measured against the field as earlier jobs leave it. */
static pencil_status start(Upload *upload) {
    const TransferRequest *request = &upload->request;
    TRY(inbox_call(&request->dispatcher->inbox, IN_TURN, create_scratch, upload, request->socket));
    upload->started = true;
    return pump_open(&upload->pump, request->dispatcher, request->arena, COMMAND_WRITE_PIECE,
                     &upload->scratch.field, &upload->array);
}

pencil_status upload_open(const TransferRequest *request, int64_t length, Upload **opened) {
    Upload *upload = *opened = calloc(1, sizeof *upload);
    if (!upload)
        return FAIL_ALLOCATION("an upload");
    upload->request = *request;
    upload->announced = length;
    if (!is_npy(upload))
        return start(upload);
    upload->header_bytes = malloc(NPY_MAX_HEADER_BYTES);
    if (!upload->header_bytes)
        return FAIL_ALLOCATION("an upload");
    return npy_parse("", 0, &upload->header);
}

/* Takes as many of the bytes as the header is known to need, and starts once it is whole. */
static pencil_status gather_header(Upload *upload, const char *bytes, int64_t length,
                                   int64_t *taken) {
    *taken = min64(length, (int64_t)upload->header.bytes - upload->received);
    memcpy(upload->header_bytes + upload->received, bytes, (size_t)*taken);
    upload->received += *taken;
    TRY(npy_parse(upload->header_bytes, (size_t)upload->received, &upload->header));
    if (upload->received < (int64_t)upload->header.bytes)
        return PENCIL_OK;
    TRY(array_of_npy(&upload->request.options, &upload->header, &upload->array));
    return start(upload);
}

pencil_status upload_write(Upload *upload, const char *bytes, int64_t length) {
    for (int64_t taken; !upload->started && length > 0; bytes += taken, length -= taken)
        TRY(gather_header(upload, bytes, length, &taken));
    upload->received += length;
    /* A surplus is only counted, so that the refusal can say how long the body was. */
    return pump_write(&upload->pump, bytes, min64(length, upload->pump.total - upload->pump.moved));
}

pencil_status upload_finish(Upload *upload, Field *field, bool *created) {
    if (!upload->started)
        return REFUSE(INVALID_NPY, "",
                      "the body ends after %" PRId64
                      " bytes, inside the .npy header; send the whole file, as curl -T does",
                      upload->received);
    TRY(check_length(upload, upload->received));
    TRY(pump_settle(&upload->pump));
    pump_close(&upload->pump);
    const TransferRequest *request = &upload->request;
    TRY(inbox_call(&request->dispatcher->inbox, IN_TURN, commit, upload, request->socket));
    *field = upload->target;
    *created = upload->created;
    return PENCIL_OK;
}

void upload_close(Upload *upload) {
    if (!upload)
        return;
    pump_close(&upload->pump);
    pencil_error first = *pencil_last_error();
    if (upload->scratch.allocated || upload->scratch.has_own_grid)
        inbox_call(&upload->request.dispatcher->inbox, BETWEEN_TURNS, discard_scratch, upload,
                   NO_SOCKET);
    restore_failure(&first);
    free(upload->header_bytes);
    free(upload);
}
