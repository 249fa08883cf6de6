/* Uploads and downloads. A piece is a distribution that rank 0 holds alone, so the executor moves
   it like any other: on one node the ranks read it, already permuted, straight into their pencils.
 */
#include "decomposition.h"
#include "dtype.h"
#include "operations/field.h"
#include "state.h"

#include <string.h>

pencil_status open_arena(Worker *worker) {
    pencil_context *context = worker->context;
    bool holds = context->team.rank == 0, on_gpu = context->device->is_cuda;
    TRY(pool_acquire_uncharged(&context->pool, on_gpu ? ALLOCATE_PINNED : ALLOCATE_SPARSE,
                               holds ? ARENA_BYTES : 0, &worker->arena));
    if (!on_gpu)
        return PENCIL_OK;
    return pool_acquire_uncharged(&context->pool, ALLOCATE_DEVICE, holds ? MAX_PIECE_BYTES : 0,
                                  &worker->staging);
}

/* One rank's buffer as an array of its own, halos and padding included. */
static Distribution whole_buffer(const pencil_field *field, int rank) {
    Distribution spread = field_spread(field);
    Box box = {0};
    memcpy(box.count, field_layout(&field->grid, &field->settings, rank).shape, sizeof box.count);
    Distribution buffer = single_rank_distribution(rank, box, spread.order, spread.cell_bytes);
    buffer.row_align = spread.row_align;
    return buffer;
}

static int piece_element_bytes(const pencil_field *field, const Piece *piece) {
    pencil_dtype lanes = dtype_as_lanes(field->settings.dtype);
    return piece->lane == ALL_LANES ? dtype_bytes(lanes) : scalar_bytes(lanes.scalar);
}

int piece_cell_bytes(const pencil_field *field, const Piece *piece) {
    bool padded = piece->pad_lanes && piece->lane == ALL_LANES && field->settings.dtype.lanes == 3;
    return padded ? 4 * scalar_bytes(field->settings.dtype.scalar)
                  : piece_element_bytes(field, piece);
}

MoveRequest piece_request(const pencil_field *field, const Piece *piece, Distribution array,
                          Operand held, bool writes_field) {
    int element_bytes = piece_element_bytes(field, piece);
    Distribution cells =
        piece->rank == WHOLE_FIELD ? field_spread(field) : whole_buffer(field, piece->rank);
    cells.lane_offset = piece->lane == ALL_LANES ? 0 : (int64_t)piece->lane * element_bytes;
    pencil_copy_box box;
    memcpy(box.start, piece->box.start, sizeof box.start);
    memcpy(box.out_start, piece->box.start, sizeof box.out_start);
    memcpy(box.count, piece->box.count, sizeof box.count);
    return (MoveRequest){
        .movement = writes_field ? box_movement(array, cells, &box, element_bytes)
                                 : box_movement(cells, array, &box, element_bytes),
        /* Pipelined for a small workspace, and MPI so that a transfer never has to start NCCL. */
        .backend = {.name = "transfer",
                    .transport = TRANSPORT_MPI_P2P,
                    .reads_node = field->context->maps_peers,
                    .pipelined = true},
        .from = writes_field ? held : field_operand(field),
        .to = writes_field ? field_operand(field) : held,
        .stream = PENCIL_BLOCKING,
        .once = true};
}

/* Results must come out even when fields fill the limit, so a piece's workspaces may pass it. */
pencil_status move_piece(pencil_context *context, const MoveRequest *request) {
    Pool *pool = &context->pool;
    pool->overdraft = 3 * MAX_PIECE_BYTES; /* on the device, pinned, and a mirror */
    pencil_status status = execute(context, request);
    pool->overdraft = 0;
    Ballot overdrawn = {{pool->charged > pool->limit}};
    status = team_vote(&context->team, status, &overdrawn);
    if (overdrawn.word[0])
        pool_trim(pool);
    return status;
}

typedef struct {
    MoveRequest request;
    char *in_arena; /* on rank 0 */
} PieceMove;

