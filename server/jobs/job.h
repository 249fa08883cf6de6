/* A job as clients see it: its state, its events, and its document. For any thread; shared by
   counting references. Events are kept once, as lines, and each follower has only a cursor, so a
   follower that stalls costs nothing. A job ends in two steps, sealing and publishing, between
   which it can be made durable. */
#ifndef PENCILD_JOB_H
#define PENCILD_JOB_H

#include "base/clock.h"
#include "base/problem.h"

typedef enum { JOB_QUEUED, JOB_RUNNING, JOB_DONE, JOB_FAILED, JOB_CANCELLED } JobState;
extern const char *const JOB_STATE_NAMES[];

enum { LONGEST_WARNING = 1023 };

/* Ids sort by the time of arrival. */
typedef struct {
    char text[24];
} JobId;

/* A job's changing parts as text. The summary is the document less its result, and is
   NULL where the document is short enough for a listing. */
typedef struct {
    JobState state;
    char *document, *summary, *events;
} JobText;

typedef struct {
    /* Fixed. */
    JobId id;
    char op[16];
    char *idempotency_key; /* or NULL */
    json_t *request;
    json_t *machine; /* what it runs on, if the history keeps it; else NULL */
    int64_t created; /* microseconds since 1970; 0 for a job restored from the history */

    atomic_int references;
    atomic_bool cancel_requested, sealed, ended;

    /* Under the lock; `text` is fixed and needs none once `ended` is set. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    JobText text;
    size_t event_bytes;
    double queued_at, started_at, ended_at, advanced_at, reported_at;
    int64_t done, total, reported_done;
    char warning[LONGEST_WARNING + 1];
} Job;

/* Takes new references to `request` and `machine`. NULL without memory. */
Job *job_create(JobId id, int64_t created, const char *op, const char *idempotency_key,
                json_t *request, json_t *machine);

/* A job from the history, which copies the texts. Only its document tells of its progress. */
Job *job_restore(JobId id, const char *op, const JobText *text);

Job *job_retain(Job *job);
void job_release(Job *job); /* accepts NULL */

void job_start(Job *job);

/* Adds the event {"event": kind, ...members}. */
void job_emit(Job *job, const char *kind, json_t *members);

/* Adds a progress event, or holds it back if they come thick and fast. Followers get a count that
   was held back once it has stood for a moment, or when the job ends. */
void job_report_progress(Job *job, int64_t done, int64_t total);

/* Adds a sentence to the job's warning, unless it is there already or has no room. */
void job_warn(Job *job, const char *sentence);

/* Puts the end into words, for the first caller only. Takes both references; either may be NULL. */
bool job_seal(Job *job, JobState state, json_t *result, json_t *problem, JobText *ending);

/* Shows the end to everybody. Takes the texts. */
void job_publish(Job *job, JobText *ending);

JobState job_state(Job *job);
double job_run_seconds(Job *job);

/* Copies for the caller to free; NULL without memory. */
char *job_document(Job *job);
char *job_listing(Job *job);
char *job_events(Job *job);

/* True once it has ended; false when the deadline has passed. */
bool job_wait(Job *job, double deadline);

/* The line of the event at byte `cursor`, without its newline, which moves the cursor on. After the
   others comes the end event, which sets `is_last`. NULL when the deadline has passed. */
char *job_next_event(Job *job, size_t *cursor, double deadline, bool *is_last);

#endif
