/* The SQL of the jobs and autotuning results that outlive the service. Reading never writes: a job
   that its service left unfinished stays so in the file, and is read as failed. */
#ifndef PENCILD_HISTORY_H
#define PENCILD_HISTORY_H

#include "jobs/database.h"
#include "jobs/job.h"

/* For the recorder. */

typedef struct {
    Job *job;
    const char *question, *answer; /* for the cache of autotunes; or NULL */
    JobMark mark;                  /* what was written */
} HistoryWrite;

/* Records the jobs as they are now: all, or none. */
pencil_status history_save(Database *database, HistoryWrite writes[], int count);

/* For the caller to free; NULL where the question is new. */
pencil_status history_find_tuning(Database *database, const char *question, char **answer);

/* For requests. These may wait some seconds for a lock. */

/* Give a new reference, or NULL where there is no such job. */
pencil_status history_find(Database *database, const char *id, Job **job);
pencil_status history_find_keyed(Database *database, const char *idempotency_key, Job **job);

/* Each member may be NULL for any. */
typedef struct {
    const char *op, *state, *id;
    const char *before; /* only ids that sort before this text */
} JobFilter;

typedef struct {
    JobId *ids;
    int count;
} JobIds;

/* Appends the newest `most` that match. A filter by state leaves out this service's unfinished
   jobs, whose rows may be behind. */
pencil_status history_list(Database *database, const JobFilter *filter, int most, JobIds *list);

/* A job as a listing shows it, for the caller to free; NULL where there is none. */
pencil_status history_listing(Database *database, const char *id, char **text);

/* Deletes the ended jobs that match, and counts them, also if it fails on the way. */
pencil_status history_delete(Database *database, const JobFilter *filter, int64_t *deleted);

#endif
