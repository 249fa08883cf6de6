#include "dispatch/store.h"

#include "decomposition.h"
#include "layout.h"
#include "request/document.h"
#include "request/settings.h"

#include <string.h>

/* The first setting in which two objects differ, in words. Takes both references. */
static Phrase difference(json_t *existing, json_t *wanted) {
    Phrase phrase = {""};
    const char *key;
    json_t *value;
    json_object_foreach(existing, key, value) {
        json_t *other = json_object_get(wanted, key);
        if (!phrase.text[0] && !json_equal(value, other))
            phrase_append(&phrase, "%s %s, not %s", key, phrase_value(value).text,
                          phrase_value(other).text);
    }
    json_decref(existing);
    json_decref(wanted);
    return phrase;
}

static pencil_status refuse_taken(const char *key, const char *noun, const Name *name,
                                  Phrase differing) {
    return REFUSE(NAME_TAKEN, key, "the %s \"%s\" exists with %s; delete it, or use another name",
                  noun, name->text, differing.text);
}

static pencil_status create_grid(Dispatcher *dispatcher, Grid *grid) {
    TRY(catalog_reserve(&dispatcher->grids));
    grid->id = dispatcher_new_id(dispatcher);
    Command create = {
        .kind = COMMAND_CREATE_GRID, .grid = grid->id, .grid_settings = grid->settings};
    return dispatch(dispatcher, &create, NULL);
}

pencil_status store_put_grid(Dispatcher *dispatcher, const char *key, Grid *grid, bool *created) {
    Grid existing;
    *created = !catalog_find(&dispatcher->grids, grid->name.text, &existing);
    if (*created) {
        TRY(create_grid(dispatcher, grid));
        catalog_put(&dispatcher->grids, grid);
        return PENCIL_OK;
    }
    if (!grid_equal(&existing.settings, &grid->settings))
        return refuse_taken(key, "grid", &grid->name,
                            difference(grid_settings_json(&existing.settings),
                                       grid_settings_json(&grid->settings)));
    *grid = existing;
    return PENCIL_OK;
}

pencil_status store_delete_grid(Dispatcher *dispatcher, const char *name) {
    Grid grid;
    TRY(catalog_get(&dispatcher->grids, "", name, &grid));
    Phrase users = {""};
    for (Field field = {0}; catalog_next(&dispatcher->fields, field.name.text, &field);)
        if (field.grid.id == grid.id)
            phrase_append(&users, "%s%s", users.text[0] ? ", " : "", field.name.text);
    if (users.text[0])
        return REFUSE(GRID_IN_USE, "", "the grid \"%s\" still has fields; first delete %s", name,
                      users.text);
    TRY(dispatch(dispatcher, &(Command){.kind = COMMAND_DELETE_GRID, .grid = grid.id}, NULL));
    catalog_remove(&dispatcher->grids, name);
    return PENCIL_OK;
}

static json_t *comparable_json(const Field *field) {
    json_t *settings = field_settings_json(&field->settings);
    json_object_set_new(settings, "grid", json_string(field->grid.name.text));
    return settings;
}

pencil_status store_put_field(Dispatcher *dispatcher, Field *field, bool *created) {
    TRY(catalog_get(&dispatcher->grids, "grid", field->grid.name.text, &field->grid));
    TRY(field_check(&field->grid.settings, &field->settings));
    Field existing;
    *created = !catalog_find(&dispatcher->fields, field->name.text, &existing);
    if (*created) {
        Draft draft;
        TRY(draft_on_grid(dispatcher, &field->name, &field->grid, &field->settings, &draft));
        field->id = draft.field.id;
        return draft_produce(dispatcher, &draft, &(Command){.kind = COMMAND_CREATE_FIELD}, NULL);
    }
    if (existing.grid.id != field->grid.id || !field_equal(&existing.settings, &field->settings))
        return refuse_taken("name", "field", &field->name,
                            difference(comparable_json(&existing), comparable_json(field)));
    *field = existing;
    return PENCIL_OK;
}

pencil_status store_delete_field(Dispatcher *dispatcher, const char *name) {
    Field field;
    TRY(catalog_get(&dispatcher->fields, "", name, &field));
    TRY(dispatch(dispatcher, &(Command){.kind = COMMAND_DELETE_FIELD, .field = field.id}, NULL));
    catalog_remove(&dispatcher->fields, name);
    dispatch_tidy(dispatcher, &(Command){.kind = COMMAND_TRIM_POOL});
    return PENCIL_OK;
}

