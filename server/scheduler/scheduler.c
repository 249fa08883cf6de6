#include "scheduler/scheduler.h"
#include "scheduler/entry.h"

#include "base/log.h"
#include "base/metrics.h"
#include "request/document.h"
#include "request/parsing.h"

#include <stdlib.h>
#include <string.h>

void scheduler_init(Scheduler *scheduler, Dispatcher *dispatcher, Arena *arena, Database *history,
                    int64_t memory_limit) {
    *scheduler = (Scheduler){.dispatcher = dispatcher,
                             .arena = arena,
                             .history = history,
                             .memory_limit = memory_limit,
                             .lock = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&scheduler->entries);
    recorder_init(&scheduler->recorder, history);
}

void scheduler_free(Scheduler *scheduler) {
    recorder_stop(&scheduler->recorder);
    for (Entry *entry = TAILQ_FIRST(&scheduler->entries), *next; entry; entry = next) {
        next = TAILQ_NEXT(entry, link);
        free_entry(entry);
    }
}

static void leave_queue(Entry *entry) {
    HOLD(&entry->scheduler->lock);
    entry->scheduler->queued -= entry->queued_bytes > 0;
    entry->scheduler->queued_bytes -= entry->queued_bytes;
    entry->queued_bytes = 0;
}

/* Takes the references. `problem` is NULL on success. */
static void conclude(Entry *entry, pencil_status status, json_t *result, json_t *problem) {
    Job *job = entry->job;
    JobState failure = status == PENCIL_CANCELLED ? JOB_CANCELLED : JOB_FAILED;
    JobText ending;
    leave_queue(entry);
    if (!job_seal(job, status == PENCIL_OK ? JOB_DONE : failure, result, problem, &ending))
        return;
    if (!job->pipeline.text[0])
        metrics_count_job(job->op, JOB_STATE_NAMES[ending.state], job_run_seconds(job));
    job_publish(job, &ending);
    recorder_note(&entry->scheduler->recorder, job);
    retire_entry(entry);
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

/* Takes the references. */
static void conclude_run(Entry *entry, pencil_status status, json_t *result, json_t *evidence) {
    if (status == PENCIL_OK)
        conclude(entry, status, result, NULL);
    else
        conclude_failed(entry, pencil_last_error(), result, evidence);
}

/* With the lock held, so that ids are in the order of the ring. The caller puts it there. */
static pencil_status create_entry(Scheduler *scheduler, const Operation *operation,
                                  const char *request, const char *idempotency_key,
                                  Entry **created) {
    int64_t now = max64(calendar_microseconds(), scheduler->last_created + 1);
    scheduler->last_created = now;
    JobId id = job_id(now, scheduler->history->service);
    json_auto_t *machine =
        operation->durable ? dispatcher_machine_json(scheduler->dispatcher) : NULL;
    Job *job = machine || !operation->durable
                   ? job_create(id, now, operation->name, idempotency_key, request, machine)
                   : NULL;
    *created = job ? malloc(sizeof **created) : NULL;
    if (!*created) {
        job_release(job);
        return FAIL_ALLOCATION("a job");
    }
    **created = (Entry){.scheduler = scheduler, .operation = operation, .job = job};
    return PENCIL_OK;
}

/* Makes a running job of a step. */
static pencil_status enter_step(Run *step, const Operation *operation, json_t *request,
                                Entry **entry) {
    Scheduler *scheduler = step->scheduler;
    FREED char *text = document_text(request);
    HOLD(&scheduler->lock);
    TRY(create_entry(scheduler, operation, text, NULL, entry));
    (*entry)->job->pipeline = step->job->id;
    job_start((*entry)->job);
    TAILQ_INSERT_TAIL(&scheduler->entries, *entry, link);
    return PENCIL_OK;
}

static pencil_status run_step(Run *step, const Operation *operation, json_t *request,
                              const void *arguments) {
    if (!operation->durable)
        return operation->run(step, arguments);
    Entry *entry;
    TRY(enter_step(step, operation, request, &entry));
    JobId id = entry->job->id;
    step->record = entry->job;
    recorder_note(step->recorder, step->record);
    pencil_status status = operation->run(step, arguments);
    conclude_run(entry, status, json_incref(step->result), json_incref(step->evidence));
    step->record = NULL;
    run_report(step, json_pack("{ss}", "job", id.text));
    return status;
}

static pencil_status find_job(void *scheduler, const char *id, Job **job) {
    return scheduler_find(scheduler, id, job);
}

static pencil_status parse_and_run(const Entry *entry, Run *run) {
    json_auto_t *request = NULL;
    SCOPED(kept_free) Kept *kept = NULL;
    void *arguments;
    TRY(parse_object(entry->job->request, strlen(entry->job->request), &request));
    TRY(operation_decode(entry->operation, request, run->dispatcher->cluster, &kept, &arguments));
    run->dispatcher->is_cancelled = &run->job->cancel_requested;
    pencil_status status = entry->operation->run(run, arguments);
    run->dispatcher->is_cancelled = NULL;
    return status;
}

static pencil_status run_entry(void *argument) {
    Entry *entry = argument;
    Scheduler *scheduler = entry->scheduler;
    leave_queue(entry);
    job_start(entry->job);
    recorder_note(&scheduler->recorder, entry->job);
    Run run = {.dispatcher = scheduler->dispatcher,
               .arena = scheduler->arena,
               .recorder = &scheduler->recorder,
               .memory_limit = scheduler->memory_limit,
               .job = entry->job,
               .record = entry->job->is_durable ? entry->job : NULL,
               .result = json_object(),
               .run_step = run_step,
               .find_job = find_job,
               .scheduler = scheduler};
    pencil_status status = run.result ? parse_and_run(entry, &run) : FAIL_ALLOCATION("the result");
    conclude_run(entry, status, run.result, run.evidence);
    return status;
}

/* With the lock held. */
static pencil_status check_room(const Scheduler *scheduler, int64_t bytes) {
    if (scheduler->queued >= MAX_QUEUED_JOBS)
        return REFUSE(QUEUE_FULL, "", "%d jobs are queued already; try again, or cancel some",
                      MAX_QUEUED_JOBS);
    if (scheduler->queued_bytes + bytes > MAX_QUEUED_BYTES)
        return REFUSE(QUEUE_FULL, "",
                      "the requests of the queued jobs would take more than %d MiB; try again, or "
                      "cancel some",
                      MAX_QUEUED_BYTES >> 20);
    return PENCIL_OK;
}

/* With the lock held. */
static pencil_status enqueue(Scheduler *scheduler, const Operation *operation, const char *request,
                             const char *idempotency_key, bool attaches, Entry **queued) {
    int64_t bytes = (int64_t)strlen(request);
    TRY(check_room(scheduler, bytes));
    Entry *entry;
    TRY(create_entry(scheduler, operation, request, idempotency_key, &entry));
    entry->job->attaches = attaches && !operation->durable;
    entry->task = (Task){.run = run_entry, .argument = entry, .lane = IN_TURN, .detached = true};
    pencil_status status = inbox_post(&scheduler->dispatcher->inbox, &entry->task);
    if (status != PENCIL_OK) {
        free_entry(entry);
        return status;
    }
    entry->queued_bytes = bytes;
    scheduler->queued_bytes += bytes;
    scheduler->queued++;
    TAILQ_INSERT_TAIL(&scheduler->entries, entry, link);
    *queued = entry;
    return PENCIL_OK;
}

/* Gives the earlier job where one with the key has come meanwhile. */
static pencil_status submit_anew(Scheduler *scheduler, const Operation *operation, json_t *request,
                                 const char *idempotency_key, bool attaches, Job **job) {
    SCOPED(kept_free) Kept *kept = NULL;
    TRY(operation_decode(operation, request, scheduler->dispatcher->cluster, &kept, &(void *){0}));
    FREED char *text = document_text(request);
    if (!text)
        return FAIL_ALLOCATION("a job");
    pthread_mutex_lock(&scheduler->lock);
    Entry *entry = idempotency_key ? find_entry(scheduler, NULL, idempotency_key) : NULL;
    pencil_status status =
        entry ? PENCIL_OK : enqueue(scheduler, operation, text, idempotency_key, attaches, &entry);
    *job = entry ? job_retain(entry->job) : NULL;
    pthread_mutex_unlock(&scheduler->lock);
    if (*job && !(*job)->ended)
        recorder_note(&scheduler->recorder, *job);
    return status;
}

static pencil_status check_same_request(const Job *job, const Operation *operation,
                                        const json_t *request) {
    json_auto_t *earlier = NULL;
    TRY(parse_object(job->request, strlen(job->request), &earlier));
    if (strcmp(job->op, operation->name) == 0 && json_equal(earlier, request))
        return PENCIL_OK;
    return REFUSE(IDEMPOTENCY_KEY_REUSED, "Idempotency-Key",
                  "this Idempotency-Key began the %s job %s, which had another request; use a new "
                  "key for each new request",
                  job->op, job->id.text);
}

pencil_status scheduler_submit(Scheduler *scheduler, const Operation *operation, json_t *request,
                               const char *idempotency_key, bool attaches, Job **job) {
    *job = idempotency_key ? find_remembered(scheduler, NULL, idempotency_key) : NULL;
    if (!*job && idempotency_key && operation->durable)
        TRY(history_find_keyed(scheduler->history, idempotency_key, job));
    if (!*job)
        TRY(submit_anew(scheduler, operation, request, idempotency_key, attaches, job));
    return *job && idempotency_key ? check_same_request(*job, operation, request) : PENCIL_OK;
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
    Entry *pipeline =
        job->pipeline.text[0] ? find_entry(scheduler, job->pipeline.text, NULL) : NULL;
    if (pipeline)
        pipeline->job->cancel_requested = true;
    pthread_mutex_unlock(&scheduler->lock);
    if (withdrawn)
        conclude_cancelled(entry, "the job was cancelled before it began");
    return entry != NULL;
}

/* The oldest entry that `claim` gives to the caller, or NULL. */
static Entry *claim_next(Scheduler *scheduler, bool (*claim)(Entry *entry)) {
    HOLD(&scheduler->lock);
    Entry *entry;
    TAILQ_FOREACH(entry, &scheduler->entries, link) {
        if (!entry->job->sealed && claim(entry))
            break;
    }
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
    recorder_stop(&scheduler->recorder);
}

int scheduler_queue_depth(Scheduler *scheduler) {
    HOLD(&scheduler->lock);
    return scheduler->queued;
}
