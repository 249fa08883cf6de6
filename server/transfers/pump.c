#include "transfers/pump.h"

#include <string.h>

/* Enough to outweigh a command's fixed cost, which is a millisecond where ranks share a GPU. */
#define GPU_PIECE_BYTES ((int64_t)8 << 20)

/* Small enough to stay in the caches between the network and the ranks. */
#define CPU_PIECE_BYTES ((int64_t)2 << 20)

/* Where the array's slowest axis is the field's fastest, a piece touches only a little of each row
   of the field, so it has to be large to fill whole cache lines. */
static int64_t preferred_piece_bytes(const Dispatcher *dispatcher, const Field *field,
                                     const Array *array) {
    int fastest = field->grid.settings.mem_order[field->settings.axis][0];
    if (array->order[2] == fastest)
        return MAX_PIECE_BYTES;
    return dispatcher->cluster->device == PENCIL_DEVICE_CUDA ? GPU_PIECE_BYTES : CPU_PIECE_BYTES;
}

static pencil_status run_piece(void *argument) {
    PumpBuffer *buffer = argument;
    return dispatch(buffer->dispatcher, &buffer->command, NULL);
}

static char *buffer_bytes(const Pump *pump, const PumpBuffer *buffer) {
    return worker_arena(pump->dispatcher->worker) + buffer->piece.offset;
}

/* Gives the buffer the next piece. False if there is none. */
static bool plan_piece(Pump *pump, PumpBuffer *buffer) {
    buffer->bytes = buffer->used = 0;
    if (pump->planned == pump->end)
        return false;
    int64_t room = pump->lease.bytes / 2;
    buffer->piece.piece =
        array_piece(&pump->array, pump->planned, min64(room, pump->end - pump->planned));
    buffer->bytes = piece_bytes(&buffer->piece.piece);
    buffer->piece.offset = pump->lease.offset + (buffer - pump->buffers) * room;
    pump->planned += buffer->bytes;
    return true;
}

static pencil_status post(Pump *pump, PumpBuffer *buffer) {
    TRY(inbox_post(&pump->dispatcher->inbox, &buffer->task));
    buffer->posted = true;
    return PENCIL_OK;
}

static pencil_status await(Pump *pump, PumpBuffer *buffer) {
    if (!buffer->posted)
        return PENCIL_OK;
    buffer->posted = false;
    return inbox_wait(&pump->dispatcher->inbox, &buffer->task, NO_SOCKET);
}

static pencil_status read_ahead(Pump *pump, PumpBuffer *buffer) {
    return plan_piece(pump, buffer) ? post(pump, buffer) : PENCIL_OK;
}

pencil_status pump_open(Pump *pump, Dispatcher *dispatcher, Arena *arena, CommandKind kind,
                        const Field *field, const Array *array, int64_t first, int64_t end) {
    *pump = (Pump){.dispatcher = dispatcher,
                   .arena = arena,
                   .array = *array,
                   .end = end,
                   .planned = first,
                   .moved = first};
    TRY(arena_lease(arena, 2 * min64(end - first, preferred_piece_bytes(dispatcher, field, array)),
                    &pump->lease));
    for (PumpBuffer *buffer = pump->buffers; buffer < pump->buffers + 2; buffer++) {
        buffer->task = (Task){.run = run_piece, .argument = buffer, .lane = BETWEEN_TURNS};
        buffer->dispatcher = dispatcher;
        buffer->command =
            (Command){.kind = kind, .inputs = {field->id}, .payload = PAYLOAD(buffer->piece)};
        if (kind == COMMAND_READ_PIECE)
            TRY(read_ahead(pump, buffer));
    }
    /* So that a failure of the first piece can still be the reply's status. */
    return await(pump, &pump->buffers[0]);
}

/* Counts bytes as handled. True if that completes the buffer, whose turn is then over. */
static bool advance(Pump *pump, PumpBuffer *buffer, int64_t bytes) {
    pump->moved += bytes;
    buffer->used += bytes;
    if (buffer->used < buffer->bytes)
        return false;
    pump->current = !pump->current;
    return true;
}

pencil_status pump_write(Pump *pump, const char *bytes, int64_t length) {
    for (int64_t done = 0, part; done < length; done += part) {
        PumpBuffer *buffer = &pump->buffers[pump->current];
        TRY(await(pump, buffer));
        if (buffer->used == buffer->bytes)
            plan_piece(pump, buffer);
        part = min64(length - done, buffer->bytes - buffer->used);
        memcpy(buffer_bytes(pump, buffer) + buffer->used, bytes + done, (size_t)part);
        if (advance(pump, buffer, part)) {
            array_swap_bytes(&pump->array, buffer_bytes(pump, buffer), buffer->bytes);
            TRY(post(pump, buffer));
        }
    }
    return PENCIL_OK;
}

pencil_status pump_read(Pump *pump, char *bytes, int64_t length) {
    for (int64_t done = 0, part; done < length; done += part) {
        PumpBuffer *buffer = &pump->buffers[pump->current];
        TRY(await(pump, buffer));
        part = min64(length - done, buffer->bytes - buffer->used);
        memcpy(bytes + done, buffer_bytes(pump, buffer) + buffer->used, (size_t)part);
        if (advance(pump, buffer, part))
            TRY(read_ahead(pump, buffer));
    }
    return PENCIL_OK;
}

pencil_status pump_settle(Pump *pump) {
    TRY(await(pump, &pump->buffers[pump->current]));
    return await(pump, &pump->buffers[!pump->current]);
}

void pump_close(Pump *pump) {
    pencil_error first = *pencil_last_error();
    await(pump, &pump->buffers[0]);
    await(pump, &pump->buffers[1]);
    restore_failure(&first);
    if (pump->arena)
        arena_return(pump->arena, pump->lease);
    pump->arena = NULL;
}
