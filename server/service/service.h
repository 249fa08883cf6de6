/* The life of the process. Every rank starts here; rank 0 then serves HTTP, and runs on its main
   thread what the HTTP threads queue. */
#ifndef PENCILD_SERVICE_H
#define PENCILD_SERVICE_H

#include "http/access.h"
#include "http/daemon.h"
#include "scheduler/scheduler.h"
#include "transfers/arena.h"

struct Service {
    Options options;
    Listener listener;
    Access access;
    Database *history;
    Dispatcher dispatcher;
    Scheduler scheduler;
    Arena arena;
    Daemon daemon;
    atomic_bool is_advertised, in_a_hurry;
    _Atomic int64_t requests_begun, requests_open;
};

/* All of main(). */
int service_main(int argc, char **argv);

/* Any thread: takes no more work, cancels the queued jobs, and lets the main thread end once the
   running one has. In a hurry that one is cancelled too. */
void service_stop(Service *service, bool in_a_hurry);

/* Any thread: removes the connection file and the Unix socket. */
void service_retract(Service *service);

#endif
