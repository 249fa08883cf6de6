/* Moves an array between one HTTP thread and a field, piece by piece. Two buffers in the arena take
   turns, so that the network fills or drains one while the ranks work on the other. The main thread
   never waits for the client. */
#ifndef PENCILD_PUMP_H
#define PENCILD_PUMP_H

#include "arrays/array.h"
#include "dispatch/dispatcher.h"
#include "transfers/arena.h"

typedef struct {
    Task task;
    Dispatcher *dispatcher;
    Command command;
    ArenaPiece piece;    /* its payload */
    int64_t bytes, used; /* of the piece, and of those the ones that the HTTP thread has handled */
    bool posted;
} PumpBuffer;

typedef struct {
    Dispatcher *dispatcher;
    Arena *arena;
    Lease lease;
    Array array;
    /* Positions in the array: the end, and how far buffers and the HTTP thread have come. */
    int64_t end, planned, moved;
    PumpBuffer buffers[2];
    int current;
} Pump;

/* `kind` is COMMAND_WRITE_PIECE or COMMAND_READ_PIECE. Reading starts at once. It moves
   the bytes from `first` to `end`, which lie between cells. */
pencil_status pump_open(Pump *pump, Dispatcher *dispatcher, Arena *arena, CommandKind kind,
                        const Field *field, const Array *array, int64_t first, int64_t end);

/* Both take `length` bytes, which must not be more than are left. */
pencil_status pump_write(Pump *pump, const char *bytes, int64_t length);
pencil_status pump_read(Pump *pump, char *bytes, int64_t length);

/* Waits for the pieces under way, and gives the first failure among them. */
pencil_status pump_settle(Pump *pump);

/* Accepts a pump that is all zero. */
void pump_close(Pump *pump);

#endif
