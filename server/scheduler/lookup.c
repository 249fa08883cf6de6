/* Finds and lists jobs: first in the scheduler's ring, then in the history. */
#include "scheduler/entry.h"

#include <stdlib.h>
#include <string.h>

Entry *find_entry(Scheduler *scheduler, const char *id, const char *idempotency_key) {
    Entry *entry;
    TAILQ_FOREACH_REVERSE(entry, &scheduler->entries, Entries, link) {
        const char *key = entry->job->idempotency_key;
        if ((id && strcmp(entry->job->id.text, id) == 0) ||
            (idempotency_key && key && strcmp(key, idempotency_key) == 0))
            break;
    }
    return entry;
}

Job *find_remembered(Scheduler *scheduler, const char *id, const char *idempotency_key) {
    HOLD(&scheduler->lock);
    Entry *entry = find_entry(scheduler, id, idempotency_key);
    return entry ? job_retain(entry->job) : NULL;
}

pencil_status scheduler_find(Scheduler *scheduler, const char *id, Job **job) {
    *job = find_remembered(scheduler, id, NULL);
    if (!*job)
        TRY(history_find(scheduler->history, id, job));
    if (!*job)
        return REFUSE(JOB_NOT_FOUND, "",
                      "there is no job \"%.64s\"; benchmark and autotune jobs are kept, and of the "
                      "others the latest %d, or fewer if they are large",
                      id, MAX_REMEMBERED_JOBS);
    return PENCIL_OK;
}

bool job_matches(Job *job, const JobFilter *filter) {
    return (!filter->id || strcmp(job->id.text, filter->id) == 0) &&
           (!filter->op || strcmp(job->op, filter->op) == 0) &&
           (!filter->before || strcmp(job->id.text, filter->before) < 0) &&
           (!filter->state || strcmp(JOB_STATE_NAMES[job_state(job)], filter->state) == 0);
}

static int newest_first(const void *a, const void *b) {
    return strcmp(b, a);
}

pencil_status scheduler_list(Scheduler *scheduler, const JobFilter *filter, int most,
                             JobIds *list) {
    *list = (JobIds){.ids = calloc(2 * (size_t)most, sizeof(JobId))};
    if (!list->ids)
        return FAIL_ALLOCATION("the listing");
    Entry *entry;
    pthread_mutex_lock(&scheduler->lock);
    TAILQ_FOREACH_REVERSE(entry, &scheduler->entries, Entries, link) {
        if (list->count < most && job_matches(entry->job, filter))
            list->ids[list->count++] = entry->job->id;
    }
    pthread_mutex_unlock(&scheduler->lock);
    TRY(history_list(scheduler->history, filter, most, list));
    qsort(list->ids, (size_t)list->count, sizeof(JobId), newest_first);
    int distinct = 0;
    for (int i = 0; i < list->count && distinct < most; i++)
        if (distinct == 0 || strcmp(list->ids[i].text, list->ids[distinct - 1].text) != 0)
            list->ids[distinct++] = list->ids[i];
    list->count = distinct;
    return PENCIL_OK;
}

pencil_status scheduler_listing(Scheduler *scheduler, const char *id, char **text) {
    SCOPED(job_drop) Job *job = find_remembered(scheduler, id, NULL);
    if (!job)
        return history_listing(scheduler->history, id, text);
    *text = job_listing(job);
    return PENCIL_OK;
}
