#include "jobs/history.h"

#include "base/names.h"
#include "base/text.h"
#include "request/document.h"

#include <string.h>
#include <unistd.h>

/* Deleting goes in small transactions with pauses, so that other writers get their turn and the
   journal fits on a disk that is nearly full. */
enum { MOST_DELETED_AT_ONCE = 1024, DELETION_PAUSE_MICROSECONDS = 10000 };

#define UNFINISHED "state IN ('queued', 'running')"
#define ORPHANED "(" UNFINISHED " AND NOT is_alive(service))"
#define TRUE_STATE "CASE WHEN " ORPHANED " THEN 'failed' ELSE state END"
#define LACKS_RESULT "(state = 'failed' AND json_type(document, '$.result') IS NULL)"

#define EARLY_EVENTS                                                                               \
    "(SELECT group_concat(lines, '') FROM "                                                        \
    "(SELECT lines FROM early_events WHERE job = jobs.id ORDER BY first_byte))"

enum { LONGEST_SQL = 1024 };

static Phrase service_number(const Database *database) {
    return phrase_of("%ld", (long)database->service);
}

static JobId id_from(const char *text) {
    JobId id;
    snprintf(id.text, sizeof id.text, "%s", text);
    return id;
}

static void copy_column(void *text, const char *const columns[]) {
    *(char **)text = strdup(columns[0]);
}

/* Writing. */

typedef struct {
    Phrase service;
    HistoryWrite *writes;
    int count;
} Saving;

static pencil_status save_text(SqlConnection *connection, const char *service, const Job *job,
                               const JobText *text, size_t first_byte) {
    bool has_ended = text->state >= JOB_DONE;
    const char *id = job->id.text;
    const char *row[] = {id,
                         service,
                         job->op,
                         JOB_STATE_NAMES[text->state],
                         job->idempotency_key,
                         text->summary,
                         text->document,
                         has_ended ? text->events : NULL};
    TRY(sql_run(connection, "REPLACE INTO jobs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
                COUNT_OF(row), row, NULL, NULL));
    if (has_ended)
        return sql_run(connection, "DELETE FROM early_events WHERE job = ?1", 1, &id, NULL, NULL);
    if (!text->events)
        return PENCIL_OK;
    Phrase first = phrase_of("%zu", first_byte);
    return sql_run(connection, "REPLACE INTO early_events VALUES (?1, ?2, ?3)", 3,
                   (const char *[]){id, first.text, text->events}, NULL, NULL);
}

static pencil_status save_job(SqlConnection *connection, const char *service, HistoryWrite *write) {
    if (write->question)
        TRY(sql_run(connection, "REPLACE INTO tunings VALUES (?1, ?2)", 2,
                    (const char *[]){write->question, write->answer}, NULL, NULL));
    SCOPED(job_text_free) JobText text = {0};
    size_t first_byte;
    TRY(job_snapshot(write->job, &text, &first_byte, &write->mark));
    return save_text(connection, service, write->job, &text, first_byte);
}

static pencil_status save_jobs(SqlConnection *connection, void *user) {
    Saving *saving = user;
    for (int i = 0; i < saving->count; i++)
        TRY(save_job(connection, saving->service.text, &saving->writes[i]));
    return PENCIL_OK;
}

pencil_status history_save(Database *database, HistoryWrite writes[], int count) {
    return sql_write(database_for_recorder(database), save_jobs,
                     &(Saving){service_number(database), writes, count});
}

pencil_status history_find_tuning(Database *database, const char *question, char **answer) {
    *answer = NULL;
    return sql_run(database_for_recorder(database),
                   "SELECT answer FROM tunings WHERE question = ?1", 1, &question, copy_column,
                   answer);
}

/* Finding. */

typedef struct {
    bool exists;
    Job *job;
} Finding;

static void restore_row(void *user, const char *const columns[]) {
    enum { ID, OP, STATE, DOCUMENT, SUMMARY, EVENTS, REQUEST, NO_RESULT, AS_ORPHAN };
    const char *as_orphan = columns[AS_ORPHAN];
    int state = as_orphan ? JOB_FAILED : name_index(JOB_STATE_NAMES, columns[STATE]);
    JobText text = {state < 0 ? JOB_FAILED : (JobState)state,
                    (char *)(as_orphan ? as_orphan : columns[DOCUMENT]), (char *)columns[SUMMARY],
                    (char *)columns[EVENTS]};
    *(Finding *)user =
        (Finding){true, job_restore(id_from(columns[ID]), columns[OP], columns[REQUEST], &text,
                                    as_orphan || strcmp(columns[NO_RESULT], "1") == 0)};
}

