/* What the operations need of a field. */
#ifndef PENCIL_FIELD_H
#define PENCIL_FIELD_H

#include "context.h"
#include "movement/executor.h"

/* Local. An outline is a field of points with no memory yet. The settings have been checked. */
pencil_field field_outline(pencil_context *context, const pencil_grid_settings *grid,
                           const pencil_field_settings *settings);

/* Collective. Gives an outline a buffer, with undefined contents. */
pencil_status field_allocate(pencil_field *field);

/* Collective. Accepts an outline. */
void field_release(pencil_field *field);

/* Collective. Copies the buffer first if a snapshot shares it. */
pencil_status field_make_writable(pencil_field *field);

/* Local. */
pencil_description field_description(const pencil_field *field);
void field_take_basis(pencil_field *field, const pencil_description *result);
bool fields_overlap(const pencil_field *a, const pencil_field *b);
Operand field_operand(const pencil_field *field);
Distribution field_spread(const pencil_field *field);
Cells field_cells(const pencil_field *field, Box box);

/* Local; queued on the context's own stream. */
pencil_status field_zero_margins(const pencil_field *field);

/* Collective. Waits for the context's own stream, and votes. */
pencil_status complete(pencil_context *context, pencil_status queued);

/* Collective. The same, putting the time since `start_ns` in the report. */
pencil_status complete_timed(pencil_context *context, pencil_status queued, int64_t start_ns);

/* Local. Refuses a `to` that cannot hold the result of an operation on `from`. */
pencil_status field_check_result(const pencil_field *from, const pencil_field *to,
                                 const pencil_description *result);

/* Collective. Runs work that needs no other rank, as execute() would after a movement. */
pencil_status execute_locally(pencil_context *context, LocalWork work, pencil_stream stream);

/* Collective. Converts a box between fields that give every rank the same points. With a `lane`
   of 0 or more, only that one is read. */
pencil_status field_convert(const pencil_field *from, int lane, const pencil_field *to, Box box,
                            pencil_stream stream);

/* Collective. Moves the owned cells to another field of the same points and type, on any grid. */
pencil_status field_redistribute(const pencil_field *from, const pencil_field *to, LocalWork work,
                                 pencil_stream stream);

/* Local. Whether this rank has messages there which the work could overlap. */
pencil_status field_work_meets_messages(const pencil_field *from, const pencil_field *to,
                                        LocalWork work, bool *meets);

#endif
