#include "sentry.h"

#include "base/failure.h"
#include "team/clock.h"

enum { LOOK_EVERY_NS = 100 * NS_PER_MS };

static void *keep_watch(void *argument) {
    Sentry *sentry = argument;
    pthread_mutex_lock(&sentry->mutex);
    while (sentry->look) {
        sentry->look(sentry->state);
        int64_t next_ns = now_ns() + LOOK_EVERY_NS;
        pthread_cond_clockwait(&sentry->dismissal, &sentry->mutex, CLOCK_MONOTONIC,
                               &(struct timespec){next_ns / NS_PER_S, next_ns % NS_PER_S});
    }
    pthread_mutex_unlock(&sentry->mutex);
    return NULL;
}

pencil_status sentry_post(Sentry *sentry, void (*look)(void *state), void *state) {
    if (sentry->look)
        return PENCIL_OK;
    *sentry =
        (Sentry){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .look = look, .state = state};
    if (pthread_create(&sentry->thread, NULL, keep_watch, sentry) == 0)
        return PENCIL_OK;
    sentry->look = NULL;
    return FAIL_NO_MEMORY("a thread", -1, -1);
}

void sentry_dismiss(Sentry *sentry) {
    if (!sentry->look)
        return;
    pthread_mutex_lock(&sentry->mutex);
    sentry->look = NULL;
    pthread_cond_signal(&sentry->dismissal);
    pthread_mutex_unlock(&sentry->mutex);
    pthread_join(sentry->thread, NULL);
}

void sentry_hold(Sentry *sentry) {
    if (sentry->look)
        pthread_mutex_lock(&sentry->mutex);
}

void sentry_release(Sentry *sentry) {
    if (sentry->look)
        pthread_mutex_unlock(&sentry->mutex);
}
