#include "watchdog.h"

#include "base/failure.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* It counts its looks and not the time, so a job that was suspended is not blamed for the gap. */
static void *watch(void *argument) {
    Watchdog *watchdog = argument;
    int64_t seen = 0;
    for (int64_t still = 0; (double)still < watchdog->seconds;) {
        struct timespec next;
        clock_gettime(CLOCK_REALTIME, &next);
        next.tv_sec++;
        if (sem_timedwait(&watchdog->called_off, &next) == 0)
            return NULL;
        int64_t progress = watchdog->progress ? *watchdog->progress : 0;
        still = progress == seen ? still + 1 : 0;
        seen = progress;
    }
    /* The log may lead through the network that has failed, so SIGALRM ends a write that sticks. */
    (void)signal(SIGALRM, SIG_DFL);
    alarm(2);
    dprintf(STDERR_FILENO, "pencild: rank %d gives up after %g seconds: %s\n", watchdog->rank,
            watchdog->seconds, watchdog->complaint);
    _exit(EXIT_FAILURE);
}

pencil_status watchdog_start(Watchdog *watchdog) {
    sem_init(&watchdog->called_off, 0, 0);
    errno = pthread_create(&watchdog->thread, NULL, watch, watchdog);
    watchdog->is_running = errno == 0;
    return watchdog->is_running ? PENCIL_OK
                                : FAIL(PENCIL_SYSTEM_ERROR, "cannot start a thread: %m");
}

void watchdog_stop(Watchdog *watchdog) {
    if (!watchdog->is_running)
        return;
    watchdog->is_running = false;
    sem_post(&watchdog->called_off);
    pthread_join(watchdog->thread, NULL);
    sem_destroy(&watchdog->called_off);
}
