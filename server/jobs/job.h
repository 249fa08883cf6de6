/* A job as clients see it: its state, its events, and its document. For any thread; shared by
   counting references. Events are kept once, as lines, and each follower has only a cursor, so a
   follower that stalls costs nothing.

   A durable job is one that the history keeps. The job itself never waits for that. Whoever is
   about to tell a client of its state or of a case does, for at most RECORD_PATIENCE_SECONDS, so
   what a client has heard survives a crash, or else came with a warning. */
#ifndef PENCILD_JOB_H
#define PENCILD_JOB_H

#include "base/clock.h"
#include "base/problem.h"
#include "request/attachments.h"

#include <sys/queue.h>

#define RECORD_PATIENCE_SECONDS 2.0

typedef enum { JOB_QUEUED, JOB_RUNNING, JOB_DONE, JOB_FAILED, JOB_CANCELLED } JobState;
extern const char *const JOB_STATE_NAMES[];

enum { LONGEST_WARNING = 1023 };

/* Ids sort by the time of arrival. */
typedef struct {
    char text[24];
} JobId;

/* Times are microseconds since 1970. */
#define LATEST_JOB_TIME INT64_C(0xfffffffffffff)
JobId job_id(int64_t created, uint32_t service);

/* False if the text does not have the form of an id. */
bool job_id_parse(const char *text, int64_t *created);

/* A job's changing parts as text. The summary is the document less its result, and is
   NULL where the document is short enough for a listing. */
typedef struct {
    JobState state;
    char *document, *summary, *events;
} JobText;

/* How far the history has followed a job. */
typedef struct {
    bool exists;
    JobState state;
    size_t event_bytes;
} JobMark;

typedef struct Job {
    /* Fixed once it is shared. */
    JobId id;
    JobId pipeline; /* of which it is a step; or empty */
    char op[16];
    char *idempotency_key; /* or NULL */
    char *request;         /* JSON */
    bool is_durable;
    bool attaches;   /* its result's arrays are attachments; never with `is_durable` */
    int64_t created; /* microseconds since 1970; 0 for a job restored from the history */

    atomic_int references;
    atomic_bool cancel_requested, sealed, ended, were_attachments_sent;

    /* The main thread's while it runs the job. Others ask job_attachments(). */
    Attachments attachments;
    size_t result_at; /* in the document, if that refers to attachments; else 0 */

    /* Under the lock; `text` is fixed and needs none once `ended` is set. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    JobText text;
    json_t *machine; /* what a durable job runs on, until its document says so */
    size_t event_bytes;
    double queued_at, started_at, ended_at, advanced_at, reported_at;
    int64_t done, total, reported_done;
    char warning[LONGEST_WARNING + 1];
    JobMark recorded;
    size_t precious_bytes; /* of events, up to the last that is more than progress */
    double record_due;     /* when clients stop waiting for the history */

    int borrowers; /* of the final document, under the lock of those who lend it */

    /* The recorder's, under its lock. */
    TAILQ_ENTRY(Job) link;
    bool is_pending, is_being_written;
    char *question, *answer; /* of an autotune, for the history's cache; or NULL */
} Job;

/* Copies the texts. With a `machine`, to which it takes a new reference, the job is durable. NULL
   without memory. */
Job *job_create(JobId id, int64_t created, const char *op, const char *idempotency_key,
                const char *request, json_t *machine);

/* A job from the history, which copies the texts. Only its document tells of its progress. With
   `lacks_result`, it gets the cases among its events as its result. NULL without memory. */
Job *job_restore(JobId id, const char *op, const char *request, const JobText *text,
                 bool lacks_result);

Job *job_retain(Job *job);
void job_release(Job *job); /* accepts NULL */

/* The same for a SCOPED() reference. */
static inline void job_drop(Job *const *job) {
    job_release(*job);
}

void job_start(Job *job);

/* Adds the event {"event": kind, ...members}. */
void job_emit(Job *job, const char *kind, json_t *members);

/* Adds a progress event, or holds it back if they come thick and fast. Followers get a count that
   was held back once it has stood for a moment, or when the job ends. */
void job_report_progress(Job *job, int64_t done, int64_t total);

/* Adds a sentence to the job's warning, unless it is there already or has no room. */
void job_warn(Job *job, const char *sentence);

/* Puts the end into words, for the first caller only. Takes both references; either may be NULL. A
   durable job without a result gets the cases among its events. */
bool job_seal(Job *job, JobState state, json_t *result, json_t *problem, JobText *ending);

/* Shows the end to everybody. Takes the texts. */
void job_publish(Job *job, JobText *ending);

JobState job_state(Job *job);
double job_run_seconds(Job *job);

/* The memory that an ended job holds, apart from its attachments. */
int64_t job_bytes(const Job *job);

/* Those to which `text.document` refers; NULL if there are none, or the job has not ended. */
const Attachments *job_attachments(const Job *job);

/* False if the attachments are too large for JSON, whose document then leaves the result out. */
bool job_result_fits_json(const Job *job);

/* For clients, so these may wait for the history. */

/* Copies in plain JSON, for the caller to free; NULL without memory. */
char *job_document(Job *job);
char *job_listing(Job *job);

/* The document itself, which lives as long as the job. NULL while it may still change, and
   if it refers to attachments. */
const char *job_final_document(Job *job);

/* True once it has ended; false when the deadline has passed. */
bool job_wait(Job *job, double deadline);

/* The line of the event at byte `cursor`, without its newline, which moves the cursor on. NULL when
   the deadline has passed, or with `is_last` set when the job has ended and there are no more. */
char *job_next_event(Job *job, size_t *cursor, double deadline, bool *is_last);

/* For the history. */

/* Copies the job as it is now, for job_text_free(). The events of one that has not ended begin
   where the history's end, at the byte `first`. */
pencil_status job_snapshot(Job *job, JobText *text, size_t *first, JobMark *mark);
void job_text_free(JobText *text);

void job_mark_recorded(Job *job, JobMark mark);
JobMark job_recorded(Job *job);

/* False while the history lacks the job's state or one of its cases. */
bool job_is_up_to_date(Job *job);

/* Lets clients wait for the history until `deadline` at the latest. */
void job_limit_patience(Job *job, double deadline);

#endif
