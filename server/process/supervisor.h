/* A thread that acts when the main thread cannot: on signals, and when the ranks have made no
   progress for --op-timeout. No vote can reach a stuck rank, so it then answers the waiting
   clients, records the jobs as failed, and ends the process, which makes the launcher end the
   others. */
#ifndef PENCILD_SUPERVISOR_H
#define PENCILD_SUPERVISOR_H

#include "service/service.h"

typedef struct {
    Service *service;
    pthread_t thread;
    atomic_bool is_running;
    Task roll_call;
    atomic_bool is_calling_roll;
} Supervisor;

/* From now on SIGUSR1, SIGTERM and SIGINT are noted, for the thread to act on once it runs. */
void supervisor_catch_signals(void);

pencil_status supervisor_start(Supervisor *supervisor, Service *service);

/* Accepts one that is all zero. */
void supervisor_stop(Supervisor *supervisor);

#endif
