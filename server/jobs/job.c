#include "jobs/job.h"

#include "base/decimal.h"
#include "base/reserve.h"
#include "base/text.h"
#include "jobs/wording.h"
#include "request/document.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_LISTED_DOCUMENT = 64 << 10, PROGRESS_STEPS = 1000 };
#define PROGRESS_SECONDS 0.05
#define STANDSTILL_SECONDS 0.2

const char *const JOB_STATE_NAMES[] = {"queued", "running", "done", "failed", "cancelled", NULL};

JobId job_id(int64_t created, uint32_t service) {
    JobId id;
    snprintf(id.text, sizeof id.text, "%013" PRIx64 "-%08" PRIx32, created & LATEST_JOB_TIME,
             service);
    return id;
}

bool job_id_parse(const char *text, int64_t *created) {
    char *rest;
    *created = strtoll(text, &rest, 16);
    uint32_t service = *rest == '-' ? (uint32_t)strtoul(rest + 1, NULL, 16) : 0;
    return strcmp(job_id(*created, service).text, text) == 0;
}

static char *copy_of(const char *text) {
    return text ? reserve_strdup(text) : NULL;
}

static size_t length_of(const char *text) {
    return text ? strlen(text) : 0;
}

/* With the lock held, at each change that the history should have. */
static void expect_record(Job *job) {
    job->record_due = clock_seconds() + RECORD_PATIENCE_SECONDS;
}

Job *job_create(JobId id, int64_t created, const char *op, const char *idempotency_key,
                const char *request, json_t *machine) {
    Job *job = malloc(sizeof *job);
    if (!job)
        return NULL;
    *job = (Job){.id = id,
                 .idempotency_key = copy_of(idempotency_key),
                 .request = copy_of(request),
                 .is_durable = machine != NULL,
                 .machine = json_incref(machine),
                 .created = created,
                 .references = 1,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .queued_at = clock_seconds()};
    snprintf(job->op, sizeof job->op, "%s", op);
    condition_init(&job->changed);
    expect_record(job);
    if (job->request && (!idempotency_key || job->idempotency_key))
        return job;
    job_release(job);
    return NULL;
}

/* Takes both texts. The result refers to so many numbers in attachments. */
static void add_result(JobText *text, char *result, int64_t attached) {
    char *brief = text->document;
    text->document = wording_append(brief, "result", result);
    if (length_of(text->document) + (size_t)attached * LONGEST_DECIMAL > LONGEST_LISTED_DOCUMENT)
        text->summary = wording_append(brief, "abridged", "true");
    free(brief);
    free(result);
}

Job *job_restore(JobId id, const char *op, const char *request, const JobText *text,
                 bool lacks_result) {
    Job *job = job_create(id, 0, op, NULL, request, NULL);
    if (!job)
        return NULL;
    job->ended = text->state >= JOB_DONE;
    /* This service holds its own unfinished jobs in memory, and never restores them. */
    char *document = job->ended ? copy_of(text->document)
                                : wording_append(text->document, "another_service", "true");
    job->text = (JobText){text->state, document, lacks_result ? NULL : copy_of(text->summary),
                          copy_of(text->events)};
    job->event_bytes = length_of(job->text.events);
    char *result = lacks_result ? wording_result_so_far(op, text->events) : NULL;
    if (result)
        add_result(&job->text, result, 0);
    if (job->text.document)
        return job;
    job_release(job);
    return NULL;
}

Job *job_retain(Job *job) {
    job->references++;
    return job;
}

void job_release(Job *job) {
    if (!job || --job->references > 0)
        return;
    pthread_cond_destroy(&job->changed);
    pthread_mutex_destroy(&job->lock);
    json_decref(job->machine);
    job_text_free(&job->text);
    attachments_free(&job->attachments);
    free(job->request);
    free(job->idempotency_key);
    free(job->question);
    free(job->answer);
    free(job);
}

void job_text_free(JobText *text) {
    free(text->document);
    free(text->summary);
    free(text->events);
}

void job_start(Job *job) {
    HOLD(&job->lock);
    job->text.state = JOB_RUNNING;
    job->started_at = clock_seconds();
    expect_record(job);
}

/* With the lock held. */
static void append_event(Job *job, const char *line) {
    size_t length = strlen(line);
    char *events = realloc(job->text.events, job->event_bytes + length + 2);
    if (!events)
        return;
    snprintf(events + job->event_bytes, length + 2, "%s\n", line);
    job->text.events = events;
    job->event_bytes += length + 1;
    pthread_cond_broadcast(&job->changed);
}

void job_emit(Job *job, const char *kind, json_t *members) {
    json_t *event = json_pack("{ss}", "event", kind);
    json_object_update(event, members);
    FREED char *line = document_finish(event);
    HOLD(&job->lock);
    if (line)
        append_event(job, line);
    job->precious_bytes = job->event_bytes;
    expect_record(job);
}

static json_t *progress_json(const Job *job) {
    return json_pack("{sI sI}", "done", (json_int_t)job->done, "total", (json_int_t)job->total);
}

