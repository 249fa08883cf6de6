/* A field's global array, and each rank's buffer, as request and reply bodies. */
#include "http/range.h"
#include "request/array_options.h"
#include "routes/handlers.h"
#include "transfers/transfer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static pencil_status parse_rank(const char *text, int ranks, int *rank) {
    long number = strtol(text, NULL, 10);
    if (strspn(text, "0123456789") != strlen(text) || number >= ranks)
        return FAIL_PARAM("rank", "rank is %.32s; give 0 to %d", text, ranks - 1);
    *rank = text[0] ? (int)number : WHOLE_FIELD;
    return PENCIL_OK;
}

static pencil_status decode(Exchange *exchange, bool is_upload, TransferRequest *request) {
    Service *service = exchange->service;
    *request = (TransferRequest){.dispatcher = &service->dispatcher,
                                 .arena = &service->arena,
                                 .resumptions = &service->resumptions,
                                 .socket = exchange->socket};
    TRY(name_parse("name", exchange->arguments[0], &request->field));
    TRY(parse_rank(exchange->arguments[1], service->dispatcher.cluster->ranks, &request->rank));
    Reader reader = exchange_query(exchange);
    read_body_options(&reader, request->rank, &request->options);
    if (!is_upload) {
        read_slice(&reader, &request->options.slice);
    } else if (request->rank == WHOLE_FIELD) {
        read_key(&reader, "grid", NAME, &request->grid);
        read_key(&reader, "replace", BOOLEAN, &request->replaces);
    }
    TRY(reader_finish(&reader));
    if (request->replaces && request->options.format != PENCIL_FORMAT_NPY)
        return FAIL_PARAM("replace", "raw data state no size or type for a new field; send a .npy "
                                     "file, or leave replace out");
    return check_array_options(&request->options);
}

static pencil_status read_download(void *download, char *bytes, int64_t room, int64_t *length) {
    *length = room;
    return download_read(download, bytes, room);
}

static void close_download(void *download) {
    download_close(download);
}

static pencil_status refuse_range(Exchange *exchange, int64_t length) {
    record_failure((pencil_status)RANGE_BEYOND_END, "Range", "the array has only %" PRId64 " bytes",
                   length);
    reply_problem(exchange, pencil_last_error());
    reply_header(exchange, "Content-Range", phrase_of("bytes */%" PRId64, length).text);
    return PENCIL_OK;
}

/* The exchange owns the download once that is its source. */
static pencil_status reply_download(Exchange *exchange, Download *download) {
    int64_t length = download_length(download);
    Phrase tag = entity_tag(exchange, download_version(download));
    const char *condition = exchange_header(exchange, "If-Range");
    ByteRange range = {0, length, false};
    bool is_partial = (!condition || strcmp(condition, tag.text) == 0) &&
                      range_parse(exchange_header(exchange, "Range"), length, &range);
    if (range.is_rest && range.first > 0 && !condition)
        TRY(download_check_resumable(download, range.first));
    if (is_partial && range.first >= range.end)
        return refuse_range(exchange, length);
    TRY(download_begin(download, range.first, range.end));
    TRY(reply_source(exchange, is_partial ? 206 : 200, "application/octet-stream",
                     range.end - range.first,
                     (BodySource){download, read_download, close_download}));
    reply_header(exchange, "ETag", tag.text);
    reply_header(exchange, "Accept-Ranges", "bytes");
    Phrase sent =
        phrase_of("bytes %" PRId64 "-%" PRId64 "/%" PRId64, range.first, range.end - 1, length);
    if (is_partial)
        reply_header(exchange, "Content-Range", sent.text);
    return PENCIL_OK;
}

pencil_status get_data(Exchange *exchange) {
    TransferRequest request;
    TRY(decode(exchange, false, &request));
    Download *download;
    pencil_status status = download_open(&request, &download);
    if (status == PENCIL_OK)
        status = reply_download(exchange, download);
    if (!exchange->source.state) {
        download_close(download);
        return status;
    }
    TRY(status);
    Phrase disposition = phrase_of("attachment; filename=\"%s.%s\"", request.field.text,
                                   request.options.format == PENCIL_FORMAT_NPY ? "npy" : "raw");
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
    TRY(decode(exchange, true, &request));
    Upload *upload;
    pencil_status status = upload_open(&request, exchange->announced_length, &upload);
    exchange->sink = (BodySink){upload, write_upload, close_upload};
    return status;
}

pencil_status put_data(Exchange *exchange) {
    Field field;
    bool created;
    Phrase warning;
    TRY(upload_finish(exchange->sink.state, &field, &created, &warning));
    return reply_field(exchange, &field, created, warning.text);
}
