#include "operations/load.h"
#include "elements/dtype.h"
#include "files/stretches.h"
#include "objects/field.h"
#include "team/clock.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    pencil_field *field;
    pencil_file request;
    DataFile file;
    StoredArray stored;
    Load load;
    pencil_description result;
    pencil_file_report report;
} Loading;

pencil_status pencil_file_describe(const pencil_file *file, int64_t gdims[3], pencil_dtype *dtype) {
    REQUIRE(file);
    REQUIRE(gdims);
    REQUIRE(dtype);
    pencil_file request = *file;
    TRY(resolve_load(&request));
    if (!format_states_shape(request.array.format))
        return FAIL_PARAM("format", "%.200s states neither its shape nor its type", request.path);
    StoredArray stored;
    TRY(inspect_file(&request, &stored));
    Load load;
    TRY(load_array(&request, &stored, NULL, (pencil_dtype){0}, &load));
    memcpy(gdims, load.slice.count, sizeof load.slice.count);
    *dtype = load.whole.dtype;
    return PENCIL_OK;
}

static pencil_status agree_on_array(Loading *loading) {
    Team *team = &loading->field->context->team;
    pencil_status status = resolve_load(&loading->request);
    if (status == PENCIL_OK && team->rank == 0)
        status = describe_stored(&loading->file, &loading->request, &loading->stored);
    TRY(share_file(team, &loading->file, status));
    TRY(team_broadcast(team, team->all, 0, &loading->stored, sizeof loading->stored));
    pencil_description field = field_description(loading->field);
    const Load *load = &loading->load;
    status =
        load_result(&loading->request, &loading->stored, &field, &loading->load, &loading->result);
    uint64_t hash = fingerprint(loading->request.offset, &load->whole, sizeof load->whole);
    return team_vote_alike(team, status, fingerprint(hash, &load->slice, sizeof load->slice),
                           "the file's options");
}

static pencil_status read_trailer_values(Loading *loading) {
    const Array *whole = &loading->load.whole;
    int64_t each = trailer_value_bytes(whole->dtype), length = loading->load.trailer;
    if (each == 0 || length == 0 || length % each != 0 || length / each > PENCIL_MAX_TRAILER_VALUES)
        return PENCIL_OK;
    union {
        float singles[PENCIL_MAX_TRAILER_VALUES];
        double doubles[PENCIL_MAX_TRAILER_VALUES];
    } read;
    TRY(stored_read(&loading->file, &loading->stored, &read, length,
                    loading->stored.bytes - length));
    array_swap_bytes(whole, (char *)&read, length);
    loading->report.trailer_count = (int)(length / each);
    for (int i = 0; i < loading->report.trailer_count; i++)
        loading->report.trailer_values[i] =
            each == sizeof(float) ? read.singles[i] : read.doubles[i];
    return PENCIL_OK;
}

static pencil_status run_load(Loading *loading, const pencil_observer *observer) {
    pencil_field *field = loading->field;
    const Load *load = &loading->load;
    TRY(agree_on_array(loading));
    TRY(team_vote(&field->context->team, read_trailer_values(loading), NULL));
    TRY(field_make_writable(field));
    const Format *format = format_row(loading->request.array.format);
    OpenArray open = {&loading->file,  &loading->stored,        &load->whole,
                      &load->indexing, loading->request.offset, {0}};
    FileProgress progress = {.observer = observer,
                             .total = volume(load->slice.count) * array_planes(&load->whole) *
                                      array_cell_bytes(&load->whole)};
    pencil_status status = load_stretches(field, format, &open, load, &progress);
    hdf5_close(&open.decoder);
    TRY(status);
    (void)report_progress(&progress); /* it is too late to cancel */
    field_take_basis(field, &loading->result);
    loading->report.bytes = progress.total;
    snprintf(loading->report.warning, sizeof loading->report.warning, "%s", load->warning.text);
    return PENCIL_OK;
}

pencil_status pencil_load(pencil_field *field, const pencil_file *file,
                          const pencil_observer *observer, pencil_file_report *report) {
    REQUIRE(field);
    REQUIRE_ON_ALL(field->context, file);
    int64_t start_ns = now_ns();
    Loading loading = {.field = field,
                       .request = *file,
                       .file = data_file_closed(file->root, &field->context->team.progress)};
    pencil_status status = run_load(&loading, observer);
    data_file_close(&loading.file);
    TRY(status);
    if (report)
        *report = loading.report;
    return context_finish(field->context, PENCIL_OK, start_ns);
}
