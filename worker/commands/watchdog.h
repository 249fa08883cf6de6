/* Ends the process when it has stood still for too long. A rank that waits in MPI for ranks that it
   cannot reach is told nothing, and would hold its node until the job's time runs out. */
#ifndef PENCIL_WATCHDOG_H
#define PENCIL_WATCHDOG_H

#include "pencil_types.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

/* The owner sets the first four members. */
typedef struct {
    const _Atomic int64_t *progress; /* NULL: the time counts from the start */
    double seconds;
    int rank;
    const char *complaint;

    pthread_t thread;
    sem_t called_off;
    bool is_running;
} Watchdog;

pencil_status watchdog_start(Watchdog *watchdog);

/* Does nothing unless it is running. */
void watchdog_stop(Watchdog *watchdog);

#endif
