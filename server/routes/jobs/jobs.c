/* Submitting an operation, and the jobs that come of it. */
#include "request/document.h"
#include "request/parsing.h"
#include "routes/handlers.h"
#include "routes/jobs/following.h"
#include "routes/jobs/sending.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_WAIT = 1000000, LONGEST_IDEMPOTENCY_KEY = 255 };

/* A member of an ended job's document, as a new reference; NULL if it has none. */
static pencil_status read_member(Job *job, const char *key, json_t **member) {
    FREED char *text = job_document(job);
    if (!text)
        return FAIL_ALLOCATION("the job's outcome");
    const char *value = text_member(text, key);
    *member = NULL;
    return value ? parse_object(value, text_length(value), member) : PENCIL_OK;
}

/* One at a time, since a parsed result takes twenty times the memory of its text. */
static pencil_status print_table(FILE *out, const void *subject) {
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    Job *job = (Job *)subject;
    HOLD(&turn);
    json_auto_t *result = NULL;
    TRY(read_member(job, "result", &result));
    operation_find(job->op)->print_csv(out, result);
    return PENCIL_OK;
}

/* As a table where the client wants one and there is one. */
static pencil_status reply_job(Exchange *exchange, Job *job) {
    const Operation *operation = operation_find(job->op);
    bool wants_table = job->ended && operation && exchange_accepts(exchange, "text/csv");
    if (wants_table && operation->table)
        return reply_table(exchange, job, operation);
    if (wants_table && operation->print_csv)
        return reply_printed(exchange, 200, CSV_TYPE, print_table, job);
    return reply_document(exchange, 200, job);
}

static pencil_status reply_failure(Exchange *exchange, Job *job) {
    json_t *problem;
    TRY(read_member(job, "error", &problem));
    int status = (int)json_integer_value(json_object_get(problem, "status"));
    return reply_json_text(exchange, status, PROBLEM_TYPE, document_finish(problem));
}

static pencil_status reply_as_asked(Exchange *exchange, Job **job) {
    if (exchange_prefers(exchange, "respond-async")) {
        follow_until_ended(exchange, job, fmin(exchange_preferred_wait(exchange), LONGEST_WAIT));
        TRY(reply_document(exchange, 202, *job));
        reply_header(exchange, "Preference-Applied", "respond-async");
        return PENCIL_OK;
    }
    if (exchange_accepts(exchange, NDJSON_TYPE) || exchange_accepts(exchange, SSE_TYPE))
        return reply_events(exchange, *job, INFINITY);
    follow_until_ended(exchange, job, INFINITY);
    if (!(*job)->ended)
        return reply_document(exchange, 202, *job);
    return job_state(*job) == JOB_DONE ? reply_job(exchange, *job) : reply_failure(exchange, *job);
}

pencil_status post_operation(Exchange *exchange) {
    const char *key = exchange_header(exchange, "Idempotency-Key");
    if (key && (key[0] == '\0' || strlen(key) > LONGEST_IDEMPOTENCY_KEY))
        return FAIL_PARAM("Idempotency-Key", "Idempotency-Key has %zu characters; give 1 to %d",
                          strlen(key), LONGEST_IDEMPOTENCY_KEY);
    SCOPED(job_drop) Job *job = NULL;
    TRY(scheduler_submit(&exchange->service->scheduler, operation_find(exchange->arguments[0]),
                         exchange->body, key, exchange_accepts(exchange, ATTACHED_TYPE), &job));
    /* Or each waiting client would hold its request parsed, outside the queue's limit. */
    json_decref(exchange->body);
    exchange->body = NULL;
    pencil_status status = reply_as_asked(exchange, &job);
    reply_header(exchange, "Location", phrase_of("/v1/jobs/%s", job->id.text).text);
    return status;
}

static pencil_status find_job(Exchange *exchange, Job **job) {
    return scheduler_find(&exchange->service->scheduler, exchange->arguments[0], job);
}

static pencil_status read_wait(Exchange *exchange, double *seconds) {
    Reader reader = exchange_query(exchange);
    read_key(&reader, "wait", NUMBER(LONGEST_WAIT), seconds);
    return reader_finish(&reader);
}

pencil_status get_job(Exchange *exchange) {
    double seconds = 0;
    TRY(read_wait(exchange, &seconds));
    SCOPED(job_drop) Job *job = NULL;
    TRY(find_job(exchange, &job));
    follow_until_ended(exchange, &job, seconds);
    return reply_job(exchange, job);
}

pencil_status get_job_events(Exchange *exchange) {
    double seconds = INFINITY;
    TRY(read_wait(exchange, &seconds));
    SCOPED(job_drop) Job *job = NULL;
    TRY(find_job(exchange, &job));
    return reply_events(exchange, job, seconds);
}

pencil_status delete_job(Exchange *exchange) {
    SCOPED(job_drop) Job *job = NULL;
    TRY(find_job(exchange, &job));
    if (job->ended || scheduler_cancel(&exchange->service->scheduler, job))
        return reply_document(exchange, job->ended ? 200 : 202, job);
    return REFUSE(JOB_NOT_FOUND, "",
                  "the job %s is another service's, which shares this one's --state-dir; "
                  "cancel it there",
                  job->id.text);
}