/* With the lock held. */
static void announce_progress(Job *job, double now) {
    Phrase line = phrase_of("{\"event\":\"progress\",\"done\":%" PRId64 ",\"total\":%" PRId64 "}",
                            job->done, job->total);
    append_event(job, line.text);
    job->reported_done = job->done;
    job->reported_at = now;
}

void job_report_progress(Job *job, int64_t done, int64_t total) {
    double now = clock_seconds();
    HOLD(&job->lock);
    if (done != job->done)
        job->advanced_at = now;
    job->done = done;
    job->total = total;
    bool is_first = job->reported_at == 0, is_further = done > job->reported_done;
    bool is_due = (done - job->reported_done) * PROGRESS_STEPS >= total &&
                  now - job->reported_at >= PROGRESS_SECONDS;
    if (is_first || (is_further && (is_due || done == total)))
        announce_progress(job, now);
}

/* With the lock held. The job's own thread is busy during a slow step, so a follower announces the
   count that was held back before it. */
static void announce_standstill(Job *job) {
    double now = clock_seconds();
    if (!job->sealed && job->done > job->reported_done &&
        now - job->advanced_at >= STANDSTILL_SECONDS)
        announce_progress(job, now);
}

static bool has_sentence(const char *text, const char *sentence) {
    size_t length = strlen(sentence);
    for (const char *at = text; *at && (at = strstr(at, sentence)); at++)
        if ((at == text || at[-1] == ' ') && (at[length] == '\0' || at[length] == ' '))
            return true;
    return false;
}

void job_warn(Job *job, const char *sentence) {
    HOLD(&job->lock);
    size_t used = strlen(job->warning), room = sizeof job->warning - used;
    if (used == 0 || (strlen(sentence) + 1 < room && !has_sentence(job->warning, sentence)))
        snprintf(job->warning + used, room, "%s%s", used ? " " : "", sentence);
}

/* With the lock held. The document without a result. Takes the problem, which may be NULL. */
static char *describe(const Job *job, JobState state, double now, json_t *problem) {
    double started = job->started_at > 0 ? job->started_at : now;
    FREED char *rest = document_finish(json_pack(
        "{so* ss ss ss ss ss* s{so so} so* sO* so*}", "warning",
        job->warning[0] ? foreign_text_json(job->warning) : NULL, "id", job->id.text, "op", job->op,
        "state", JOB_STATE_NAMES[state], "created", timestamp(job->created).text, "pipeline",
        job->pipeline.text[0] ? job->pipeline.text : NULL, "timing", "queue_ms",
        measure_json(1e3 * (started - job->queued_at)), "run_ms",
        measure_json(1e3 * (now - started)), "progress", job->total > 0 ? progress_json(job) : NULL,
        "machine", job->machine, "error", problem));
    return wording_append(rest, "request", job->request);
}

bool job_seal(Job *job, JobState state, json_t *result, json_t *problem, JobText *ending) {
    if (atomic_exchange(&job->sealed, true)) {
        json_decref(result);
        json_decref(problem);
        return false;
    }
    pthread_mutex_lock(&job->lock);
    job->ended_at = clock_seconds();
    if (job->done > job->reported_done)
        announce_progress(job, job->ended_at);
    *ending = (JobText){.state = state, .document = describe(job, state, job->ended_at, problem)};
    char *so_far =
        !result && job->is_durable ? wording_result_so_far(job->op, job->text.events) : NULL;
    pthread_mutex_unlock(&job->lock);
    size_t brief = length_of(ending->document);
    if (result || so_far)
        add_result(ending, result ? document_finish(result) : so_far,
                   result ? job->attachments.numbers : 0);
    if (result && ending->document && job->attachments.count > 0)
        job->result_at = brief;
    return true;
}

void job_publish(Job *job, JobText *ending) {
    pthread_mutex_lock(&job->lock);
    job->text.state = ending->state;
    job->text.document = ending->document;
    job->text.summary = ending->summary;
    job->ended = true;
    json_decref(job->machine);
    job->machine = NULL;
    expect_record(job);
    pthread_mutex_unlock(&job->lock);
    pthread_cond_broadcast(&job->changed);
}

JobState job_state(Job *job) {
    HOLD(&job->lock);
    return job->text.state;
}

double job_run_seconds(Job *job) {
    HOLD(&job->lock);
    return job->started_at > 0 ? job->ended_at - job->started_at : 0;
}

int64_t job_bytes(const Job *job) {
    return (int64_t)(sizeof *job + length_of(job->request) + length_of(job->idempotency_key) +
                     length_of(job->text.document) + length_of(job->text.summary) +
                     job->event_bytes);
}

const Attachments *job_attachments(const Job *job) {
    return job->ended && job->result_at > 0 ? &job->attachments : NULL;
}

bool job_result_fits_json(const Job *job) {
    return !job_attachments(job) || job->attachments.numbers <= MAX_SPELLED_NUMBERS;
}

