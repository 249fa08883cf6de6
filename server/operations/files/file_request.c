#include "operations/files/file_request.h"

#include "decomposition.h"
#include "operations/files/path.h"

#include <string.h>
#include <strings.h>

static const char *const BYTE_ORDER_NAMES[] = {"little", "big", NULL};

static bool has_suffix(const char *path, const char *suffix) {
    const char *own = strrchr(path, '.');
    return own && strcasecmp(own, suffix) == 0;
}

/* Taking these for raw would load noise, or save a file that its name's readers cannot open. */
static pencil_status check_suffix(const FileRequest *request) {
    static const char *const OTHER_FORMATS[] = {".npz", ".h5",  ".hdf5", ".nc", ".mat",
                                                ".vtk", ".vti", ".csv",  ".gz", ".zip"};
    for (int i = 0; i < COUNT_OF(OTHER_FORMATS) && !request->options.has_format; i++)
        if (has_suffix(request->path, OTHER_FORMATS[i]))
            return FAIL_PARAM("path",
                              "%s files can be neither loaded nor saved; use a .npy file, or give "
                              "format \"raw\" if bare elements are meant",
                              OTHER_FORMATS[i]);
    return PENCIL_OK;
}

static pencil_status parse_path(const json_t *path, FileRequest *request) {
    if (!path)
        return REFUSE(MISSING_KEY, "path", "path is missing; give a file under --data-dir");
    if (json_string_length(path) == 0)
        return FAIL_PARAM("path", "path is %s; give a file under --data-dir",
                          phrase_value(path).text);
    request->path = json_string_value(path);
    if (!request->options.has_format)
        request->options.format = has_suffix(request->path, ".npy") ? FORMAT_NPY : FORMAT_RAW;
    return PENCIL_OK;
}

static pencil_status parse_trailer(const json_t *trailer, FileRequest *request) {
    if (json_is_string(trailer) && strcasecmp(json_string_value(trailer), "any") == 0)
        request->trailer = ANY_TRAILER;
    else if (trailer && form_parse(INTEGER(int64_t, 0, MAX_FIELD_BYTES), "trailer", trailer,
                                   &request->trailer) != PENCIL_OK)
        return FAIL_PARAM("trailer", "trailer is %s; give a number of bytes, or \"any\"",
                          phrase_value(trailer).text);
    return PENCIL_OK;
}

pencil_status read_file_request(Reader *reader, ArrayDirection direction, FileRequest *request) {
    int byte_order = 0;
    require_key(reader, "field", NAME, &request->field);
    const json_t *path = read_any(reader, "path"), *trailer = read_any(reader, "trailer");
    read_array_options(reader, direction, WHOLE_FIELD, &request->options);
    read_key(reader, "offset", INTEGER(int64_t, 0, MAX_FIELD_BYTES), &request->offset);
    read_key(reader, "byte_order", CHOICE(BYTE_ORDER_NAMES), &byte_order);
    TRY(reader_finish(reader));
    request->big_endian = byte_order;
    TRY(parse_path(path, request));
    TRY(parse_trailer(trailer, request));
    if (request->options.format == FORMAT_NPY && (request->offset > 0 || request->trailer > 0)) {
        const char *key = request->offset > 0 ? "offset" : "trailer";
        return FAIL_PARAM(key, "%s is for format raw; a .npy file is one array and its header",
                          key);
    }
    return check_array_options(&request->options);
}

pencil_status locate_file(Run *run, const FileRequest *request, FileArray *file) {
    *file = (FileArray){.offset = request->offset};
    TRY(path_resolve(worker_data_dir(run->dispatcher->worker), request->path, file->path));
    return check_suffix(request);
}

void lay_out_file(const Array *array, FileArray *file) {
    file->piece = array_whole_piece(array);
    file->big_endian = array->big_endian;
    file->trailer = file->file_bytes - file->offset - array_bytes(array);
}

CommandResult observed_result(Run *run) {
    return (CommandResult){.observer = {.user = run, .on_progress = observe_progress}};
}
