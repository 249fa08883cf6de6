/* A job in the scheduler's ring. Private to this folder. */
#ifndef PENCILD_ENTRY_H
#define PENCILD_ENTRY_H

#include "scheduler/scheduler.h"

/* It stays in the ring until conclude() has counted it. Whoever takes its task out of the queue, to
   run it or to withdraw it, concludes it. */
typedef struct Entry {
    TAILQ_ENTRY(Entry) link;
    Scheduler *scheduler;
    const Operation *operation;
    Job *job;
    Task task;
    int64_t queued_bytes; /* 0 once it has left the queue */
    int64_t bytes;        /* that it holds; 0 until it is concluded */
    int64_t bulky_bytes;  /* of large attachments, which `bytes` leaves out */
} Entry;

/* Both look for an id or an idempotency key, the other being NULL, and give NULL if it is not in
 * the ring. The first needs the lock held; the second gives a new reference. */
Entry *find_entry(Scheduler *scheduler, const char *id, const char *idempotency_key);
Job *find_remembered(Scheduler *scheduler, const char *id, const char *idempotency_key);

bool job_matches(Job *job, const JobFilter *filter);

void free_entry(Entry *entry);

/* Counts an entry whose job has ended, and forgets the oldest that are too many. From then on the
   entry may be freed at any time. */
void retire_entry(Entry *entry);

#endif
