#include "transfers/transfer.h"

#include "decomposition.h"
#include "dispatch/product.h"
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
    bool started;
    Array array;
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

static pencil_status check_fit(Upload *upload) {
    const ArrayOptions *options = &upload->request.options;
    const Field *field = &upload->scratch.field;
    Array expected;
    TRY(array_of_field(options, &field->grid.settings, &field->settings, &expected));
    if (is_npy(upload))
        return check_npy_fits(options, &upload->header, &expected);
    upload->array = expected;
    return PENCIL_OK;
}

static pencil_status create_scratch(void *argument) {
    Upload *upload = argument;
    const TransferRequest *request = &upload->request;
    Dispatcher *dispatcher = request->dispatcher;
    /* Only the header of a whole array says enough to create a field. */
    if (!is_npy(upload) || request->options.rank != WHOLE_FIELD)
        TRY(catalog_get(&dispatcher->fields, "", request->field.text, &(Field){0}));
    pencil_description array = array_description(&upload->array);
    TRY(draft_open_refill(dispatcher, &request->field, &request->grid, request->options.rank,
                          &array, &upload->scratch));
    TRY(check_fit(upload));
    TRY(check_length(upload, upload->announced));
    return draft_run(dispatcher, &upload->scratch, &(Command){.kind = COMMAND_CREATE_FIELD}, NULL);
}

static pencil_status commit(void *argument) {
    Upload *upload = argument;
    return draft_commit(upload->request.dispatcher, &upload->scratch);
}

static pencil_status discard_scratch(void *argument) {
    Upload *upload = argument;
    draft_discard(upload->request.dispatcher, &upload->scratch);
    return PENCIL_OK;
}

/* In turn, so that the upload is measured against the field as earlier jobs leave it. */
static pencil_status start(Upload *upload) {
    const TransferRequest *request = &upload->request;
    TRY(inbox_call_passing(&request->dispatcher->inbox, create_scratch, upload, request->socket));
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
    TRY(inbox_call_passing(&request->dispatcher->inbox, commit, upload, request->socket));
    *field = upload->scratch.field;
    *created = !upload->scratch.replaces;
    return PENCIL_OK;
}

void upload_close(Upload *upload) {
    if (!upload)
        return;
    pump_close(&upload->pump);
    pencil_error first = *pencil_last_error();
    if (upload->scratch.is_held)
        inbox_call(&upload->request.dispatcher->inbox, BETWEEN_TURNS, discard_scratch, upload,
                   NO_SOCKET);
    restore_failure(&first);
    free(upload->header_bytes);
    free(upload);
}
