/* A field's global array, and each rank's buffer, as request and reply bodies. */
#include "routes/handlers.h"
#include "transfers/transfer.h"

#include <stdlib.h>
#include <string.h>

static pencil_status parse_rank(const char *text, int ranks, int *rank) {
    long number = strtol(text, NULL, 10);
    if (strspn(text, "0123456789") != strlen(text) || number >= ranks)
        return FAIL_PARAM("rank", "rank is %.32s; give 0 to %d", text, ranks - 1);
    *rank = text[0] ? (int)number : WHOLE_FIELD;
    return PENCIL_OK;
}

static pencil_status decode(Exchange *exchange, ArrayDirection direction,
                            TransferRequest *request) {
    Service *service = exchange->service;
    *request = (TransferRequest){
        .dispatcher = &service->dispatcher, .arena = &service->arena, .socket = exchange->socket};
    int rank;
    TRY(name_parse("name", exchange->arguments[0], &request->field));
    TRY(parse_rank(exchange->arguments[1], service->dispatcher.cluster->ranks, &rank));
    Reader reader = exchange_query(exchange);
    read_array_options(&reader, direction, rank, &request->options);
    if (direction == ARRAY_INCOMING && rank == WHOLE_FIELD)
        read_key(&reader, "grid", NAME, &request->grid);
    TRY(reader_finish(&reader));
    return check_array_options(&request->options);
}

static pencil_status read_download(void *download, char *bytes, int64_t room, int64_t *length) {
    *length = room;
    return download_read(download, bytes, room);
}

static void close_download(void *download) {
    download_close(download);
}

pencil_status get_data(Exchange *exchange) {
    TransferRequest request;
    TRY(decode(exchange, ARRAY_OUTGOING, &request));
    Download *download;
    pencil_status status = download_open(&request, &download);
    if (status != PENCIL_OK) {
        download_close(download);
        return status;
    }
    TRY(reply_source(exchange, "application/octet-stream", download_length(download),
                     (BodySource){download, read_download, close_download}));
    Phrase disposition = {""};
    phrase_append(&disposition, "attachment; filename=\"%s.%s\"", request.field.text,
                  request.options.format == FORMAT_NPY ? "npy" : "raw");
    reply_header(exchange, "Content-Disposition", disposition.text);
    return PENCIL_OK;
}

static pencil_status write_upload(void *upload, const char *bytes, int64_t length) {
    return upload_write(upload, bytes, length);
}

static void close_upload(void *upload) {
    upload_close(upload);
}

pencil_status open_data_sink(Exchange *exchange) {
    TransferRequest request;
    TRY(decode(exchange, ARRAY_INCOMING, &request));
    Upload *upload;
    pencil_status status = upload_open(&request, exchange->announced_length, &upload);
    exchange->sink = (BodySink){upload, write_upload, close_upload};
    return status;
}

pencil_status put_data(Exchange *exchange) {
    Field field;
    bool created;
    TRY(upload_finish(exchange->sink.state, &field, &created));
    return reply_field(exchange, &field, created);
}
