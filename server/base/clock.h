/* Time, and waiting for another thread. */
#ifndef PENCILD_CLOCK_H
#define PENCILD_CLOCK_H

#include "base/scope.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    char text[32];
} Timestamp;

/* Seconds on a clock that never jumps. */
double clock_seconds(void);

/* Microseconds since 1970, and those as RFC 3339 text. */
int64_t calendar_microseconds(void);
Timestamp timestamp(int64_t microseconds);

/* A condition variable for wait_until(). */
void condition_init(pthread_cond_t *condition);

/* False once clock_seconds() has passed `deadline`. */
bool wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, double deadline);

/* Yields for a moment in case `flag` is about to be set. Small requests end sooner than a sleeping
   thread wakes, so this goes before each wait on a condition. */
void spin_until(const atomic_bool *flag);

#endif
