#include "process/supervisor.h"

#include "base/log.h"

#include <errno.h>
#include <math.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define TICK_SECONDS 0.2

/* mpirun kills a rank one second after its SIGTERM. */
#define TERMINATION_SECONDS 0.5
#define LAST_REPLIES_SECONDS 1.0
#define HURRIED_REPLIES_SECONDS 0.2
#define LAST_LINES_SECONDS 0.2

static sem_t wake_up;
static atomic_bool drain_signalled, end_signalled;

static void note_signal(int number) {
    int kept = errno;
    if (number == SIGUSR1)
        drain_signalled = true;
    else
        end_signalled = true;
    sem_post(&wake_up);
    errno = kept;
}

void supervisor_catch_signals(void) {
    sem_init(&wake_up, 0, 0);
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    const int numbers[] = {SIGUSR1, SIGTERM, SIGINT};
    sigset_t caught;
    sigemptyset(&caught);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        sigaction(numbers[i], &action, NULL);
        sigaddset(&caught, numbers[i]);
    }
    /* Some supervisors start programs with signals blocked. */
    pthread_sigmask(SIG_UNBLOCK, &caught, NULL);
}

/* For when dispatcher_abandon() has succeeded. */
static _Noreturn void end_without_the_ranks(Service *service, pencil_error why) {
    log_line("%s", why.message);
    service_retract(service);
    inbox_close(&service->dispatcher.inbox, &why);
    scheduler_fail_all(&service->scheduler, &why);
    double deadline =
        clock_seconds() + (service->in_a_hurry ? HURRIED_REPLIES_SECONDS : LAST_REPLIES_SECONDS);
    while (service->site.requests_open > 0 && clock_seconds() < deadline)
        usleep(5000);
    log_flush(LAST_LINES_SECONDS);
    _exit(EXIT_FAILURE);
}

static void give_up_on(Service *service, int64_t command) {
    int rank = worker_stuck_rank(service->dispatcher.worker);
    if (!dispatcher_abandon(&service->dispatcher, command))
        return;
    Phrase culprit = {""};
    if (rank >= 0)
        phrase_append(&culprit, "rank %d on %s", rank,
                      service->dispatcher.cluster->workers[rank].host);
    else
        phrase_append(&culprit, "a rank");
    /* A rank that waits for the network in a blocking call of MPI looks stuck too. */
    if (service->dispatcher.cluster->nodes > 1)
        phrase_append(&culprit, ", or the network between the nodes,");
    record_failure((pencil_status)OP_TIMEOUT, "",
                   "%s made no progress for %g seconds, so the service is ending and its fields "
                   "are lost; if the work was only slow, raise --op-timeout",
                   culprit.text, service->options.op_timeout);
    pencil_error why = *pencil_last_error();
    why.rank = rank;
    end_without_the_ranks(service, why);
}

/* The command under way, and for how long it has stood still. */
typedef struct {
    int64_t command, progress;
    double looked_at, still_seconds;
} Watch;

static void watch_ranks(Service *service, Watch *watch) {
    Watch now = {service->dispatcher.running_command,
                 worker_counters(service->dispatcher.worker).progress, clock_seconds(), 0};
    /* A long gap means that this process was suspended too, which is no rank's fault. */
    if (now.command != 0 && now.command == watch->command && now.progress == watch->progress)
        now.still_seconds =
            watch->still_seconds + fmin(now.looked_at - watch->looked_at, 5 * TICK_SECONDS);
    *watch = now;
    if (now.still_seconds >= service->options.op_timeout)
        give_up_on(service, now.command);
}

static pencil_status call_roll(void *argument) {
    Supervisor *supervisor = argument;
    pencil_status status =
        dispatch(&supervisor->service->dispatcher, &(Command){.kind = COMMAND_BARRIER}, NULL);
    supervisor->is_calling_roll = false;
    return status;
}

/* Ranks on other nodes take a long silence for a lost network, so an idle service breaks it. */
static void keep_in_touch(Supervisor *supervisor, double *last_call) {
    Service *service = supervisor->service;
    if (service->dispatcher.cluster->nodes == 1 || service->dispatcher.running_command != 0 ||
        supervisor->is_calling_roll ||
        clock_seconds() - *last_call < service->options.op_timeout / 2)
        return;
    *last_call = clock_seconds();
    supervisor->is_calling_roll = true;
    supervisor->roll_call =
        (Task){.run = call_roll, .argument = supervisor, .lane = BETWEEN_TURNS, .detached = true};
    (void)inbox_post(&service->dispatcher.inbox, &supervisor->roll_call); /* unless it is closed */
}

static void end_if_still_busy(Service *service) {
    if (!dispatcher_abandon(&service->dispatcher, service->dispatcher.running_command))
        return;
    record_failure((pencil_status)INTERRUPTED, "",
                   "the service was terminated before the job could end; SIGUSR1 would have let it "
                   "finish");
    end_without_the_ranks(service, *pencil_last_error());
}

static void sleep_a_tick(double seconds) {
    int64_t then = calendar_microseconds() + (int64_t)(1e6 * seconds);
    sem_timedwait(&wake_up, &(struct timespec){then / 1000000, then % 1000000 * 1000});
}

static void *supervise(void *argument) {
    Supervisor *supervisor = argument;
    Service *service = supervisor->service;
    Watch watch = {0};
    double must_end_at = INFINITY, last_roll_call = clock_seconds();
    while (supervisor->is_running) {
        sleep_a_tick(service->in_a_hurry ? TICK_SECONDS / 10 : TICK_SECONDS);
        if (atomic_exchange(&drain_signalled, false)) {
            log_line("SIGUSR1: stopping once the running job has ended");
            service_stop(service, false);
        }
        if (end_signalled && !service->in_a_hurry) {
            must_end_at = clock_seconds() + TERMINATION_SECONDS;
            log_line("terminated: cancelling all jobs");
            service_stop(service, true);
        }
        if (clock_seconds() >= must_end_at)
            end_if_still_busy(service);
        watch_ranks(service, &watch);
        keep_in_touch(supervisor, &last_roll_call);
    }
    return NULL;
}

pencil_status supervisor_start(Supervisor *supervisor, Service *service) {
    *supervisor = (Supervisor){.service = service, .is_running = true};
    errno = pthread_create(&supervisor->thread, NULL, supervise, supervisor);
    if (errno == 0)
        return PENCIL_OK;
    supervisor->is_running = false;
    return FAIL(PENCIL_SYSTEM_ERROR, "cannot start a thread: %m");
}

void supervisor_stop(Supervisor *supervisor) {
    if (!atomic_exchange(&supervisor->is_running, false))
        return;
    sem_post(&wake_up);
    pthread_join(supervisor->thread, NULL);
}
