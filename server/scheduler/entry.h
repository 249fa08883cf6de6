/* A job in the scheduler's ring. Private to scheduler.c and lookup.c. */
#ifndef PENCILD_ENTRY_H
#define PENCILD_ENTRY_H

#include "scheduler/scheduler.h"

/* It stays in the ring until conclude() has counted it. Whoever takes its task out of the queue, to
   run it or to withdraw it, concludes it. */
typedef struct Entry {
    TAILQ_ENTRY(Entry) link;
    Scheduler *scheduler;
    const Operation *operation;
    void *arguments;
    Job *job;
    Task task;
    bool is_queued;
    int64_t bytes; /* of its texts; 0 until it is concluded */
} Entry;

/* Both look for an id or an idempotency key, the other being NULL, and give NULL if it is not in
 * the ring. The first needs the lock held; the second gives a new reference. */
Entry *find_entry(Scheduler *scheduler, const char *id, const char *idempotency_key);
Job *find_remembered(Scheduler *scheduler, const char *id, const char *idempotency_key);

#endif
