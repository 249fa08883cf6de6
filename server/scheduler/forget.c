/* How jobs leave the ring: by growing old, or by being deleted. One that the history does not have
   yet stays, or its row there would be taken for the truth. */
#include "scheduler/entry.h"

#include <stdlib.h>

void free_entry(Entry *entry) {
    job_release(entry->job);
    free(entry);
}

/* With the lock held. */
static void forget(Scheduler *scheduler, Entry *entry) {
    scheduler->ended--;
    scheduler->ended_bytes -= entry->bytes;
    TAILQ_REMOVE(&scheduler->entries, entry, link);
    free_entry(entry);
}

/* With the lock held. Old jobs that wait for the history have a limit of their own, so that they do
   not push the latest out. */
static void forget_oldest(Scheduler *scheduler) {
    int64_t waiting = 0, waiting_bytes = 0;
    for (Entry *entry = TAILQ_FIRST(&scheduler->entries), *next; entry; entry = next) {
        int64_t count = scheduler->ended - waiting, bytes = scheduler->ended_bytes - waiting_bytes;
        if (count <= MAX_REMEMBERED_JOBS && (bytes <= MAX_REMEMBERED_BYTES || count == 1))
            return;
        next = TAILQ_NEXT(entry, link);
        if (entry->bytes == 0)
            continue;
        if (job_is_up_to_date(entry->job) || (waiting_bytes + entry->bytes > MAX_UNRECORDED_BYTES &&
                                              recorder_give_up(&scheduler->recorder, entry->job))) {
            forget(scheduler, entry);
        } else {
            waiting++;
            waiting_bytes += entry->bytes;
        }
    }
}

void retire_entry(Entry *entry) {
    Scheduler *scheduler = entry->scheduler;
    int64_t bytes = (int64_t)sizeof *entry + job_bytes(entry->job);
    HOLD(&scheduler->lock);
    entry->bytes = bytes;
    scheduler->ended++;
    scheduler->ended_bytes += bytes;
    forget_oldest(scheduler);
}

pencil_status scheduler_delete(Scheduler *scheduler, const JobFilter *filter, int64_t *deleted) {
    /* Even after a failure, since the ring can do without any job that has been recorded. */
    pencil_status status = history_delete(scheduler->history, filter, deleted);
    HOLD(&scheduler->lock);
    for (Entry *entry = TAILQ_FIRST(&scheduler->entries), *next; entry; entry = next) {
        next = TAILQ_NEXT(entry, link);
        Job *job = entry->job;
        if (entry->bytes > 0 && job_matches(job, filter) && job_is_up_to_date(job) &&
            (status == PENCIL_OK || job->is_durable)) {
            *deleted += !job->is_durable;
            forget(scheduler, entry);
        }
    }
    return status;
}
