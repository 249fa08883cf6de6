#include "scheduler/scheduler.h"
#include "scheduler/entry.h"

#include "base/log.h"
#include "base/metrics.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void scheduler_init(Scheduler *scheduler, Dispatcher *dispatcher, Database *history,
                    int64_t memory_limit) {
    *scheduler = (Scheduler){.dispatcher = dispatcher,
                             .history = history,
                             .memory_limit = memory_limit,
                             .lock = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&scheduler->entries);
}

static void free_entry(Entry *entry) {
    job_release(entry->job);
    free(entry->arguments);
    free(entry);
}

void scheduler_free(Scheduler *scheduler) {
    for (Entry *entry = TAILQ_FIRST(&scheduler->entries), *next; entry; entry = next) {
        next = TAILQ_NEXT(entry, link);
        free_entry(entry);
    }
}

/* With the lock held. */
static void forget_oldest(Scheduler *scheduler) {
    for (Entry *entry = TAILQ_FIRST(&scheduler->entries), *next; entry; entry = next) {
        if (scheduler->ended <= MAX_REMEMBERED_JOBS &&
            (scheduler->ended_bytes <= MAX_REMEMBERED_BYTES || scheduler->ended == 1))
            return;
        next = TAILQ_NEXT(entry, link);
        if (entry->bytes > 0) {
            scheduler->ended--;
            scheduler->ended_bytes -= entry->bytes;
            TAILQ_REMOVE(&scheduler->entries, entry, link);
            free_entry(entry);
        }
    }
}

static void save_progress(Scheduler *scheduler, Job *job) {
    if (operation_find(job->op)->durable &&
        history_save(scheduler->history, job, NULL) != PENCIL_OK)
        log_line("job %s: %s", job->id.text, pencil_last_error()->message);
}

/* A result that took an hour is worth more than its record, so it is given out with a warning. */
static void warn_of_no_record(JobText *ending) {
    static const char WARNING[] = "the history could not be written, so this job will not outlive "
                                  "the service; the log says why";
    static const char OPENING[] = "{\"warning\":\"";
    if (!ending->document)
        return;
    bool has_warning = strncmp(ending->document, OPENING, strlen(OPENING)) == 0;
    char *warned;
    if (asprintf(&warned, "%s%s%s%s", OPENING, WARNING, has_warning ? ". " : "\",",
                 ending->document + (has_warning ? strlen(OPENING) : 1)) >= 0) {
        free(ending->document);
        ending->document = warned;
    }
}

static void leave_queue(Entry *entry) {
    pthread_mutex_lock(&entry->scheduler->lock);
    entry->scheduler->queued -= entry->is_queued;
    entry->is_queued = false;
    pthread_mutex_unlock(&entry->scheduler->lock);
}

/* Takes the references. `problem` is NULL on success. */
static void conclude(Entry *entry, pencil_status status, json_t *result, json_t *problem) {
    Scheduler *scheduler = entry->scheduler;
    Job *job = entry->job;
    JobState failure = status == PENCIL_CANCELLED ? JOB_CANCELLED : JOB_FAILED;
    JobText ending;
    leave_queue(entry);
    if (!job_seal(job, status == PENCIL_OK ? JOB_DONE : failure, result, problem, &ending))
        return;
    if (entry->operation->durable && history_save(scheduler->history, job, &ending) != PENCIL_OK) {
        log_line("job %s: %s", job->id.text, pencil_last_error()->message);
        warn_of_no_record(&ending);
    }
    metrics_count_job(job->op, JOB_STATE_NAMES[ending.state], job_run_seconds(job));
    job_publish(job, &ending);
    pthread_mutex_lock(&scheduler->lock);
    entry->bytes =
        1 + (int64_t)(job->event_bytes + (ending.document ? strlen(ending.document) : 0));
    scheduler->ended++;
    scheduler->ended_bytes += entry->bytes;
    forget_oldest(scheduler);
    pthread_mutex_unlock(&scheduler->lock);
}

static void conclude_failed(Entry *entry, const pencil_error *why, json_t *result,
                            json_t *evidence) {
    json_t *problem = problem_json(why);
    json_object_update_new(problem, evidence);
    json_object_set_new(problem, "job", json_string(entry->job->id.text));
    if (problem_http_status(why->status) == 500)
        log_line("job %s failed: %s", entry->job->id.text, why->message);
    if (json_object_size(result) == 0) {
        json_decref(result);
        result = NULL;
    }
    conclude(entry, why->status, result, problem);
}

static pencil_status run_entry(void *argument) {
    Entry *entry = argument;
    Scheduler *scheduler = entry->scheduler;
    leave_queue(entry);
    job_start(entry->job);
    save_progress(scheduler, entry->job);
    Run run = {.dispatcher = scheduler->dispatcher,
               .history = scheduler->history,
               .memory_limit = scheduler->memory_limit,
               .job = entry->job,
               .result = json_object()};
    pencil_status status =
        run.result ? entry->operation->run(&run, entry->arguments) : FAIL_ALLOCATION("the result");
    if (status == PENCIL_OK)
        conclude(entry, status, run.result, NULL);
    else
        conclude_failed(entry, pencil_last_error(), run.result, run.evidence);
    return status;
}