pencil_status draft_on_grid(Dispatcher *dispatcher, const Name *name, const Grid *grid,
                            const pencil_field_settings *settings, Draft *draft) {
    *draft = (Draft){.field = {*name, dispatcher_new_id(dispatcher), *grid, *settings, 0}};
    TRY(field_check(&grid->settings, settings));
    return catalog_reserve(&dispatcher->fields);
}

pencil_status draft_with_grid(Dispatcher *dispatcher, const Name *name, const int64_t gdims[3],
                              const pencil_field_settings *settings, Draft *draft) {
    *draft = (Draft){0};
    Grid grid = {.name = *name};
    if (catalog_find(&dispatcher->grids, name->text, &grid)) {
        if (memcmp(grid.settings.gdims, gdims, sizeof grid.settings.gdims) == 0)
            return draft_on_grid(dispatcher, name, &grid, settings, draft);
        return REFUSE(
            ARRAY_MISMATCH, "shape",
            "the new field has %s points, and the grid \"%s\" that it would go on has %s; "
            "delete that grid, or use another name",
            phrase_triple(gdims).text, name->text, phrase_triple(grid.settings.gdims).text);
    }
    memcpy(grid.settings.gdims, gdims, sizeof grid.settings.gdims);
    TRY(grid_resolve(&grid.settings, dispatcher->cluster->ranks));
    return draft_with_new_grid(dispatcher, name, &grid, settings, draft);
}

pencil_status draft_with_new_grid(Dispatcher *dispatcher, const Name *name, const Grid *grid,
                                  const pencil_field_settings *settings, Draft *draft) {
    TRY(draft_on_grid(dispatcher, name, grid, settings, draft));
    TRY(create_grid(dispatcher, &draft->field.grid));
    draft->has_own_grid = true;
    return PENCIL_OK;
}

pencil_status draft_second_copy(Dispatcher *dispatcher, const Field *field, const Name *grid,
                                Draft *draft) {
    if (grid->text[0] && strcmp(grid->text, field->grid.name.text) != 0)
        return REFUSE(NAME_TAKEN, "grid",
                      "the field \"%s\" exists on the grid \"%s\"; delete it, or leave grid out",
                      field->name.text, field->grid.name.text);
    return draft_on_grid(dispatcher, &field->name, &field->grid, &field->settings, draft);
}

pencil_status draft_run(Dispatcher *dispatcher, Draft *draft, Command *command,
                        CommandResult *result) {
    command->grid = draft->field.grid.id;
    command->out = draft->field.id;
    command->out_settings = draft->field.settings;
    TRY(dispatch(dispatcher, command, result));
    draft->allocated = true;
    return PENCIL_OK;
}

pencil_status draft_allocate(Dispatcher *dispatcher, Draft *draft) {
    return draft_run(dispatcher, draft, &(Command){.kind = COMMAND_CREATE_FIELD}, NULL);
}

pencil_status draft_publish(Dispatcher *dispatcher, Draft *draft) {
    Field replaced;
    bool replaces = catalog_find(&dispatcher->fields, draft->field.name.text, &replaced);
    TRY(catalog_reserve(&dispatcher->fields));
    if (draft->has_own_grid) {
        TRY(catalog_reserve(&dispatcher->grids));
        catalog_put(&dispatcher->grids, &draft->field.grid);
    }
    catalog_put(&dispatcher->fields, &draft->field);
    draft->allocated = draft->has_own_grid = false;
    if (replaces)
        dispatch_tidy(dispatcher, &(Command){.kind = COMMAND_DELETE_FIELD, .field = replaced.id});
    return PENCIL_OK;
}

pencil_status draft_adopt(Dispatcher *dispatcher, Draft *draft, const Field *field, int rank) {
    Command adopt = {.kind = COMMAND_ADOPT,
                     .field = draft->field.id,
                     .out = field->id,
                     .out_settings = field->settings,
                     .adopted_rank = rank};
    TRY(dispatch(dispatcher, &adopt, NULL));
    draft->allocated = false;
    return PENCIL_OK;
}

void draft_discard(Dispatcher *dispatcher, Draft *draft) {
    if (draft->allocated)
        dispatch_tidy(dispatcher,
                      &(Command){.kind = COMMAND_DELETE_FIELD, .field = draft->field.id});
    if (draft->has_own_grid)
        dispatch_tidy(dispatcher,
                      &(Command){.kind = COMMAND_DELETE_GRID, .grid = draft->field.grid.id});
    draft->allocated = draft->has_own_grid = false;
}

pencil_status draft_produce(Dispatcher *dispatcher, Draft *draft, Command *command,
                            CommandResult *result) {
    pencil_status status = draft_run(dispatcher, draft, command, result);
    if (status == PENCIL_OK)
        status = draft_publish(dispatcher, draft);
    draft_discard(dispatcher, draft);
    return status;
}
