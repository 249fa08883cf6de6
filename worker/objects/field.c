#include "field.h"

#include "elements/dtype.h"
#include "geometry/description.h"
#include "grid.h"
#include "team/outcome.h"

#include <string.h>

static pencil_status await_queued(pencil_context *context, pencil_status queued) {
    Outcome outcome = {0};
    outcome_note(&outcome, queued);
    outcome_note(&outcome, queue_leave(&context->queue, PENCIL_BLOCKING));
    return outcome_status(&outcome);
}

pencil_status complete(pencil_context *context, pencil_status queued) {
    return team_vote(&context->team, await_queued(context, queued), NULL);
}

pencil_status complete_timed(pencil_context *context, pencil_status queued, Moment start) {
    return context_finish(context, await_queued(context, queued), start);
}

pencil_field field_outline(pencil_context *context, const pencil_grid_settings *grid,
                           const pencil_field_settings *settings) {
    return (pencil_field){.context = context,
                          .grid = *grid,
                          .settings = *settings,
                          .layout = field_layout(grid, settings, context->team.rank)};
}

static bool is_on_host(const pencil_field *field) {
    return field->settings.memory == PENCIL_MEMORY_HOST && field->context->device->is_cuda;
}

BufferKind field_buffer_kind(const pencil_field *field) {
    return is_on_host(field) ? BUFFER_PINNED : BUFFER_DEVICE;
}

void field_take_buffer(pencil_field *field, Buffer *buffer) {
    field->buffer = buffer;
    field->data = buffer ? buffer->allocation.data : NULL;
}

pencil_status field_allocate(pencil_field *field) {
    Buffer *buffer;
    TRY(pool_acquire(&field->context->pool, field_buffer_kind(field), field->layout.bytes,
                     "a pencil", &buffer));
    field_take_buffer(field, buffer);
    return PENCIL_OK;
}

pencil_status field_allocate_zeroed(pencil_field *field, bool only_margins) {
    TRY(field_allocate(field));
    Stream stream = field->context->queue.stream;
    return complete(field->context,
                    (only_margins ? field_zero_margins : field_zero)(field, stream));
}

void field_release(pencil_field *field) {
    pool_release(&field->context->pool, field->buffer);
    field_take_buffer(field, NULL);
}

static pencil_status copy_buffer(const pencil_field *from, const pencil_field *to) {
    pencil_context *context = from->context;
    TRY(queue_settle(&context->queue));
    return DEVICE_CALL(context, copy_bytes, context->queue.stream, to->data, from->data,
                       from->layout.bytes);
}

pencil_status field_make_writable(pencil_field *field) {
    if (!field->buffer || field->buffer->references == 1)
        return PENCIL_OK;
    pencil_field copy = *field;
    TRY(field_allocate(&copy));
    pencil_status status = complete(field->context, copy_buffer(field, &copy));
    field_release(status == PENCIL_OK ? field : &copy);
    if (status == PENCIL_OK)
        *field = copy;
    return status;
}

pencil_description field_description(const pencil_field *field) {
    pencil_description description = {.grid = field->grid, .settings = field->settings};
    memcpy(description.basis, field->basis, sizeof description.basis);
    return description;
}

void field_take_basis(pencil_field *field, const pencil_description *result) {
    memcpy(field->basis, result->basis, sizeof field->basis);
}

uint64_t field_fingerprint(const pencil_field *field) {
    const int kind[] = {field->settings.dtype.scalar, field->settings.dtype.lanes,
                        field->settings.axis};
    return FINGERPRINT(grid_fingerprint(&field->grid), kind);
}

bool fields_overlap(const pencil_field *a, const pencil_field *b) {
    uintptr_t first = (uintptr_t)a->data, second = (uintptr_t)b->data;
    return first && second && first < second + b->layout.bytes && second < first + a->layout.bytes;
}

pencil_status field_check_result(const pencil_field *from, const pencil_field *to,
                                 const pencil_description *result) {
    REQUIRE(to);
    if (from->context != to->context)
        return FAIL_PARAM("to", "the two fields belong to different contexts");
    pencil_description out = field_description(to);
    return check_result_fits(result, &out, "the field for the result");
}

Operand field_operand(const pencil_field *field) {
    return (Operand){field->data, field->layout.bytes, field->buffer, is_on_host(field), 0};
}

Distribution field_spread(const pencil_field *field) {
    return field_distribution(&field->grid, &field->settings);
}

Cells field_cells(const pencil_field *field, Box box) {
    Cells cells = {.box = box, .dtype = dtype_as_lanes(field->settings.dtype)};
    if (field->data && volume(box.count) > 0)
        cells.data = field->data + layout_offset(&field->layout, box.start);
    memcpy(cells.stride, field->layout.stride, sizeof cells.stride);
    return cells;
}

pencil_status field_zero_margins(const pencil_field *field, Stream stream) {
    const GridPattern zero = {.pattern.kind = PENCIL_PATTERN_CONSTANT, .gdims = {1, 1, 1}};
    Box margins[6];
    for (int i = layout_margins(&field->layout, margins) - 1; i >= 0; i--) {
        Cells cells = field_cells(field, margins[i]);
        TRY(DEVICE_CALL(field->context, fill, stream, &cells, &zero));
    }
    return PENCIL_OK;
}

pencil_status field_zero(const pencil_field *field, Stream stream) {
    return DEVICE_CALL(field->context, set_bytes, stream, field->data, 0, field->layout.bytes);
}
