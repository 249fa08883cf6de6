#ifndef PENCIL_STAND_IN_GPUS_H
#define PENCIL_STAND_IN_GPUS_H

#include <stdatomic.h>
#include <stdbool.h>

enum { STAND_IN_GPU_BYTES = 64 << 20 };

/* What a stand-in GPU's streams point to. It is not idle while it is held, or the stream that it
   was last told to wait for. */
typedef struct StandInStream {
    atomic_bool is_held;
    _Atomic(struct StandInStream *) awaited;
} StandInStream;

/* The GPU that is current in this thread; NULL for none, as in a new thread. */
extern _Thread_local void *current_stand_in;

bool is_stand_in_gpu_memory(const void *data);

#endif
