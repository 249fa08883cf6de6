#include "transfers/transfer.h"

#include "arrays/indexing.h"
#include "arrays/npy.h"
#include "base/fingerprint.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct Download {
    TransferRequest request;
    Field snapshot;
    bool has_snapshot;
    Array array;
    Pump pump;
    char header[NPY_WRITTEN_BYTES];
    int64_t header_bytes, first, position, end;
    uint64_t identity, version; /* see SentArray */
};

static pencil_status take_snapshot(void *argument) {
    Download *download = argument;
    const TransferRequest *request = &download->request;
    Field *field = &download->snapshot;
    TRY(catalog_get(&request->dispatcher->fields, "", request->field.text, field));
    TRY(array_of_field(&request->options, &field->grid.settings, &field->settings, request->rank,
                       &download->array));
    if (request->options.format == PENCIL_FORMAT_NPY) {
        ArrayHeader header;
        TRY(array_take_header(&request->options, &download->array, &header));
        npy_format(&header, download->header);
        download->header_bytes = NPY_WRITTEN_BYTES;
    }
    uint64_t hash = fingerprint(0, request->field.text, strlen(request->field.text));
    hash = fingerprint(hash, &download->array, sizeof download->array);
    download->identity = fingerprint(hash, download->header, sizeof download->header) | 1;
    Command snapshot = {.kind = COMMAND_SNAPSHOT,
                        .inputs = {field->id},
                        .out = dispatcher_new_id(request->dispatcher)};
    TRY(dispatch(request->dispatcher, &snapshot, &(CommandResult){.values = &download->version}));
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
    return inbox_call_passing(&request->dispatcher->inbox, take_snapshot, download,
                              request->socket);
}

int64_t download_length(const Download *download) {
    return download->header_bytes + array_bytes(&download->array);
}

uint64_t download_version(const Download *download) {
    return download->version;
}

pencil_status download_check_resumable(const Download *download, int64_t position) {
    if (resumption_is_safe(download->request.resumptions, download->identity, download->version,
                           position))
        return PENCIL_OK;
    return REFUSE(CANNOT_RESUME, "Range",
                  "the first %" PRId64
                  " bytes that you have may be of other values than \"%s\" holds "
                  "now; remove them and download it anew, or send its ETag as If-Range, or a range "
                  "with both ends",
                  position, download->request.field.text);
}

pencil_status download_begin(Download *download, int64_t first, int64_t end) {
    download->first = download->position = first;
    download->end = end;
    int64_t cell = array_cell_bytes(&download->array),
            in_array = max64(first - download->header_bytes, 0);
    TRY(pump_open(&download->pump, download->request.dispatcher, download->request.arena,
                  COMMAND_READ_PIECE, &download->snapshot, &download->array,
                  in_array - in_array % cell,
                  round_up(max64(end - download->header_bytes, 0), cell)));
    return pump_read(&download->pump, (char[PENCIL_MAX_ELEMENT_BYTES]){0}, in_array % cell);
}

pencil_status download_read(Download *download, char *bytes, int64_t length) {
    if (download->position == 0)
        resumptions_note_start(download->request.resumptions, download->identity,
                               download->version);
    int64_t of_header = min64(length, max64(download->header_bytes - download->position, 0));
    if (of_header > 0)
        memcpy(bytes, download->header + download->position, (size_t)of_header);
    TRY(pump_read(&download->pump, bytes + of_header, length - of_header));
    download->position += length;
    /* Before the last bytes leave, so that the client's next request finds the memory free. */
    if (download->position == download->end)
        release_snapshot(download);
    return PENCIL_OK;
}

void download_close(Download *download) {
    if (!download)
        return;
    /* A range from the middle is no file that somebody could go on with. */
    int64_t length = download->end > 0 ? download_length(download) : 0;
    if (download->position < length && (download->first == 0 || download->end == length))
        resumptions_note_cut(download->request.resumptions, download->identity, download->version,
                             download->position);
    release_snapshot(download);
    free(download);
}