/* With the lock held. */
static bool history_has_state(const Job *job, JobState state) {
    return !job->is_durable || (job->recorded.exists && job->recorded.state >= state);
}

/* With the lock held. */
static bool history_has_event(const Job *job, size_t cursor) {
    return !job->is_durable || cursor < job->recorded.event_bytes || cursor >= job->precious_bytes;
}

/* With the lock held. Each turn looks at the state anew, since the job goes on meanwhile. */
static void await_record(Job *job) {
    while (!history_has_state(job, job->text.state) && clock_seconds() < job->record_due)
        wait_until(&job->changed, &job->lock, job->record_due);
}

/* Of an ended job with attachments. */
static char *spelled_text(const Job *job, bool abridged) {
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER; /* since each may take much memory */
    if (abridged && job->text.summary)
        return copy_of(job->text.summary);
    if (!job_result_fits_json(job))
        return wording_warn(job->text.summary, "The result has too many numbers for JSON; ask for "
                                               "it with the Accept header that began the job.");
    HOLD(&turn);
    return attachments_spell(&job->attachments, job->text.document, job->result_at);
}

/* With the lock held. */
static char *plain_text(Job *job, bool abridged) {
    const char *fixed = abridged && job->text.summary ? job->text.summary : job->text.document;
    if (job->ended && !history_has_state(job, job->text.state))
        return wording_warn(fixed, "The history could not be written yet, so this job may not "
                                   "outlive the service; the log says why.");
    return job->ended || fixed ? copy_of(fixed)
                               : describe(job, job->text.state, clock_seconds(), NULL);
}

static char *current_text(Job *job, bool abridged) {
    pthread_mutex_lock(&job->lock);
    await_record(job);
    bool has_attachments = job_attachments(job);
    char *text = has_attachments ? NULL : plain_text(job, abridged);
    pthread_mutex_unlock(&job->lock);
    return has_attachments ? spelled_text(job, abridged) : text;
}

char *job_document(Job *job) {
    return current_text(job, false);
}

const char *job_final_document(Job *job) {
    if (!job->ended || job_attachments(job))
        return NULL;
    HOLD(&job->lock);
    await_record(job);
    return history_has_state(job, job->text.state) ? job->text.document : NULL;
}

char *job_listing(Job *job) {
    return current_text(job, true);
}

bool job_wait(Job *job, double deadline) {
    spin_until(&job->ended);
    HOLD(&job->lock);
    while (!job->ended && wait_until(&job->changed, &job->lock, deadline))
        continue;
    return job->ended;
}

/* With the lock held. */
static bool may_tell(const Job *job, size_t cursor) {
    return cursor < job->event_bytes &&
           (history_has_event(job, cursor) || clock_seconds() >= job->record_due);
}

char *job_next_event(Job *job, size_t *cursor, double deadline, bool *is_last) {
    HOLD(&job->lock);
    announce_standstill(job);
    while (!may_tell(job, *cursor) && !(job->ended && *cursor >= job->event_bytes) &&
           wait_until(&job->changed, &job->lock, deadline))
        continue;
    *is_last = *cursor >= job->event_bytes && job->ended;
    if (!may_tell(job, *cursor))
        return NULL;
    size_t length = strcspn(job->text.events + *cursor, "\n");
    char *line = strndup(job->text.events + *cursor, length);
    *cursor += line ? length + 1 : 0;
    return line;
}

pencil_status job_snapshot(Job *job, JobText *text, size_t *first, JobMark *mark) {
    HOLD(&job->lock);
    const JobText *now = &job->text;
    *mark = (JobMark){true, now->state, job->event_bytes};
    *first = job->ended ? 0 : job->recorded.event_bytes;
    bool has_events = *first < job->event_bytes;
    *text = (JobText){now->state,
                      now->document ? copy_of(now->document)
                                    : describe(job, now->state, clock_seconds(), NULL),
                      copy_of(now->summary), has_events ? copy_of(now->events + *first) : NULL};
    bool is_whole =
        text->document && (text->summary || !now->summary) && (text->events || !has_events);
    return is_whole ? PENCIL_OK : FAIL_ALLOCATION("a job's record");
}

void job_mark_recorded(Job *job, JobMark mark) {
    pthread_mutex_lock(&job->lock);
    job->recorded = mark;
    pthread_mutex_unlock(&job->lock);
    pthread_cond_broadcast(&job->changed);
}

JobMark job_recorded(Job *job) {
    HOLD(&job->lock);
    return job->recorded;
}

bool job_is_up_to_date(Job *job) {
    HOLD(&job->lock);
    return history_has_state(job, job->text.state) &&
           history_has_event(job, job->recorded.event_bytes);
}

void job_limit_patience(Job *job, double deadline) {
    pthread_mutex_lock(&job->lock);
    job->record_due = fmin(job->record_due, deadline);
    pthread_mutex_unlock(&job->lock);
    pthread_cond_broadcast(&job->changed);
}
