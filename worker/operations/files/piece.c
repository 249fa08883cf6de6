#include "piece.h"

#include "elements/dtype.h"

#include <string.h>

/* One rank's buffer as an array of its own, halos and padding included. */
static Distribution whole_buffer(const pencil_field *field, int rank) {
    Distribution spread = field_spread(field);
    Box box = {0};
    memcpy(box.count, field_layout(&field->grid, &field->settings, rank).shape, sizeof box.count);
    Distribution buffer = single_rank_distribution(rank, box, spread.order, spread.cell_bytes);
    buffer.row_align = spread.row_align;
    return buffer;
}

/* To one of several planes, the others are padding after the axes that run faster than they. */
static Distribution plane_distribution(const HeldPiece *held, int plane) {
    const Piece *piece = held->piece;
    Distribution spread = held->spread;
    if (piece->planes > 1) {
        int64_t strides[4];
        array_strides(&piece->array, piece->box.count, piece->planes, strides);
        int dim = piece->array.order[piece->array.lane_place - 1];
        spread.padding[dim] = (piece->planes - 1) * piece->box.count[dim];
        spread.lane_offset = plane * strides[3];
    }
    return spread;
}

static pencil_status move_plane(const pencil_field *field, const HeldPiece *held, int plane,
                                bool writes_field) {
    const Piece *piece = held->piece;
    const Array *array = &piece->array;
    int element_bytes = dtype_bytes(array->dtype) / array_planes(array);
    Distribution dense = plane_distribution(held, plane);
    Distribution cells =
        array->rank == WHOLE_FIELD ? field_spread(field) : whole_buffer(field, array->rank);
    cells.lane_offset = (int64_t)(piece->first_plane + plane) * element_bytes;
    Slice slice = slice_within(&array->slice, piece->box);
    MoveRequest request = {
        .movement = slice_movement(writes_field ? dense : cells, writes_field ? cells : dense,
                                   &slice, piece->box.start, element_bytes),
        /* Pipelined for a small workspace, and MPI so that a transfer never has to start NCCL. */
        .backend = {.name = "transfer",
                    .transport = TRANSPORT_MPI_P2P,
                    .reads_node = field->context->maps_peers,
                    .pipelined = true},
        .from = writes_field ? held->held : field_operand(field),
        .to = writes_field ? field_operand(field) : held->held,
        .stream = PENCIL_BLOCKING,
        .once = true};
    return execute(field->context, &request);
}

static pencil_status cross_bus(pencil_context *context, void *to, const void *from, int64_t bytes) {
    if (!context->device->is_cuda)
        return PENCIL_OK;
    return complete(context,
                    DEVICE_CALL(context, copy_bytes, context->queue.stream, to, from, bytes));
}

pencil_status piece_write(const pencil_field *field, const HeldPiece *held) {
    TRY(cross_bus(field->context, held->held.data, held->on_host, held->held.bytes));
    for (int plane = 0; plane < held->piece->planes; plane++)
        TRY(move_plane(field, held, plane, true));
    return PENCIL_OK;
}

pencil_status piece_read(const pencil_field *field, const HeldPiece *held) {
    pencil_context *context = field->context;
    if (held->piece->array.pads_lanes)
        TRY(complete(context, DEVICE_CALL(context, set_bytes, context->queue.stream,
                                          held->held.data, 0, held->held.bytes)));
    for (int plane = 0; plane < held->piece->planes; plane++)
        TRY(move_plane(field, held, plane, false));
    return cross_bus(context, held->on_host, held->held.data, held->held.bytes);
}

void overdraft_open(pencil_context *context, int64_t piece_bytes) {
    context->pool.overdraft += 3 * piece_bytes; /* on the device, pinned, and a mirror */
}

pencil_status overdraft_close(pencil_context *context, pencil_status status) {
    Pool *pool = &context->pool;
    pool->overdraft = 0;
    Ballot overdrawn = {{pool_held_bytes(pool) > pool->limit}};
    /* A vote that fails brings no ballot back. */
    pencil_error cause = *pencil_last_error();
    TRY(team_vote(&context->team, PENCIL_OK, &overdrawn));
    if (overdrawn.word[0])
        pool_trim(pool);
    return status == PENCIL_OK ? status : restore_failure(&cause);
}
