/* A file is read into a second copy of the field, as an upload is, so a failure changes nothing. */
#include "dtype.h"
#include "operations/files/file_request.h"

#include <inttypes.h>

typedef struct {
    FileRequest file;
    Name grid;
    pencil_dtype dtype;
    bool has_dtype;
} Load;

typedef struct {
    Run *run;
    const Load *load;
    FileArray file;
    NpyHeader header;
    Array array;
    Draft draft;
} Loading;

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    (void)cluster;
    Load *load = arguments;
    load->dtype = (pencil_dtype){PENCIL_F64, 1};
    read_key(reader, "grid", NAME, &load->grid);
    load->has_dtype = read_key(reader, "dtype", DTYPE, &load->dtype);
    return read_file_request(reader, ARRAY_INCOMING, &load->file);
}

static bool is_npy(const Loading *loading) {
    return loading->load->file.options.format == FORMAT_NPY;
}

static pencil_status inspect_file(Loading *loading) {
    const FileRequest *request = &loading->load->file;
    FileArray *file = &loading->file;
    TRY(locate_file(loading->run, request, file));
    char head[NPY_MAX_HEADER_BYTES];
    TRY(worker_peek_file(loading->run->dispatcher->worker, file, head,
                         is_npy(loading) ? sizeof head : 0));
    if (!is_npy(loading))
        return PENCIL_OK;
    TRY(npy_parse(head, (size_t)min64(file->file_bytes, sizeof head), &loading->header));
    file->offset = (int64_t)loading->header.bytes;
    if (file->offset > file->file_bytes)
        return REFUSE(INVALID_NPY, "path",
                      "%.200s ends after %" PRId64 " bytes, inside the .npy header", request->path,
                      file->file_bytes);
    return array_of_npy(&request->options, &loading->header, &loading->array);
}

static pencil_status draft_field(Loading *loading) {
    const Load *load = loading->load;
    const Name *name = &load->file.field;
    Dispatcher *dispatcher = loading->run->dispatcher;
    if (!is_npy(loading) && !load->grid.text[0] &&
        !catalog_find(&dispatcher->fields, name->text, &(Field){0}))
        return REFUSE(FIELD_NOT_FOUND, "field",
                      "there is no field \"%s\", and a raw file does not state its shape; give "
                      "grid and dtype to create it",
                      name->text);
    pencil_description array = array_description(&loading->array);
    if (!is_npy(loading))
        array.settings.dtype = load->dtype;
    return draft_open_refill(dispatcher, name, &load->grid, WHOLE_FIELD, &array, &loading->draft);
}

static pencil_status check_fit(Loading *loading) {
    const Load *load = loading->load;
    const Field *field = &loading->draft.field;
    if (load->has_dtype && !dtype_equal(load->dtype, field->settings.dtype))
        return REFUSE(ARRAY_MISMATCH, "dtype",
                      "dtype is %s, and the %s is %s; leave dtype out, and convert with copy",
                      dtype_name(load->dtype).text, loading->draft.replaces ? "field" : "file",
                      dtype_name(field->settings.dtype).text);
    Array expected;
    TRY(array_of_field(&load->file.options, &field->grid.settings, &field->settings, &expected));
    if (is_npy(loading))
        return check_npy_fits(&load->file.options, &loading->header, &expected);
    loading->array = expected;
    loading->array.big_endian = load->file.big_endian;
    return PENCIL_OK;
}

static pencil_status check_length(const Loading *loading) {
    const FileRequest *request = &loading->load->file;
    const FileArray *file = &loading->file;
    const Array *array = &loading->array;
    bool any = request->trailer == ANY_TRAILER;
    if (any ? file->trailer >= 0 : file->trailer == request->trailer)
        return PENCIL_OK;
    int64_t trailer = any ? 0 : request->trailer;
    return REFUSE(ARRAY_MISMATCH, "path",
                  "%.100s has %" PRId64 " bytes, and should have %s%" PRId64 ": %s %" PRId64
                  ", then %" PRId64 " for %s points of %s, then trailer %" PRId64 "%s",
                  request->path, file->file_bytes, any ? "at least " : "",
                  file->offset + array_bytes(array) + trailer,
                  is_npy(loading) ? "header" : "offset", file->offset, array_bytes(array),
                  phrase_triple(array->box.count).text, dtype_name(array->dtype).text, trailer,
                  file->trailer > trailer ? "; a trailer of \"any\" accepts a longer file" : "");
}

static pencil_status load_draft(Loading *loading) {
    Dispatcher *dispatcher = loading->run->dispatcher;
    TRY(inspect_file(loading));
    TRY(draft_field(loading));
    TRY(check_fit(loading));
    lay_out_file(&loading->array, &loading->file);
    TRY(check_length(loading));
    CommandResult done = observed_result(loading->run);
    Command command = {.kind = COMMAND_LOAD, .payload = PAYLOAD(loading->file)};
    TRY(draft_run(dispatcher, &loading->draft, &command, &done));
    TRY(draft_commit(dispatcher, &loading->draft));
    run_report_movement(loading->run, array_bytes(&loading->array), done.report.ms);
    return PENCIL_OK;
}

static pencil_status run_load(Run *run, const void *arguments) {
    Loading loading = {.run = run, .load = arguments};
    pencil_status status = load_draft(&loading);
    draft_discard(run->dispatcher, &loading.draft);
    return status;
}

const Operation LOAD = {
    .name = "load", .argument_bytes = sizeof(Load), .decode = decode, .run = run_load};
