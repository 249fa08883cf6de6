#include "jobs/job.h"

#include "base/reserve.h"
#include "base/text.h"
#include "request/document.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_LISTED_DOCUMENT = 64 << 10, PROGRESS_STEPS = 1000 };
#define PROGRESS_SECONDS 0.05
#define STANDSTILL_SECONDS 0.2

const char *const JOB_STATE_NAMES[] = {"queued", "running", "done", "failed", "cancelled", NULL};

static char *copy_of(const char *text) {
    return text ? reserve_strdup(text) : NULL;
}

Job *job_create(JobId id, int64_t created, const char *op, const char *idempotency_key,
                json_t *request, json_t *machine) {
    Job *job = malloc(sizeof *job);
    if (!job)
        return NULL;
    *job = (Job){.id = id,
                 .idempotency_key = copy_of(idempotency_key),
                 .request = json_incref(request),
                 .machine = json_incref(machine),
                 .created = created,
                 .references = 1,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .queued_at = clock_seconds()};
    snprintf(job->op, sizeof job->op, "%s", op);
    condition_init(&job->changed);
    if (!idempotency_key || job->idempotency_key)
        return job;
    job_release(job);
    return NULL;
}

Job *job_restore(JobId id, const char *op, const JobText *text) {
    json_t *document = json_loads(text->document, 0, NULL);
    Job *job = job_create(id, 0, op, NULL, json_object_get(document, "request"), NULL);
    json_decref(document);
    if (!job)
        return NULL;
    job->text = (JobText){text->state, copy_of(text->document), copy_of(text->summary),
                          copy_of(text->events)};
    job->event_bytes = job->text.events ? strlen(job->text.events) : 0;
    job->ended = text->state >= JOB_DONE;
    return job;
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
    json_decref(job->request);
    json_decref(job->machine);
    free(job->idempotency_key);
    free(job->text.document);
    free(job->text.summary);
    free(job->text.events);
    free(job);
}

void job_start(Job *job) {
    pthread_mutex_lock(&job->lock);
    job->text.state = JOB_RUNNING;
    job->started_at = clock_seconds();
    pthread_mutex_unlock(&job->lock);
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
    char *line = document_finish(event);
    pthread_mutex_lock(&job->lock);
    if (line)
        append_event(job, line);
    pthread_mutex_unlock(&job->lock);
    free(line);
}

static json_t *progress_json(const Job *job) {
    return json_pack("{sI sI}", "done", (json_int_t)job->done, "total", (json_int_t)job->total);
}

/* With the lock held. */
static void announce_progress(Job *job, double now) {
    Phrase line = {""};
    phrase_append(&line, "{\"event\":\"progress\",\"done\":%" PRId64 ",\"total\":%" PRId64 "}",
                  job->done, job->total);
    append_event(job, line.text);
    job->reported_done = job->done;
    job->reported_at = now;
}

void job_report_progress(Job *job, int64_t done, int64_t total) {
    double now = clock_seconds();
    pthread_mutex_lock(&job->lock);
    if (done != job->done)
        job->advanced_at = now;
    job->done = done;
    job->total = total;
    bool is_first = job->reported_at == 0, is_further = done > job->reported_done;
    bool is_due = (done - job->reported_done) * PROGRESS_STEPS >= total &&
                  now - job->reported_at >= PROGRESS_SECONDS;
    if (is_first || (is_further && (is_due || done == total)))
        announce_progress(job, now);
    pthread_mutex_unlock(&job->lock);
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
    pthread_mutex_lock(&job->lock);
    size_t used = strlen(job->warning), room = sizeof job->warning - used;
    if (used == 0 || (strlen(sentence) + 1 < room && !has_sentence(job->warning, sentence)))
        snprintf(job->warning + used, room, "%s%s", used ? " " : "", sentence);
    pthread_mutex_unlock(&job->lock);
}

/* With the lock held. */
static json_t *describe(const Job *job, JobState state, double now) {
    double started = job->started_at > 0 ? job->started_at : now;
    return json_pack("{so* ss ss ss ss sO s{so so} so* sO*}", "warning",
                     job->warning[0] ? foreign_text_json(job->warning) : NULL, "id", job->id.text,
                     "op", job->op, "state", JOB_STATE_NAMES[state], "created",
                     timestamp(job->created).text, "request", job->request, "timing", "queue_ms",
                     measure_json(1e3 * (started - job->queued_at)), "run_ms",
                     measure_json(1e3 * (now - started)), "progress",
                     job->total > 0 ? progress_json(job) : NULL, "machine", job->machine);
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
    json_t *document = describe(job, state, job->ended_at);
    pthread_mutex_unlock(&job->lock);
    json_object_set_new(document, "result", result);
    json_object_set_new(document, "error", problem);
    *ending = (JobText){.state = state, .document = document_text(document)};
    if (ending->document && strlen(ending->document) > LONGEST_LISTED_DOCUMENT) {
        json_object_del(document, "result");
        json_object_set_new(document, "abridged", json_true());
        ending->summary = document_text(document);
    }
    json_decref(document);
    return true;
}

void job_publish(Job *job, JobText *ending) {
    pthread_mutex_lock(&job->lock);
    job->text.state = ending->state;
    job->text.document = ending->document;
    job->text.summary = ending->summary;
    job->ended = true;
    pthread_mutex_unlock(&job->lock);
    pthread_cond_broadcast(&job->changed);
}

JobState job_state(Job *job) {
    pthread_mutex_lock(&job->lock);
    JobState state = job->text.state;
    pthread_mutex_unlock(&job->lock);
    return state;
}

double job_run_seconds(Job *job) {
    pthread_mutex_lock(&job->lock);
    double seconds = job->started_at > 0 ? job->ended_at - job->started_at : 0;
    pthread_mutex_unlock(&job->lock);
    return seconds;
}

static char *current_text(Job *job, bool abridged) {
    pthread_mutex_lock(&job->lock);
    const char *fixed = abridged && job->text.summary ? job->text.summary : job->text.document;
    char *text = fixed || job->ended
                     ? copy_of(fixed)
                     : document_finish(describe(job, job->text.state, clock_seconds()));
    pthread_mutex_unlock(&job->lock);
    return text;
}

char *job_document(Job *job) {
    return current_text(job, false);
}

char *job_listing(Job *job) {
    return current_text(job, true);
}

char *job_events(Job *job) {
    pthread_mutex_lock(&job->lock);
    char *events = copy_of(job->text.events);
    pthread_mutex_unlock(&job->lock);
    return events;
}

bool job_wait(Job *job, double deadline) {
    spin_until(&job->ended);
    pthread_mutex_lock(&job->lock);
    while (!job->ended && wait_until(&job->changed, &job->lock, deadline))
        continue;
    pthread_mutex_unlock(&job->lock);
    return job->ended;
}

char *job_next_event(Job *job, size_t *cursor, double deadline, bool *is_last) {
    char *line = NULL;
    pthread_mutex_lock(&job->lock);
    announce_standstill(job);
    while (*cursor >= job->event_bytes && !job->ended &&
           wait_until(&job->changed, &job->lock, deadline))
        continue;
    *is_last = *cursor >= job->event_bytes && job->ended;
    if (*cursor < job->event_bytes) {
        size_t length = strcspn(job->text.events + *cursor, "\n");
        line = strndup(job->text.events + *cursor, length);
        *cursor += line ? length + 1 : 0;
    }
    pthread_mutex_unlock(&job->lock);
    if (*is_last && (!job->text.document ||
                     asprintf(&line, "{\"event\":\"end\",\"job\":%s}", job->text.document) < 0))
        return NULL;
    return line;
}
