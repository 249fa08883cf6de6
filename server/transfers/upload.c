#include "transfers/transfer.h"

#include "arrays/indexing.h"
#include "arrays/npy.h"
#include "dispatch/product.h"
#include "elements/dtype.h"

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
    Indexing indexing;
    Phrase warning;
    Draft scratch;
    Pump pump;
};

static bool is_npy(const Upload *upload) {
    return upload->request.options.format == PENCIL_FORMAT_NPY;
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
    return REFUSE(PENCIL_ARRAY_MISMATCH, "",
                  "the body has %" PRId64 " bytes, and should have %" PRId64
                  ": %s points of %s take %" PRId64
                  "%s; send the whole file, not compressed, with curl -T rather than -d",
                  length, expected_length(upload), phrase_triple(array->slice.count).text,
                  dtype_name(array->dtype).text, array_bytes(array), with_header.text);
}

/* The functions from here to discard_scratch() run on the main thread. */

/* `gdims`, unless NULL, are the points that it should have. */
static pencil_status take_header(Upload *upload, const int64_t *gdims) {
    const TransferRequest *request = &upload->request;
    TRY(array_of_header(&request->options, &upload->header.array, gdims, &upload->array,
                        &upload->indexing, &upload->warning));
    upload->array.rank = request->rank;
    return PENCIL_OK;
}

static pencil_status check_fit(Upload *upload) {
    const TransferRequest *request = &upload->request;
    const Field *field = &upload->scratch.field;
    Array expected;
    TRY(array_of_field(&request->options, &field->grid.settings, &field->settings, request->rank,
                       &expected));
    if (!is_npy(upload)) {
        upload->array = expected;
        return PENCIL_OK;
    }
    if (request->rank != WHOLE_FIELD)
        TRY(take_header(upload, expected.slice.count));
    pencil_description given = array_description(&upload->array, &upload->array.slice);
    pencil_description wanted = array_description(&expected, &expected.slice);
    return check_array_fits(&given, &wanted, &upload->indexing);
}

static pencil_status create_scratch(void *argument) {
    Upload *upload = argument;
    const TransferRequest *request = &upload->request;
    Dispatcher *dispatcher = request->dispatcher;
    int64_t gdims[3];
    bool is_known =
        refill_points(dispatcher, &request->field, &request->grid, request->replaces, gdims);
    /* Only the header of a whole array says enough to create a field. */
    bool is_whole_array = is_npy(upload) && request->rank == WHOLE_FIELD;
    if (is_whole_array)
        TRY(take_header(upload, is_known ? gdims : NULL));
    else
        TRY(catalog_get(&dispatcher->fields, "", request->field.text, &(Field){0}));
    pencil_description array = array_description(&upload->array, &upload->array.slice);
    TRY(draft_open_refill(dispatcher, &request->field, &request->grid, request->replaces,
                          request->rank, &array, &upload->scratch));
    TRY(check_fit(upload));
    if (is_whole_array)
        upload->scratch.field.indexing = upload->indexing;
    TRY(check_length(upload, upload->announced));
    return draft_run(&upload->scratch, &(Command){.kind = COMMAND_CREATE_FIELD}, NULL);
}

static pencil_status commit(void *scratch) {
    return draft_commit(scratch);
}

static pencil_status discard_scratch(void *scratch) {
    draft_discard(scratch);
    return PENCIL_OK;
}

/* In turn, so that the upload is measured against the field as earlier jobs leave it. */
static pencil_status start(Upload *upload) {
    const TransferRequest *request = &upload->request;
    TRY(inbox_call_passing(&request->dispatcher->inbox, create_scratch, upload, request->socket));
    upload->started = true;
    return pump_open(&upload->pump, request->dispatcher, request->arena, COMMAND_WRITE_PIECE,
                     &upload->scratch.field, &upload->array, 0, array_bytes(&upload->array));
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
    return start(upload);
}

pencil_status upload_write(Upload *upload, const char *bytes, int64_t length) {
    for (int64_t taken; !upload->started && length > 0; bytes += taken, length -= taken)
        TRY(gather_header(upload, bytes, length, &taken));
    upload->received += length;
    /* A surplus is only counted, so that the refusal can say how long the body was. */
    return pump_write(&upload->pump, bytes, min64(length, upload->pump.end - upload->pump.moved));
}

pencil_status upload_finish(Upload *upload, Field *field, bool *created, Phrase *warning) {
    if (!upload->started)
        return REFUSE(PENCIL_INVALID_NPY, "",
                      "the body ends after %" PRId64
                      " bytes, inside the .npy header; send the whole file, as curl -T does",
                      upload->received);
    TRY(check_length(upload, upload->received));
    TRY(pump_settle(&upload->pump));
    pump_close(&upload->pump);
    const TransferRequest *request = &upload->request;
    TRY(inbox_call_passing(&request->dispatcher->inbox, commit, &upload->scratch, request->socket));
    *field = upload->scratch.field;
    *warning = upload->warning;
    *created = !upload->scratch.replaces;
    return PENCIL_OK;
}

void upload_close(Upload *upload) {
    if (!upload)
        return;
    pump_close(&upload->pump);
    pencil_error first = *pencil_last_error();
    if (upload->scratch.is_held)
        inbox_call(&upload->request.dispatcher->inbox, BETWEEN_TURNS, discard_scratch,
                   &upload->scratch, NO_SOCKET);
    placement_free(&upload->scratch.placement);
    restore_failure(&first);
    free(upload->header_bytes);
    free(upload);
}
