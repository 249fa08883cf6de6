/* The parts of rank 0 that the routes' handlers work with. */
#ifndef PENCILD_SERVICE_H
#define PENCILD_SERVICE_H

#include "http/exchange.h"
#include "scheduler/scheduler.h"
#include "transfers/arena.h"
#include "transfers/resumption.h"

struct Service {
    Options options;
    Listener listener;
    Access access;
    Database *history;
    Dispatcher dispatcher;
    Scheduler scheduler;
    Arena arena;
    Resumptions resumptions;
    Site site;
    atomic_bool is_advertised, in_a_hurry;
};

/* Any thread: takes no more work, cancels the queued jobs, and lets the main thread end once the
   running one has. In a hurry that one is cancelled too. */
void service_stop(Service *service, bool in_a_hurry);

/* Any thread: removes the connection file and the Unix socket. */
void service_retract(Service *service);

#endif