static pencil_status find_job(Database *database, const char *column, const char *key, Job **job) {
    SqlConnection *connection = &database->for_requests;
    *job = NULL;
    char sql[LONGEST_SQL];
    /* json() takes out any spaces, which the readers of a job's text do not expect. */
    snprintf(sql, sizeof sql,
             "SELECT id, op, state, json(document), summary, coalesce(events, " EARLY_EVENTS "), "
             "json_extract(document, '$.request'), " LACKS_RESULT ", CASE WHEN " ORPHANED
             " THEN json_set(document, '$.state', 'failed', '$.error', json(?2)) END "
             "FROM jobs WHERE %s = ?1 ORDER BY id LIMIT 1",
             column);
    record_failure((pencil_status)INTERRUPTED, "",
                   "the service ended before this job did; submit it again");
    FREED char *interruption = document_finish(problem_json(pencil_last_error()));
    if (!interruption)
        return FAIL_ALLOCATION("a job");
    Finding finding = {0};
    pencil_status status =
        sql_run(connection, sql, 2, (const char *[]){key, interruption}, restore_row, &finding);
    *job = finding.job;
    if (!finding.exists)
        return status;
    return finding.job ? PENCIL_OK : FAIL_ALLOCATION("a job");
}

pencil_status history_find(Database *database, const char *id, Job **job) {
    return find_job(database, "id", id, job);
}

pencil_status history_find_keyed(Database *database, const char *idempotency_key, Job **job) {
    return find_job(database, "idempotency_key", idempotency_key, job);
}

pencil_status history_listing(Database *database, const char *id, char **text) {
    *text = NULL;
    TRY(sql_run(&database->for_requests,
                "SELECT coalesce(summary, document) FROM jobs "
                "WHERE id = ?1 AND NOT " UNFINISHED " AND NOT " LACKS_RESULT,
                1, &id, copy_column, text));
    SCOPED(job_drop) Job *job = NULL;
    if (!*text)
        TRY(history_find(database, id, &job));
    if (job)
        *text = job_listing(job);
    return PENCIL_OK;
}

/* Listing and deleting. */

static void append_id(void *user, const char *const columns[]) {
    JobIds *list = user;
    list->ids[list->count++] = id_from(columns[0]);
}

/* Only the terms that apply are written out, since SQLite uses no index for one like
   op = coalesce(?1, op). The few unfinished rows are asked apart for their true state. */
pencil_status history_list(Database *database, const JobFilter *filter, int most, JobIds *list) {
    Phrase service = service_number(database);
    Phrase terms =
        phrase_of("%s%s%s", filter->op ? " AND op = ?1" : "", filter->id ? " AND id = ?2" : "",
                  filter->before ? " AND id < ?3" : "");
    char sql[LONGEST_SQL];
    if (filter->state)
        snprintf(sql, sizeof sql,
                 "SELECT id FROM jobs WHERE state = ?4 AND ?4 NOT IN ('queued', 'running')%s "
                 "UNION ALL SELECT id FROM jobs INDEXED BY jobs_unfinished WHERE " UNFINISHED
                 " AND service != ?5 AND " TRUE_STATE " = ?4%s ORDER BY id DESC LIMIT %d",
                 terms.text, terms.text, most);
    else
        snprintf(sql, sizeof sql, "SELECT id FROM jobs WHERE 1%s ORDER BY id DESC LIMIT %d",
                 terms.text, most);
    const char *parameters[] = {filter->op, filter->id, filter->before, filter->state,
                                service.text};
    return sql_run(&database->for_requests, sql, COUNT_OF(parameters), parameters, append_id, list);
}

typedef struct {
    JobIds candidates;
    long deleted;
} Deletion;

static pencil_status delete_ended(SqlConnection *connection, void *user) {
    Deletion *deletion = user;
    for (int i = 0; i < deletion->candidates.count; i++) {
        long changes = 0;
        TRY(sql_run(connection,
                    "DELETE FROM jobs WHERE id = ?1 AND (NOT " UNFINISHED " OR " ORPHANED ")", 1,
                    (const char *[]){deletion->candidates.ids[i].text}, NULL, NULL));
        TRY(sql_number(connection, "SELECT changes()", &changes));
        deletion->deleted += changes;
    }
    return PENCIL_OK;
}

pencil_status history_delete(Database *database, const JobFilter *filter, int64_t *deleted) {
    JobFilter rest = *filter;
    JobId ids[MOST_DELETED_AT_ONCE], oldest;
    for (;;) {
        Deletion deletion = {.candidates.ids = ids};
        TRY(history_list(database, &rest, MOST_DELETED_AT_ONCE, &deletion.candidates));
        if (deletion.candidates.count > 0)
            TRY(sql_write(&database->for_requests, delete_ended, &deletion));
        *deleted += deletion.deleted;
        if (deletion.candidates.count < MOST_DELETED_AT_ONCE)
            return PENCIL_OK;
        oldest = ids[MOST_DELETED_AT_ONCE - 1];
        rest.before = oldest.text;
        usleep(DELETION_PAUSE_MICROSECONDS);
    }
}
