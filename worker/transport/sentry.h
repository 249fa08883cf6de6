/* A thread that looks after queued work while the library's caller is elsewhere, perhaps waiting
   for that very work in cudaStreamSynchronize. */
#ifndef PENCIL_SENTRY_H
#define PENCIL_SENTRY_H

#include "pencil_types.h"

#include <pthread.h>

/* It starts as zeros. */
typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t dismissal;
    pthread_t thread;
    void (*look)(void *state); /* NULL unless the thread runs */
    void *state;
} Sentry;

/* Has `look` called a few times a second from now on, unless that is so already. */
pencil_status sentry_post(Sentry *sentry, void (*look)(void *state), void *state);
void sentry_dismiss(Sentry *sentry);

/* Between these two it does not look. */
void sentry_hold(Sentry *sentry);
void sentry_release(Sentry *sentry);

#endif
