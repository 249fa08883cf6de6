#include "piece.h"

#include "elements/dtype.h"
#include "script/call.h"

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

typedef struct {
    const pencil_field *field;
    const HeldPiece *held;
    bool writes_field;
} Crossing;

static pencil_status move_plane(Script *script, const Crossing *crossing, int plane) {
    const pencil_field *field = crossing->field;
    const HeldPiece *held = crossing->held;
    bool writes_field = crossing->writes_field;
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
                    .pipelined = true}};
    Holder pencils = {.field = field}, piece_memory = {.memory = &held->held};
    return script_move(script, &request, writes_field ? piece_memory : pencils,
                       writes_field ? pencils : piece_memory);
}

static pencil_status cross_bus(const void *state, Execution *run) {
    const Crossing *crossing = state;
    char *on_device = crossing->held->held.data, *on_host = crossing->held->on_host;
    return DEVICE_CALL(run->context, copy_bytes, run->stream,
                       crossing->writes_field ? on_device : on_host,
                       crossing->writes_field ? on_host : on_device, crossing->held->held.bytes);
}

static pencil_status zero_piece(const void *state, Execution *run) {
    const Operand *piece = state;
    return DEVICE_CALL(run->context, set_bytes, run->stream, piece->data, 0, piece->bytes);
}

static pencil_status write_crossing(Script *script, void *arguments) {
    const Crossing *crossing = arguments;
    const Piece *piece = crossing->held->piece;
    bool has_bus = script->context->device->is_cuda;
    if (crossing->writes_field && has_bus)
        TRY(script_work(script, cross_bus, crossing, NULL, NULL));
    if (!crossing->writes_field && piece->array.pads_lanes)
        TRY(script_work(script, zero_piece, &crossing->held->held, NULL, NULL));
    for (int plane = 0; plane < piece->planes; plane++)
        TRY(move_plane(script, crossing, plane));
    return !crossing->writes_field && has_bus ? script_work(script, cross_bus, crossing, NULL, NULL)
                                              : PENCIL_OK;
}

static pencil_status cross(Crossing crossing) {
    return perform(&(Call){.name = "piece",
                           .context = crossing.field->context,
                           .write = write_crossing,
                           .arguments = &crossing,
                           .is_once = true,
                           .stream = PENCIL_BLOCKING});
}

pencil_status piece_write(const pencil_field *field, const HeldPiece *held) {
    return cross((Crossing){field, held, true});
}

pencil_status piece_read(const pencil_field *field, const HeldPiece *held) {
    return cross((Crossing){field, held, false});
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
