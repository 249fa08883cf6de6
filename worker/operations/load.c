#include "operations/load.h"
#include "files/hdf5_reading.h"
#include "files/inspected.h"
#include "files/stretches.h"
#include "include/inspection.h"
#include "objects/field.h"

#include <stdio.h>
#include <stdlib.h>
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

static pencil_status find_facts(const pencil_file *file, bool wants_coordinates,
                                pencil_file_facts *facts) {
    *facts = (pencil_file_facts){0};
    SCOPED(inspection_close) Inspection *inspection = NULL;
    pencil_file request = *file;
    StoredArray stored;
    TRY(inspection_open(&request, &stored, &inspection));
    if (!format_states_shape(request.array.format))
        return FAIL_PARAM("format", "%.200s states neither its shape nor its type", request.path);
    Load load;
    TRY(load_array(&request, &stored, NULL, (pencil_dtype){0}, &load));
    *facts = (pencil_file_facts){.dtype = load.whole.dtype,
                                 .steps = stored.excerpt.steps,
                                 .has_time = stored.has_time,
                                 .time = stored.time};
    memcpy(facts->gdims, load.slice.count, sizeof facts->gdims);
    return wants_coordinates
               ? inspection_coordinates(inspection, &stored, &load, facts->coordinates)
               : PENCIL_OK;
}

pencil_status pencil_file_describe(const pencil_file *file, int64_t gdims[3], pencil_dtype *dtype) {
    REQUIRE(file);
    REQUIRE(gdims);
    REQUIRE(dtype);
    pencil_file_facts facts;
    TRY(find_facts(file, false, &facts));
    memcpy(gdims, facts.gdims, sizeof facts.gdims);
    *dtype = facts.dtype;
    return PENCIL_OK;
}

pencil_status pencil_file_inspect(const pencil_file *file, pencil_file_facts *facts) {
    REQUIRE(file);
    REQUIRE(facts);
    pencil_status status = find_facts(file, true, facts);
    if (status != PENCIL_OK)
        pencil_file_facts_free(facts);
    return status;
}

void pencil_file_facts_free(pencil_file_facts *facts) {
    for (int dim = 0; facts && dim < 3; dim++) {
        free(facts->coordinates[dim]);
        facts->coordinates[dim] = NULL;
    }
}

static pencil_status open_on_rank_0(Loading *loading, const StoredArray *inspected) {
    SCOPED(inspection_close) Inspection *inspection = NULL;
    if (inspected)
        loading->stored = *inspected;
    else
        TRY(inspection_open(&loading->request, &loading->stored, &inspection));
    TRY(data_file_find(&loading->file, loading->request.path));
    TRY(data_file_open(&loading->file));
    return data_file_check_unchanged(&loading->file, loading->stored.version);
}

static pencil_status agree_on_array(Loading *loading, const StoredArray *inspected) {
    Team *team = &loading->field->context->team;
    TRY(team_object(team, check_load(&loading->request)));
    TRY(team_vote_alike(team, PENCIL_OK, file_fingerprint(&loading->request, 0), "the file"));
    pencil_status status = team->rank == 0 ? open_on_rank_0(loading, inspected) : PENCIL_OK;
    TRY(share_file(team, &loading->file, status));
    TRY(team_broadcast(team, team->all, 0, &loading->stored, sizeof loading->stored));
    loading->request.array.format = loading->stored.format;
    pencil_description field = field_description(loading->field);
    const Load *load = &loading->load;
    status = resolve_load(&loading->request);
    if (status == PENCIL_OK)
        status = load_result(&loading->request, &loading->stored, &field, &loading->load,
                             &loading->result);
    uint64_t hash = FINGERPRINT(field_fingerprint(loading->field), load->whole);
    int64_t choices[] = {loading->request.has_step,
                         loading->request.has_step * loading->request.step,
                         loading->request.as_stored};
    hash = fingerprint(hash, choices, sizeof choices);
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

/* What was read from a file that someone wrote to meanwhile may be a mixture, or seem damaged. */
static pencil_status check_unchanged(Loading *loading, pencil_status of_reading) {
    Team *team = &loading->field->context->team;
    if (of_reading != PENCIL_OK && of_reading != PENCIL_UNREADABLE_FILE)
        return of_reading;
    pencil_error cause = *pencil_last_error();
    pencil_status status = data_file_check_unchanged(&loading->file, loading->file.version);
    if (status == PENCIL_OK && team->rank == 0)
        status = hdf5_check_linked_unchanged(&loading->file, &loading->stored);
    TRY(team_vote(team, status, NULL));
    return of_reading == PENCIL_OK ? PENCIL_OK : restore_failure(&cause);
}

static pencil_status run_load(Loading *loading, const StoredArray *inspected,
                              const pencil_observer *observer) {
    pencil_field *field = loading->field;
    const Load *load = &loading->load;
    TRY(agree_on_array(loading, inspected));
    TRY(team_vote(&field->context->team, read_trailer_values(loading), NULL));
    TRY(field_make_writable(field));
    OpenArray open = {.file = &loading->file,
                      .stored = &loading->stored,
                      .whole = &load->whole,
                      .indexing = &load->indexing,
                      .offset = loading->request.offset,
                      .memory_limit = field->context->pool.limit};
    FileProgress progress = {.observer = observer,
                             .total = volume(load->slice.count) * array_planes(&load->whole) *
                                      array_cell_bytes(&load->whole)};
    pencil_status status = load_stretches(field, &open, load, &progress);
    hdf5_close(&open.decoder);
    TRY(check_unchanged(loading, status));
    (void)report_progress(&progress); /* it is too late to cancel */
    field_take_basis(field, &loading->result);
    loading->report.bytes = progress.total;
    snprintf(loading->report.warning, sizeof loading->report.warning, "%s", load->warning.text);
    return PENCIL_OK;
}

pencil_status load_inspected(pencil_field *field, const pencil_file *file,
                             const StoredArray *stored, const pencil_observer *observer,
                             pencil_file_report *report) {
    REQUIRE(field);
    REQUIRE_ON_ALL(field->context, file);
    Moment start = team_now(&field->context->team);
    Loading loading = {.field = field,
                       .request = *file,
                       .file = data_file_closed(file->root, &field->context->team.progress)};
    pencil_status status = run_load(&loading, stored, observer);
    data_file_close(&loading.file);
    TRY(status);
    if (report)
        *report = loading.report;
    return context_finish(field->context, PENCIL_OK, start);
}

pencil_status pencil_load(pencil_field *field, const pencil_file *file,
                          const pencil_observer *observer, pencil_file_report *report) {
    REQUIRE(field);
    return load_inspected(field, file, NULL, observer, report);
}
