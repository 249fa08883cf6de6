/* Takes jobs in, runs them in turn, and remembers them: the latest in a bounded ring, and those of
   durable operations in the history too. A job waits as text, and is parsed again when its turn
   comes. For any thread. */
#ifndef PENCILD_SCHEDULER_H
#define PENCILD_SCHEDULER_H

#include "operations/operation.h"

enum {
    MAX_REMEMBERED_JOBS = 1024,
    MAX_REMEMBERED_BYTES = 64 << 20,
    MAX_UNRECORDED_BYTES = 64 << 20 /* of older jobs, which stay until the history has them */
};

typedef struct {
    Dispatcher *dispatcher;
    Arena *arena;
    Database *history;
    Recorder recorder; /* for the owner to start */
    int64_t memory_limit;

    pthread_mutex_t lock;
    TAILQ_HEAD(Entries, Entry) entries; /* oldest first */
    int queued, ended;
    int64_t queued_bytes, ended_bytes, last_created;
} Scheduler;

void scheduler_init(Scheduler *scheduler, Dispatcher *dispatcher, Arena *arena, Database *history,
                    int64_t memory_limit);

/* Stops the recorder, which first gets some seconds to catch up. */
void scheduler_free(Scheduler *scheduler);

/* Checks the request and queues it, or finds the job that `idempotency_key` began; the key may be
   NULL. The job is for the caller to release, also after a failure. With `attaches`, a new
   job keeps its result's arrays as attachments. */
pencil_status scheduler_submit(Scheduler *scheduler, const Operation *operation, json_t *request,
                               const char *idempotency_key, bool attaches, Job **job);

/* Gives a new reference. Only a job that this service has taken in will ever change. */
pencil_status scheduler_find(Scheduler *scheduler, const char *id, Job **job);

/* The ids of the newest `most` jobs that match, newest first, for the caller to free. */
pencil_status scheduler_list(Scheduler *scheduler, const JobFilter *filter, int most, JobIds *list);

/* A job as a listing shows it, for the caller to free; NULL if it has been forgotten. */
pencil_status scheduler_listing(Scheduler *scheduler, const char *id, char **text);

/* Deletes the ended jobs that match, except those that wait for the history. */
pencil_status scheduler_delete(Scheduler *scheduler, const JobFilter *filter, int64_t *deleted);

/* Ends a queued job, and asks a running one to stop, with its pipeline. False for another
 * service's. */
bool scheduler_cancel(Scheduler *scheduler, Job *job);

/* Cancels the queued jobs, and perhaps the running one. Drain the inbox first. */
void scheduler_cancel_all(Scheduler *scheduler, bool running_too);

/* Fails every job that has not ended, and stops the recorder as scheduler_free() does. The main
 * thread must be stuck for good. */
void scheduler_fail_all(Scheduler *scheduler, const pencil_error *why);

int scheduler_queue_depth(Scheduler *scheduler);

#endif
