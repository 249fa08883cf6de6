/* Rank 0 lays the file out under a temporary name, all ranks write their stretches into it, and
   only when all have synced does it take the old one's place. */
#include "operations/save.h"
#include "base/names.h"
#include "files/stretches.h"
#include "files/xdmf.h"
#include "objects/field.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    Team *team;
    const pencil_field *const *fields;
    pencil_file request;
    SavedArray arrays[PENCIL_MAX_SAVED_FIELDS];
    StoredArray stored[PENCIL_MAX_SAVED_FIELDS];
    Contents contents;
    Replacement data, xdmf;
    pencil_file_report report;
} Saving;

static pencil_status plan_arrays(Saving *saving, const char *const names[], uint64_t *hash) {
    int count = saving->contents.count;
    if (count < 1 || count > PENCIL_MAX_SAVED_FIELDS)
        return FAIL_PARAM("fields", "a file takes 1 to %d fields", PENCIL_MAX_SAVED_FIELDS);
    TRY(resolve_save(&saving->request));
    *hash = file_fingerprint(&saving->request, saving->request.array.format);
    for (int i = 0; i < count; i++) {
        if (!saving->fields[i] || saving->fields[i]->context != saving->fields[0]->context)
            return FAIL_PARAM("fields", "field %d is NULL, or belongs to another context", i);
        pencil_description field = field_description(saving->fields[i]);
        TRY(save_array(&saving->request, &field, i, names ? names[i] : NULL, &saving->arrays[i]));
        *hash = FINGERPRINT(*hash + field_fingerprint(saving->fields[i]), saving->arrays[i].array);
    }
    return check_saved_arrays(&saving->request, saving->arrays, count);
}

static void note_links(const Saving *saving, Phrase *warning) {
    const Replacement *data = &saving->data;
    if (data->file.is_linked && data->file.replaces)
        phrase_append(
            warning,
            "%.60s is a link, so the file that it leads to, %.100s, was replaced; to keep "
            "such a file, save under another name. ",
            saving->request.path, data_file_phrase(&data->file).text);
    else if (data->old_facts.st_nlink > 1)
        phrase_append(warning, "The old file has other hard links, which keep its old values. ");
}

static void note_lost_basis(const Saving *saving, Phrase *warning) {
    const pencil_basis *basis = saving->arrays->basis;
    pencil_format format = saving->request.array.format;
    if (format != PENCIL_FORMAT_HDF5 && (basis[0].kind || basis[1].kind || basis[2].kind))
        phrase_append(warning,
                      "A %s file cannot say that it holds modes, so a new field would load them as "
                      "points; a .h5 or .nc file keeps the basis. ",
                      FORMAT_NAMES[format]);
    if (format != PENCIL_FORMAT_HDF5 && basis[0].kind == PENCIL_BASIS_HALVED)
        phrase_append(warning, "Their inverse would need real_nx %" PRId64 ". ",
                      basis[0].real_points);
}

static pencil_status lay_out(Saving *saving) {
    Replacement *data = &saving->data;
    TRY(replacement_open(data, saving->request.path));
    TRY(format_row(saving->request.array.format)->lay_out(data, &saving->contents));
    Phrase warning = {""};
    note_lost_basis(saving, &warning);
    note_links(saving, &warning);
    if (saving->request.xdmf) {
        TRY(xdmf_write(&data->file, &saving->contents, &saving->xdmf, &warning));
        snprintf(saving->report.xdmf, sizeof saving->report.xdmf, "%s%.1022s",
                 data->file.root ? "" : "/", saving->xdmf.file.is.path);
    }
    snprintf(saving->report.warning, sizeof saving->report.warning, "%.*s",
             (int)max64(0, (int64_t)strlen(warning.text) - 1), warning.text);
    return data_file_share(&data->file);
}

static pencil_status commit(Saving *saving) {
    TRY(replacement_finish(&saving->data));
    if (saving->request.xdmf)
        TRY(replacement_finish(&saving->xdmf));
    TRY(data_file_rename(&saving->data.file));
    return saving->request.xdmf ? data_file_rename(&saving->xdmf.file) : PENCIL_OK;
}

static pencil_status run_save(Saving *saving, const char *const names[],
                              const pencil_observer *observer) {
    Team *team = saving->team;
    int count = saving->contents.count;
    uint64_t hash = 0;
    pencil_status status = plan_arrays(saving, names, &hash);
    TRY(team_vote_alike(team, status, hash, "the file and its options"));
    TRY(share_file(team, &saving->data.file, team->rank == 0 ? lay_out(saving) : PENCIL_OK));
    TRY(team_broadcast(team, team->all, 0, saving->stored, count * (int)sizeof *saving->stored));
    TRY(team_broadcast(team, team->all, 0, &saving->report, sizeof saving->report));
    FileProgress progress = {.observer = observer};
    for (int i = 0; i < count; i++)
        progress.total += array_bytes(&saving->arrays[i].array);
    for (int i = 0; i < count; i++) {
        Array whole = saving->arrays[i].array;
        whole.slice = slice_of_all(whole.slice.count);
        OpenArray open = {
            .file = &saving->data.file, .stored = &saving->stored[i], .whole = &whole};
        TRY(save_stretches(saving->fields[i], &open, &saving->arrays[i].array, &progress));
    }
    TRY(team_vote(team, data_file_sync(&saving->data.file), NULL));
    TRY(team_vote(team, team->rank == 0 ? commit(saving) : PENCIL_OK, NULL));
    (void)report_progress(&progress); /* it is too late to cancel */
    saving->report.bytes = progress.total;
    return PENCIL_OK;
}

pencil_status pencil_save_many(const pencil_field *const fields[], const char *const names[],
                               int count, const pencil_file *file, const pencil_observer *observer,
                               pencil_file_report *report) {
    REQUIRE(fields);
    REQUIRE(fields[0]);
    pencil_context *context = fields[0]->context;
    REQUIRE_ON_ALL(context, file);
    Moment start = team_now(&context->team);
    Saving saving = {.team = &context->team, .fields = fields, .request = *file};
    saving.contents = (Contents){&saving.request, saving.arrays, count, saving.stored};
    saving.data = saving.xdmf = replacement_closed(file, &context->team.progress);
    pencil_status status = run_save(&saving, names, observer);
    replacement_close(&saving.xdmf);
    replacement_close(&saving.data);
    TRY(status);
    if (report)
        *report = saving.report;
    return context_finish(context, PENCIL_OK, start);
}

pencil_status pencil_save(const pencil_field *field, const pencil_file *file,
                          const pencil_observer *observer, pencil_file_report *report) {
    REQUIRE(field);
    return pencil_save_many(&field, NULL, 1, file, observer, report);
}
