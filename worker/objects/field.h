/* What the operations need of a field. */
#ifndef PENCIL_FIELD_H
#define PENCIL_FIELD_H

#include "context.h"

/* Local. An outline is a field of points with no memory yet. The settings have been checked. */
pencil_field field_outline(pencil_context *context, const pencil_grid_settings *grid,
                           const pencil_field_settings *settings);

/* Collective. Gives an outline a buffer, with undefined contents. */
pencil_status field_allocate(pencil_field *field);
/* The same with zeros, or with zeros only in its halos and padding. */
pencil_status field_allocate_zeroed(pencil_field *field, bool only_margins);

/* Collective. Accepts an outline. */
void field_release(pencil_field *field);

/* Collective. Copies the buffer first if a snapshot shares it. */
pencil_status field_make_writable(pencil_field *field);

/* Local. */
pencil_description field_description(const pencil_field *field);
void field_take_basis(pencil_field *field, const pencil_description *result);
uint64_t field_fingerprint(const pencil_field *field); /* of its grid, type and axis */
bool fields_overlap(const pencil_field *a, const pencil_field *b);
Operand field_operand(const pencil_field *field);
Distribution field_spread(const pencil_field *field);
Cells field_cells(const pencil_field *field, Box box);
BufferKind field_buffer_kind(const pencil_field *field);
void field_take_buffer(pencil_field *field, Buffer *buffer);

/* Local. Queue zeros for the halos and the padding, or for the whole buffer. */
pencil_status field_zero_margins(const pencil_field *field, Stream stream);
pencil_status field_zero(const pencil_field *field, Stream stream);

/* Collective. Waits for the context's own stream, and votes. */
pencil_status complete(pencil_context *context, pencil_status queued);

/* Collective. The same, putting the time since `start` in the report. */
pencil_status complete_timed(pencil_context *context, pencil_status queued, Moment start);

/* Local. Refuses a `to` that cannot hold the result of an operation on `from`. */
pencil_status field_check_result(const pencil_field *from, const pencil_field *to,
                                 const pencil_description *result);

#endif
