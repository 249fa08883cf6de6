/* How jobs leave the ring: by growing old, or by being deleted. One that the history does not have
   yet stays, or its row there would be taken for the truth.

   A bulky job is one with large attachments, which may be of any size. Such jobs have limits of
   their own, so that they push out only each other. Those that a client has had go soon, since the
   next result is written ten times as fast to their memory as to fresh pages. A job that may
   have written is never bulky, since a repeated request must find it. */
#include "scheduler/entry.h"

#include <stdlib.h>

enum {
    BULKY_BYTES = 256 << 10,
    FEWEST_BULKY_JOBS = 2, /* the client of the one before the latest may be just asking */
    MAX_UNSENT_BYTES = 256 << 20,
    MAX_SENT_BYTES = 4 << 20
};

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

/* With the lock held. */
static void forget_bulky(Scheduler *scheduler) {
    int64_t count = 0, sent = 0, unsent = 0;
    for (Entry *entry = TAILQ_LAST(&scheduler->entries, Entries), *older; entry; entry = older) {
        older = TAILQ_PREV(entry, Entries, link);
        if (entry->bulky_bytes == 0)
            continue;
        bool is_beyond = entry->job->were_attachments_sent
                             ? (sent += entry->bulky_bytes) > MAX_SENT_BYTES
                             : (unsent += entry->bulky_bytes) > MAX_UNSENT_BYTES;
        if (++count > FEWEST_BULKY_JOBS && is_beyond)
            forget(scheduler, entry);
    }
}

static bool may_have_written(const Entry *entry) {
    return entry->operation == &PIPELINE ||
           text_member(text_member(entry->job->text.document, "result"), "out");
}

void retire_entry(Entry *entry) {
    Scheduler *scheduler = entry->scheduler;
    int64_t bytes = (int64_t)sizeof *entry + job_bytes(entry->job);
    const Attachments *attachments = job_attachments(entry->job);
    int64_t attached =
        attachments ? attachments->bytes + attachments->count * (int64_t)sizeof(Attachment) : 0;
    bool is_bulky = attached >= BULKY_BYTES && !may_have_written(entry);
    HOLD(&scheduler->lock);
    entry->bulky_bytes = is_bulky ? attached : 0;
    entry->bytes = bytes + attached - entry->bulky_bytes;
    scheduler->ended++;
    scheduler->ended_bytes += entry->bytes;
    if (is_bulky)
        forget_bulky(scheduler);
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
