#include "transfers/transfer.h"

#include <stdlib.h>
#include <string.h>

struct Download {
    TransferRequest request;
    Field snapshot;
    bool has_snapshot;
    Array array;
    Pump pump;
    char header[NPY_WRITTEN_BYTES];
    int64_t header_bytes, header_sent;
};

static pencil_status take_snapshot(void *argument) {
    Download *download = argument;
    const TransferRequest *request = &download->request;
    Field *field = &download->snapshot;
    TRY(catalog_get(&request->dispatcher->fields, "", request->field.text, field));
    TRY(array_of_field(&request->options, &field->grid.settings, &field->settings,
                       &download->array));
    Command snapshot = {.kind = COMMAND_SNAPSHOT,
                        .inputs = {field->id},
                        .out = dispatcher_new_id(request->dispatcher)};
    TRY(dispatch(request->dispatcher, &snapshot, NULL));
    field->id = snapshot.out;
    download->has_snapshot = true;
    return PENCIL_OK;
}

static pencil_status delete_snapshot(void *argument) {
    Download *download = argument;
    dispatch_tidy(download->request.dispatcher,
                  &(Command){.kind = COMMAND_DELETE_FIELD, .inputs = {download->snapshot.id}});
    return PENCIL_OK;
}

static void release_snapshot(Download *download) {
    pump_close(&download->pump);
    pencil_error first = *pencil_last_error();
    if (download->has_snapshot)
        inbox_call(&download->request.dispatcher->inbox, BETWEEN_TURNS, delete_snapshot, download,
                   NO_SOCKET);
    download->has_snapshot = false;
    restore_failure(&first);
}

pencil_status download_open(const TransferRequest *request, Download **opened) {
    Download *download = *opened = calloc(1, sizeof *download);
    if (!download)
        return FAIL_ALLOCATION("a download");
    download->request = *request;
    TRY(inbox_call_passing(&request->dispatcher->inbox, take_snapshot, download, request->socket));
    if (request->options.format == FORMAT_NPY) {
        NpyHeader header = array_npy_header(&request->options, &download->array);
        npy_format(&header, download->header);
        download->header_bytes = NPY_WRITTEN_BYTES;
    }
    return pump_open(&download->pump, request->dispatcher, request->arena, COMMAND_READ_PIECE,
                     &download->snapshot, &download->array);
}

int64_t download_length(const Download *download) {
    return download->header_bytes + download->pump.total;
}

pencil_status download_read(Download *download, char *bytes, int64_t length) {
    int64_t of_header = min64(length, download->header_bytes - download->header_sent);
    memcpy(bytes, download->header + download->header_sent, (size_t)of_header);
    download->header_sent += of_header;
    TRY(pump_read(&download->pump, bytes + of_header, length - of_header));
    /* Before the last bytes leave, so that the client's next request finds the memory free. */
    if (download->pump.moved == download->pump.total)
        release_snapshot(download);
    return PENCIL_OK;
}

void download_close(Download *download) {
    if (download)
        release_snapshot(download);
    free(download);
}
