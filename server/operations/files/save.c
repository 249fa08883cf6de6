#include "operations/files/file_request.h"

#include <inttypes.h>

_Static_assert((int)NPY_WRITTEN_BYTES <= (int)MAX_HEADER_BYTES, "a command holds a .npy header");

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    (void)cluster;
    return read_file_request(reader, ARRAY_OUTGOING, arguments);
}

/* Saving into a checkpoint keeps what surrounds the array there, such as its time and step. */
static pencil_status size_raw_file(const Worker *worker, const FileRequest *request,
                                   FileArray *file) {
    if (request->offset == 0 && request->trailer == 0)
        return PENCIL_OK;
    file->file_bytes += max64(request->trailer, 0);
    FileArray old = *file;
    pencil_status status = worker_peek_file(worker, &old, NULL, 0);
    if (status != PENCIL_OK)
        return status == PENCIL_FILE_NOT_FOUND ? PENCIL_OK : status;
    if (request->trailer == ANY_TRAILER)
        file->file_bytes = max64(file->file_bytes, old.file_bytes);
    if (old.file_bytes > file->file_bytes)
        return REFUSE(
            ARRAY_MISMATCH, "path",
            "%.100s has %" PRId64 " bytes, and offset, array and trailer make %" PRId64
            ", so its end would be lost; a trailer of \"any\" keeps it, or save to a new file",
            request->path, old.file_bytes, file->file_bytes);
    file->keeps_surroundings = true;
    return PENCIL_OK;
}

static pencil_status run_save(Run *run, const void *arguments) {
    const FileRequest *request = arguments;
    FileArray place, *file = &place;
    Field field;
    Array array;
    TRY(locate_file(run, request, file));
    TRY(catalog_get(&run->dispatcher->fields, "field", request->field.text, &field));
    TRY(array_of_field(&request->options, &field.grid.settings, &field.settings, &array));
    array.big_endian = request->big_endian;
    if (request->options.format == FORMAT_NPY) {
        NpyHeader header = array_npy_header(&request->options, &array);
        npy_format(&header, file->header);
        file->offset = file->header_bytes = NPY_WRITTEN_BYTES;
    }
    file->file_bytes = file->offset + array_bytes(&array);
    if (request->options.format == FORMAT_RAW)
        TRY(size_raw_file(run->dispatcher->worker, request, file));
    lay_out_file(&array, file);
    Command command = {.kind = COMMAND_SAVE, .inputs = {field.id}, .payload = PAYLOAD(*file)};
    CommandResult done = observed_result(run);
    TRY(dispatch(run->dispatcher, &command, &done));
    run_report_movement(run, array_bytes(&array), done.report.ms);
    return PENCIL_OK;
}

const Operation SAVE = {
    .name = "save", .argument_bytes = sizeof(FileRequest), .decode = decode, .run = run_save};
