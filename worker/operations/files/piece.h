/* Moves pieces of an array to and from a field, for uploads, downloads and files. A piece is a
   distribution like any other, so on one node the ranks read it, already permuted, straight into
   their pencils. Every function is collective. */
#ifndef PENCIL_PIECE_H
#define PENCIL_PIECE_H

#include "arrays/array.h"
#include "objects/field.h"

/* A piece, and where the ranks have it. */
typedef struct {
    const Piece *piece;
    Distribution spread; /* of one plane; of several only where a single rank holds them */
    Operand held;        /* this rank's part, on the device */
    char *on_host;       /* the same in the host's memory; on the CPU they are one */
} HeldPiece;

/* The array must be all of the field, or of a rank's buffer. */
pencil_status piece_write(const pencil_field *field, const HeldPiece *held);
pencil_status piece_read(const pencil_field *field, const HeldPiece *held);

/* Results must come out even when fields fill the memory limit, so between these two calls the
   workspaces for pieces of that size may pass it. The second returns `status`, as all ranks vote.
 */
void overdraft_open(pencil_context *context, int64_t piece_bytes);
pencil_status overdraft_close(pencil_context *context, pencil_status status);

#endif
