/* Uploads and downloads, whose pieces rank 0 holds alone. */
#include "elements/dtype.h"
#include "geometry/decomposition.h"
#include "operations/files/piece.h"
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

static pencil_status move_piece(Worker *worker, const pencil_field *field, const ArenaPiece *placed,
                                pencil_status (*move)(const pencil_field *, const HeldPiece *)) {
    const Piece *piece = &placed->piece;
    int64_t bytes = piece_bytes(piece);
    if (bytes > MAX_PIECE_BYTES || placed->offset < 0 || placed->offset > ARENA_BYTES - bytes)
        return FAIL(PENCIL_INVALID, "a piece lies outside the transfer arena");
    HeldPiece held = {.piece = piece,
                      .spread = single_rank_distribution(0, piece->box, piece->array.order,
                                                         array_cell_bytes(&piece->array)),
                      .held = {.buffer = worker->staging ? worker->staging : worker->arena,
                               .offset = worker->staging ? 0 : placed->offset}};
    if (worker->context->team.rank == 0) {
        held.held.bytes = bytes;
        held.held.data = held.held.buffer->allocation.data + held.held.offset;
        held.on_host = worker->arena->allocation.data + placed->offset;
    }
    overdraft_open(worker->context, MAX_PIECE_BYTES);
    return overdraft_close(worker->context, move(field, &held));
}

pencil_status write_piece(Worker *worker, pencil_field *field, const ArenaPiece *piece) {
    TRY(field_make_writable(field));
    return move_piece(worker, field, piece, piece_write);
}

pencil_status read_piece(Worker *worker, const pencil_field *field, const ArenaPiece *piece) {
    return move_piece(worker, field, piece, piece_read);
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
