#include "jobs/recorder.h"

#include "base/log.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WRITTEN_AT_ONCE = 64 };

/* Between writes of cases, so that a quick sweep is not disturbed by a write for each. */
#define PAUSE_SECONDS 0.1
#define LONGEST_RETRY_SECONDS 2.0
#define FLUSH_SECONDS 5.0

void recorder_init(Recorder *recorder, Database *database) {
    *recorder = (Recorder){.database = database, .lock = PTHREAD_MUTEX_INITIALIZER};
    condition_init(&recorder->changed);
    TAILQ_INIT(&recorder->pending);
}

/* The static functions are called with the lock held. The thread lets go of it around the SQL. */

static void drop(Recorder *recorder, Job *job) {
    TAILQ_REMOVE(&recorder->pending, job, link);
    job->is_pending = false;
    if (job->ended) {
        free(job->question);
        free(job->answer);
        job->question = job->answer = NULL;
    }
    job_release(job);
}

/* A job that is still behind goes to the end, so that one that does not fit blocks no other. */
static void settle(Recorder *recorder, const HistoryWrite *write, bool was_written) {
    Job *job = write->job;
    job->is_being_written = false;
    if (was_written)
        job_mark_recorded(job, write->mark);
    if (job_is_up_to_date(job) && write->question == job->question) {
        drop(recorder, job);
    } else {
        TAILQ_REMOVE(&recorder->pending, job, link);
        TAILQ_INSERT_TAIL(&recorder->pending, job, link);
    }
}

static void plan_next_write(Recorder *recorder, bool has_failed) {
    double now = clock_seconds();
    if (has_failed && !recorder->is_failing)
        log_line("%s; jobs go on, and will be recorded later", pencil_last_error()->message);
    if (!has_failed && recorder->is_failing)
        log_line("the history can be written again");
    recorder->is_urgent |= recorder->is_failing;
    recorder->is_failing = has_failed;
    if (!has_failed)
        recorder->behind_since = now;
    double backoff = recorder->is_flushing ? 0 : (now - recorder->behind_since) / 4;
    recorder->next_write = now + fmax(PAUSE_SECONDS, fmin(backoff, LONGEST_RETRY_SECONDS));
}

static void write_some(Recorder *recorder) {
    HistoryWrite writes[MOST_WRITTEN_AT_ONCE];
    int count = 0, most = recorder->is_failing ? 1 : MOST_WRITTEN_AT_ONCE;
    Job *job = TAILQ_FIRST(&recorder->pending);
    for (; job && count < most; job = TAILQ_NEXT(job, link)) {
        job->is_being_written = true;
        writes[count++] = (HistoryWrite){.job = job, job->question, job->answer};
    }
    recorder->is_urgent = job != NULL;
    pthread_mutex_unlock(&recorder->lock);
    bool was_written = history_save(recorder->database, writes, count) == PENCIL_OK;
    pthread_mutex_lock(&recorder->lock);
    plan_next_write(recorder, !was_written);
    for (int i = 0; i < count; i++)
        settle(recorder, &writes[i], was_written);
}

static void answer_question(Recorder *recorder) {
    char *question = recorder->question, *answer;
    int64_t asked = recorder->asked;
    recorder->question = NULL;
    pthread_mutex_unlock(&recorder->lock);
    if (history_find_tuning(recorder->database, question, &answer) != PENCIL_OK)
        log_line("%s", pencil_last_error()->message);
    free(question);
    pthread_mutex_lock(&recorder->lock);
    free(recorder->answer);
    recorder->answer = answer;
    recorder->answered = asked;
}

static void take_turn(Recorder *recorder) {
    if (recorder->question)
        answer_question(recorder);
    else if (TAILQ_EMPTY(&recorder->pending))
        pthread_cond_wait(&recorder->changed, &recorder->lock);
    else if ((recorder->is_urgent && !recorder->is_failing) ||
             !wait_until(&recorder->changed, &recorder->lock, recorder->next_write))
        write_some(recorder);
    pthread_cond_broadcast(&recorder->changed);
}

