/* Fields as the caller makes, describes and destroys them. */
#include "elements/dtype.h"
#include "field.h"
#include "geometry/description.h"
#include "grid.h"

#include <stdlib.h>
#include <string.h>

static pencil_status check_new_field(const pencil_grid *grid, const pencil_field_settings *settings,
                                     pencil_field **field) {
    REQUIRE(settings);
    REQUIRE(field);
    return field_check(&grid->settings, settings);
}

static pencil_status create(pencil_field outline, bool only_margins, pencil_field **field) {
    pencil_context *context = outline.context;
    const int kind[] = {outline.settings.dtype.scalar, outline.settings.dtype.lanes,
                        outline.settings.memory};
    TRY(team_vote_alike(&context->team, queue_settle(&context->queue),
                        FINGERPRINT(grid_fingerprint(&outline.grid), kind),
                        "the field's grid, type and memory"));
    pencil_status status;
    pencil_field *created = team_calloc(&context->team, 1, sizeof *created, &status);
    if (!created)
        return status;
    *created = outline;
    status = field_allocate_zeroed(created, only_margins);
    if (status == PENCIL_OK)
        *field = created;
    else
        pencil_field_destroy(created);
    return status;
}

pencil_status pencil_field_create(pencil_grid *grid, const pencil_field_settings *settings,
                                  pencil_field **field) {
    REQUIRE(grid);
    TRY(team_object(&grid->context->team, check_new_field(grid, settings, field)));
    return create(field_outline(grid->context, &grid->settings, settings), false, field);
}

pencil_status pencil_field_allocate(pencil_context *context, const pencil_description *description,
                                    pencil_field **field) {
    REQUIRE(context);
    REQUIRE_ON_ALL(context, description);
    REQUIRE_ON_ALL(context, field);
    pencil_description resolved = *description;
    TRY(team_object(&context->team, description_resolve(&resolved, context->team.size)));
    TRY(grid_agree(context, &resolved.grid));
    pencil_field outline = field_outline(context, &resolved.grid, &resolved.settings);
    field_take_basis(&outline, &resolved);
    return create(outline, true, field);
}

pencil_status pencil_field_wrap(pencil_grid *grid, const pencil_field_settings *settings,
                                void *data, pencil_field **field) {
    REQUIRE(grid);
    TRY(check_new_field(grid, settings, field));
    pencil_field outline = field_outline(grid->context, &grid->settings, settings);
    if (outline.layout.bytes > 0) {
        REQUIRE(data);
    }
    int alignment = scalar_bytes(dtype_as_lanes(settings->dtype).scalar);
    if ((uintptr_t)data % alignment != 0)
        return FAIL_PARAM("data", "data must be aligned to %d bytes, the size of its scalar",
                          alignment);
    outline.data = data;
    outline.is_wrapped = true;
    *field = malloc(sizeof outline);
    if (!*field)
        return FAIL_NO_MEMORY("a field", sizeof outline, -1);
    **field = outline;
    return PENCIL_OK;
}

pencil_status pencil_field_snapshot(const pencil_field *field, pencil_field **snapshot) {
    REQUIRE(field);
    REQUIRE_ON_ALL(field->context, snapshot);
    Team *team = &field->context->team;
    if (!field->buffer)
        return team_object(
            team,
            FAIL_PARAM("field", "a wrapped field has no snapshots; copy it into a created one"));
    TRY(team_vote_alike(team, PENCIL_OK, field->buffer->id, "the field"));
    pencil_status status;
    *snapshot = team_calloc(team, 1, sizeof *field, &status);
    if (*snapshot) {
        **snapshot = *field;
        field->buffer->references++;
    }
    return status;
}

void pencil_field_destroy(pencil_field *field) {
    ON_DEVICE_OF(field);
    if (field)
        field_release(field);
    free(field);
}

pencil_status pencil_field_describe(const pencil_field *field, pencil_field_settings *settings,
                                    pencil_info *info, void **data) {
    REQUIRE(field);
    if (settings)
        *settings = field->settings;
    if (info)
        *info = field_pencil(&field->grid, &field->settings, field->context->team.rank);
    if (data)
        *data = field->data;
    return PENCIL_OK;
}

pencil_status pencil_field_description(const pencil_field *field, pencil_description *description) {
    REQUIRE(field);
    REQUIRE(description);
    *description = field_description(field);
    return PENCIL_OK;
}

pencil_status pencil_field_set_basis(pencil_field *field, const pencil_basis basis[3]) {
    REQUIRE(field);
    REQUIRE(basis);
    pencil_description changed = field_description(field);
    memcpy(changed.basis, basis, sizeof changed.basis);
    TRY(basis_check(&changed));
    field_take_basis(field, &changed);
    return PENCIL_OK;
}
