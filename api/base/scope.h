/* Clean-up that happens when a block is left, by whichever return or TRY. */
#ifndef PENCIL_SCOPE_H
#define PENCIL_SCOPE_H

#include <pthread.h>
#include <stdlib.h>

/* Goes before a variable, whose address `release` then gets. Always give that an initializer. */
#define SCOPED(release) __attribute__((cleanup(release)))

static inline void free_pointer_at(void *pointer) {
    free(*(void **)pointer);
}

static inline void unlock_mutex_at(pthread_mutex_t *const *mutex) {
    pthread_mutex_unlock(*mutex);
}

/* Goes before a pointer that is to be freed. */
#define FREED SCOPED(free_pointer_at)

/* Locks the mutex until the end of the block. */
#define HOLD(mutex)                                                                                \
    SCOPED(unlock_mutex_at) pthread_mutex_t *const held_mutex = (mutex);                           \
    pthread_mutex_lock(held_mutex)

#endif