static void *record(void *argument) {
    Recorder *recorder = argument;
    pthread_mutex_lock(&recorder->lock);
    while (!recorder->is_stopping)
        take_turn(recorder);
    free(recorder->question);
    free(recorder->answer);
    for (Job *job = TAILQ_FIRST(&recorder->pending), *next; job; job = next) {
        next = TAILQ_NEXT(job, link);
        drop(recorder, job);
    }
    pthread_mutex_unlock(&recorder->lock);
    database_close(recorder->database);
    return NULL;
}

pencil_status recorder_start(Recorder *recorder) {
    database_retain(recorder->database);
    int error = pthread_create(&recorder->thread, NULL, record, recorder);
    recorder->is_running = error == 0;
    if (recorder->is_running)
        return PENCIL_OK;
    database_close(recorder->database);
    return FAIL(PENCIL_SYSTEM_ERROR, "cannot start a thread: %s", strerror(error));
}

void recorder_stop(Recorder *recorder) {
    if (!recorder->is_running)
        return;
    double deadline = clock_seconds() + FLUSH_SECONDS;
    pthread_mutex_lock(&recorder->lock);
    recorder->is_flushing = true;
    recorder->next_write = 0;
    pthread_cond_broadcast(&recorder->changed);
    while (!TAILQ_EMPTY(&recorder->pending) &&
           wait_until(&recorder->changed, &recorder->lock, deadline))
        continue;
    int lost = 0;
    Job *job;
    TAILQ_FOREACH(job, &recorder->pending, link) {
        lost++;
    }
    recorder->is_stopping = true;
    pthread_cond_broadcast(&recorder->changed);
    pthread_mutex_unlock(&recorder->lock);
    if (lost > 0)
        log_line("the history could not record %d job%s", lost, lost == 1 ? "" : "s");

    /* A thread that sticks in the file system is left to end with the process. */
    int64_t then = calendar_microseconds() + 1000000;
    if (pthread_timedjoin_np(recorder->thread, NULL,
                             &(struct timespec){then / 1000000, then % 1000000 * 1000}) != 0)
        pthread_detach(recorder->thread);
}

void recorder_note(Recorder *recorder, Job *job) {
    if (!job->is_durable)
        return;
    HOLD(&recorder->lock);
    if (TAILQ_EMPTY(&recorder->pending))
        recorder->behind_since = clock_seconds();
    if (!job->is_pending && (job->question || !job_is_up_to_date(job))) {
        job->is_pending = true;
        job_retain(job);
        TAILQ_INSERT_TAIL(&recorder->pending, job, link);
    }
    JobMark recorded = job_recorded(job);
    recorder->is_urgent |= !recorded.exists || recorded.state != job_state(job);
    job_limit_patience(job, recorder->behind_since + RECORD_PATIENCE_SECONDS);
    pthread_cond_broadcast(&recorder->changed);
}

bool recorder_give_up(Recorder *recorder, Job *job) {
    HOLD(&recorder->lock);
    if (!job->is_pending || job->is_being_written || job_recorded(job).exists)
        return false;
    log_line("job %s is forgotten before the history could record it", job->id.text);
    drop(recorder, job);
    return true;
}

void recorder_keep_tuning(Recorder *recorder, Job *job, char *question, char *answer) {
    HOLD(&recorder->lock);
    job->question = question;
    job->answer = answer;
}

static const Job *find_pending_tuning(Recorder *recorder, const char *question) {
    const Job *job, *newest = NULL;
    TAILQ_FOREACH(job, &recorder->pending, link) {
        if (job->question && strcmp(job->question, question) == 0 &&
            (!newest || job->created > newest->created))
            newest = job;
    }
    return newest;
}

static char *ask_thread(Recorder *recorder, const char *question) {
    double deadline = clock_seconds() + RECORD_PATIENCE_SECONDS;
    bool has_not_come_back = recorder->question != NULL;
    if (has_not_come_back || !(recorder->question = strdup(question)))
        return NULL;
    recorder->asked++;
    pthread_cond_broadcast(&recorder->changed);
    while (recorder->answered != recorder->asked)
        if (!wait_until(&recorder->changed, &recorder->lock, deadline))
            return NULL;
    char *answer = recorder->answer;
    recorder->answer = NULL;
    return answer;
}

char *recorder_find_tuning(Recorder *recorder, const char *question) {
    HOLD(&recorder->lock);
    const Job *pending = find_pending_tuning(recorder, question);
    return pending ? strdup(pending->answer) : ask_thread(recorder, question);
}
