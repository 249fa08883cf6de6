/* Keeps a context's operations in order whichever streams they are given, since they share
   workspaces and pooled buffers. All local. */
#ifndef PENCIL_QUEUE_H
#define PENCIL_QUEUE_H

#include "device.h"
#include "pencil.h"

typedef struct {
    Device *device;
    Stream stream; /* for blocking calls */
    Event tail;    /* after the latest operation on a caller's stream */
    bool pending;
} Queue;

pencil_status queue_open(Queue *queue, Device *device);
void queue_close(Queue *queue);

static inline bool queue_blocks(const Queue *queue, pencil_stream requested) {
    return requested == PENCIL_BLOCKING || !queue->device->is_cuda;
}

/* Waits until all earlier operations are complete. */
pencil_status queue_settle(Queue *queue);

/* Gives the stream on which to work, behind all earlier operations. It is a little quicker if the
   host is not going to wait for that stream. */
pencil_status queue_enter(Queue *queue, pencil_stream requested, bool host_may_wait,
                          Stream *stream);

/* True only if nothing is unfinished that work on the caller's stream would wait for. */
pencil_status queue_is_idle(Queue *queue, Stream stream, bool *idle);

/* Waits for that work if the call blocks. */
pencil_status queue_leave(Queue *queue, pencil_stream requested);

#endif
