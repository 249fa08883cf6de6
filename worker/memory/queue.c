#include "queue.h"

#include "base/failure.h"

#include <stddef.h>

pencil_status queue_open(Queue *queue, Device *device) {
    queue->device = device;
    TRY(device->ops->create_stream(device, &queue->stream));
    return device->ops->create_event(device, &queue->tail, NULL);
}

void queue_close(Queue *queue) {
    if (queue->tail)
        queue->device->ops->destroy_event(queue->device, queue->tail);
    if (queue->stream)
        queue->device->ops->destroy_stream(queue->device, queue->stream);
}

pencil_status queue_settle(Queue *queue) {
    if (!queue->pending)
        return PENCIL_OK;
    queue->pending = false;
    TRY(queue->device->ops->await_event(queue->device, queue->stream, queue->tail));
    return queue->device->ops->synchronize(queue->device, queue->stream);
}

pencil_status queue_enter(Queue *queue, pencil_stream requested, bool host_may_wait,
                          Stream *stream) {
    if (queue_blocks(queue, requested)) {
        *stream = queue->stream;
        return queue_settle(queue);
    }
    *stream = requested;
    if (host_may_wait)
        TRY(queue->device->ops->adopt_stream(queue->device, requested));
    return queue->pending ? queue->device->ops->await_event(queue->device, requested, queue->tail)
                          : PENCIL_OK;
}

/* Asking about CUDA's legacy default stream need not cover the ordinary streams that it waits for.
 */
pencil_status queue_is_idle(Queue *queue, Stream stream, bool *idle) {
    enum { LEGACY_STREAM = 1 }; /* cudaStreamLegacy, which 0 also means */
    *idle = (uintptr_t)stream > LEGACY_STREAM;
    return *idle ? queue->device->ops->is_idle(queue->device, stream, idle) : PENCIL_OK;
}

pencil_status queue_leave(Queue *queue, pencil_stream requested) {
    if (queue_blocks(queue, requested))
        return queue->device->ops->synchronize(queue->device, queue->stream);
    queue->pending = true;
    return queue->device->ops->record_event(queue->device, requested, queue->tail);
}