static pencil_status plan_piece(Worker *worker, const pencil_field *field, const Piece *piece,
                                bool writes_field, PieceMove *move) {
    int cell_bytes = piece_cell_bytes(field, piece);
    int64_t bytes = volume(piece->box.count) * cell_bytes;
    if (bytes > MAX_PIECE_BYTES || piece->offset < 0 || piece->offset > ARENA_BYTES - bytes)
        return FAIL(PENCIL_INVALID, "a piece lies outside the transfer arena");
    *move = (PieceMove){0};
    Operand held = {.buffer = worker->staging ? worker->staging : worker->arena,
                    .offset = worker->staging ? 0 : piece->offset};
    if (worker->context->team.rank == 0) {
        held.bytes = bytes;
        held.data = held.buffer->allocation.data + held.offset;
        move->in_arena = worker->arena->allocation.data + piece->offset;
    }
    Distribution array = single_rank_distribution(0, piece->box, piece->order, cell_bytes);
    move->request = piece_request(field, piece, array, held, writes_field);
    return PENCIL_OK;
}

pencil_status cross_bus(pencil_context *context, void *to, const void *from, int64_t bytes) {
    if (!context->device->is_cuda)
        return PENCIL_OK;
    return complete(context,
                    DEVICE_CALL(context, copy_bytes, context->queue.stream, to, from, bytes));
}

pencil_status write_piece(Worker *worker, pencil_field *field, const Piece *piece) {
    TRY(field_make_writable(field));
    PieceMove move;
    TRY(plan_piece(worker, field, piece, true, &move));
    TRY(cross_bus(worker->context, move.request.from.data, move.in_arena, move.request.from.bytes));
    return move_piece(worker->context, &move.request);
}

pencil_status read_into_array(pencil_context *context, const Piece *piece,
                              const MoveRequest *request, char *on_host) {
    const Operand *held = &request->to;
    if (piece->pad_lanes)
        TRY(complete(context, DEVICE_CALL(context, set_bytes, context->queue.stream, held->data, 0,
                                          held->bytes)));
    TRY(move_piece(context, request));
    return cross_bus(context, on_host, held->data, held->bytes);
}

pencil_status read_piece(Worker *worker, const pencil_field *field, const Piece *piece) {
    PieceMove move;
    TRY(plan_piece(worker, field, piece, false, &move));
    return read_into_array(worker->context, piece, &move.request, move.in_arena);
}

static pencil_status copy_boxes_across(const pencil_field *from, const pencil_field *to,
                                       const Box *boxes, int count) {
    BoxCopy copies[6];
    for (int i = 0; i < count; i++) {
        copies[i] = (BoxCopy){.from = field_cells(from, boxes[i]).data,
                              .to = field_cells(to, boxes[i]).data};
        memcpy(copies[i].count, boxes[i].count, sizeof copies[i].count);
        memcpy(copies[i].from_stride, from->layout.stride, sizeof copies[i].from_stride);
        memcpy(copies[i].to_stride, to->layout.stride, sizeof copies[i].to_stride);
    }
    return DEVICE_CALL(from->context, copy_boxes, from->context->queue.stream, copies, count,
                       dtype_bytes(from->settings.dtype));
}

/* The upload is completed with what it leaves alone and then swapped in, so the field's old buffer
   is never written, and a download that holds it goes on undisturbed. */
pencil_status adopt_upload(pencil_field *field, pencil_field *upload, int rank) {
    if (!field || !field_equal(&field->settings, &upload->settings) ||
        !grid_equal(&field->grid, &upload->grid))
        return FAIL(PENCIL_INVALID, "the field was laid out anew during the upload");
    Box kept[6] = {layout_extent(&field->layout)};
    int count = rank == WHOLE_FIELD ? layout_margins(&field->layout, kept)
                                    : rank != field->context->team.rank;
    TRY(complete(field->context, copy_boxes_across(field, upload, kept, count)));
    pencil_field old = *field;
    *field = *upload;
    *upload = old;
    return PENCIL_OK;
}
