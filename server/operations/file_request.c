#include "operations/file_request.h"

#include "geometry/decomposition.h"
#include "request/array_options.h"
#include "request/document.h"

#include <strings.h>

static pencil_status parse_trailer(const json_t *trailer, pencil_file *file) {
    if (json_is_string(trailer) && strcasecmp(json_string_value(trailer), "any") == 0)
        file->trailer = PENCIL_ANY_TRAILER;
    else if (trailer && form_parse(INTEGER(int64_t, 0, MAX_FIELD_BYTES), "trailer", trailer,
                                   &file->trailer) != PENCIL_OK)
        return FAIL_PARAM("trailer", "trailer is %s; give a number of bytes, or \"any\"",
                          phrase_value(trailer).text);
    return PENCIL_OK;
}

pencil_status read_file_request(Reader *reader, pencil_file *file) {
    const json_t *path = read_any(reader, "path"), *trailer = read_any(reader, "trailer");
    const json_t *dataset = read_any(reader, "dataset");
    read_file_options(reader, &file->array);
    read_slice(reader, &file->array.slice);
    read_key(reader, "offset", INTEGER(int64_t, 0, MAX_FIELD_BYTES), &file->offset);
    TRY(reader_finish(reader));
    if (!path)
        return REFUSE(MISSING_KEY, "path", "path is missing; give a file under --data-dir");
    if (json_string_length(path) == 0)
        return FAIL_PARAM("path", "path is %s; give a file under --data-dir",
                          phrase_value(path).text);
    if (dataset && !json_is_string(dataset))
        return FAIL_PARAM("dataset", "dataset is %s; give a name, such as \"fields/u\"",
                          phrase_value(dataset).text);
    file->path = json_string_value(path);
    file->dataset = json_string_value(dataset);
    return parse_trailer(trailer, file);
}

static void report_outcome(Run *run, const pencil_file_report *report, double ms) {
    run_report_movement(run, report->bytes, ms);
    if (report->warning[0])
        run_warn(run, "%s", report->warning);
    if (report->xdmf[0])
        run_report(run, json_pack("{so}", "xdmf", foreign_text_json(report->xdmf)));
    if (report->trailer_count == 0)
        return;
    json_t *values = json_array();
    for (int i = 0; i < report->trailer_count; i++)
        json_array_append_new(values, real_json(report->trailer_values[i]));
    run_report(run, json_pack("{so}", "trailer_values", values));
}

pencil_status run_file_command(Run *run, Command *command, const FilePayload *arguments,
                               Draft *draft) {
    pencil_file_report report;
    CommandResult done = {.observer = {.user = run, .on_progress = observe_progress},
                          .values = &report};
    command->payload = PAYLOAD(*arguments);
    TRY(draft ? draft_run(draft, command, &done) : dispatch(run->dispatcher, command, &done));
    if (draft)
        TRY(draft_commit(draft));
    report_outcome(run, &report, done.report.ms);
    return PENCIL_OK;
}
