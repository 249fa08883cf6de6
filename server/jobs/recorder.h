/* The thread that brings the history up to date with the durable jobs, so that no job waits for a
   lock or a disk. It holds on to each job until the history has it as it is, and after a failure
   tries again for as long as the service lives. For any thread. */
#ifndef PENCILD_RECORDER_H
#define PENCILD_RECORDER_H

#include "jobs/history.h"

typedef struct {
    Database *database;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    TAILQ_HEAD(, Job) pending;
    double behind_since; /* the last time that it was up to date, or wrote something */
    double next_write;
    bool is_running, is_stopping, is_flushing, is_failing, is_urgent;

    /* A look into the cache of autotunes. The thread takes the question, and leaves the answer. */
    char *question, *answer;
    int64_t asked, answered; /* serial numbers */
} Recorder;

/* The recorder's memory must last as long as the process, since its thread may stick in a write. */
void recorder_init(Recorder *recorder, Database *database);
pencil_status recorder_start(Recorder *recorder);

/* Gives the jobs that are left some seconds to be written, and logs how many were not. */
void recorder_stop(Recorder *recorder);

/* Call after a job has changed its state, or has had an event that is more than progress. Jobs that
   are not durable are ignored. */
void recorder_note(Recorder *recorder, Job *job);

/* Stops trying to write an ended job. False if the history has it, or may get it, as unfinished:
   it would then seem to run for ever. */
bool recorder_give_up(Recorder *recorder, Job *job);

/* Caches an autotune's answer along with its running job. Takes both texts. */
void recorder_keep_tuning(Recorder *recorder, Job *job, char *question, char *answer);

/* Main thread. For the caller to free. NULL where the question is new, or the history does not
   answer within RECORD_PATIENCE_SECONDS. */
char *recorder_find_tuning(Recorder *recorder, const char *question);

#endif