/* With the lock held, so that ids are in the order of the queue. */
static pencil_status enqueue(Scheduler *scheduler, Entry *entry, json_t *request,
                             const char *idempotency_key) {
    if (scheduler->queued >= MAX_QUEUED_JOBS)
        return REFUSE(QUEUE_FULL, "", "%d jobs are queued already; try again, or cancel some",
                      MAX_QUEUED_JOBS);
    int64_t created = max64(calendar_microseconds(), scheduler->last_created + 1);
    scheduler->last_created = created;
    JobId id;
    snprintf(id.text, sizeof id.text, "%013" PRIx64 "-%08" PRIx32, created & 0xfffffffffffff,
             database_service(scheduler->history));
    json_t *machine =
        entry->operation->durable ? dispatcher_machine_json(scheduler->dispatcher) : NULL;
    entry->job = job_create(id, created, entry->operation->name, idempotency_key, request, machine);
    json_decref(machine);
    if (!entry->job)
        return FAIL_ALLOCATION("a job");
    entry->task = (Task){.run = run_entry, .argument = entry, .lane = IN_TURN, .detached = true};
    TRY(inbox_post(&scheduler->dispatcher->inbox, &entry->task));
    entry->is_queued = true;
    scheduler->queued++;
    TAILQ_INSERT_TAIL(&scheduler->entries, entry, link);
    return PENCIL_OK;
}

/* Takes the entry. Gives the earlier job where there is one for the key. */
static pencil_status admit(Scheduler *scheduler, Entry *entry, json_t *request,
                           const char *idempotency_key, Job **job) {
    pthread_mutex_lock(&scheduler->lock);
    Entry *earlier = idempotency_key ? find_entry(scheduler, NULL, idempotency_key) : NULL;
    pencil_status status =
        earlier ? PENCIL_OK : enqueue(scheduler, entry, request, idempotency_key);
    if (status == PENCIL_OK)
        *job = job_retain(earlier ? earlier->job : entry->job);
    pthread_mutex_unlock(&scheduler->lock);
    if (earlier || status != PENCIL_OK)
        free_entry(entry);
    return status;
}

static pencil_status submit_anew(Scheduler *scheduler, const Operation *operation, json_t *request,
                                 const char *idempotency_key, Job **job) {
    void *arguments;
    TRY(operation_decode(operation, request, scheduler->dispatcher->cluster, &arguments));
    Entry *entry = malloc(sizeof *entry);
    if (!entry) {
        free(arguments);
        return FAIL_ALLOCATION("a job");
    }
    *entry = (Entry){.scheduler = scheduler, .operation = operation, .arguments = arguments};
    TRY(admit(scheduler, entry, request, idempotency_key, job));
    save_progress(scheduler, *job);
    return PENCIL_OK;
}

pencil_status scheduler_submit(Scheduler *scheduler, const Operation *operation, json_t *request,
                               const char *idempotency_key, Job **job) {
    *job = idempotency_key ? find_remembered(scheduler, NULL, idempotency_key) : NULL;
    if (!*job && idempotency_key && operation->durable)
        TRY(history_find_keyed(scheduler->history, idempotency_key, job));
    if (!*job)
        TRY(submit_anew(scheduler, operation, request, idempotency_key, job));
    if (!idempotency_key ||
        (strcmp((*job)->op, operation->name) == 0 && json_equal((*job)->request, request)))
        return PENCIL_OK;
    record_failure((pencil_status)IDEMPOTENCY_KEY_REUSED, "Idempotency-Key",
                   "this Idempotency-Key began the %s job %s, which had another request; use a new "
                   "key for each new request",
                   (*job)->op, (*job)->id.text);
    job_release(*job);
    *job = NULL;
    return (pencil_status)IDEMPOTENCY_KEY_REUSED;
}

/* With the lock held. True if the caller now has to conclude it. */
static bool withdraw(Entry *entry) {
    return inbox_withdraw(&entry->scheduler->dispatcher->inbox, &entry->task);
}

static void conclude_cancelled(Entry *entry, const char *detail) {
    record_failure(PENCIL_CANCELLED, "", "%s", detail);
    conclude_failed(entry, pencil_last_error(), NULL, NULL);
}

bool scheduler_cancel(Scheduler *scheduler, Job *job) {
    job->cancel_requested = true;
    pthread_mutex_lock(&scheduler->lock);
    Entry *entry = find_entry(scheduler, job->id.text, NULL);
    bool withdrawn = entry && withdraw(entry);
    pthread_mutex_unlock(&scheduler->lock);
    if (withdrawn)
        conclude_cancelled(entry, "the job was cancelled before it began");
    return entry != NULL;
}

/* The oldest entry that `claim` gives to the caller, or NULL. */
static Entry *claim_next(Scheduler *scheduler, bool (*claim)(Entry *entry)) {
    Entry *entry;
    pthread_mutex_lock(&scheduler->lock);
    TAILQ_FOREACH(entry, &scheduler->entries, link) {
        if (!entry->job->sealed && claim(entry))
            break;
    }
    pthread_mutex_unlock(&scheduler->lock);
    return entry;
}

static bool ask_to_stop(Entry *entry) {
    entry->job->cancel_requested = true;
    return withdraw(entry);
}

void scheduler_cancel_all(Scheduler *scheduler, bool running_too) {
    for (Entry *entry; (entry = claim_next(scheduler, running_too ? ask_to_stop : withdraw));)
        conclude_cancelled(entry, "the job was cancelled because the service is shutting down");
}

static bool seize(Entry *entry) {
    return withdraw(entry) || job_state(entry->job) == JOB_RUNNING;
}

void scheduler_fail_all(Scheduler *scheduler, const pencil_error *why) {
    for (Entry *entry; (entry = claim_next(scheduler, seize));)
        conclude_failed(entry, why, NULL, NULL);
}

int scheduler_queue_depth(Scheduler *scheduler) {
    pthread_mutex_lock(&scheduler->lock);
    int queued = scheduler->queued;
    pthread_mutex_unlock(&scheduler->lock);
    return queued;
}
