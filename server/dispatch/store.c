#include "dispatch/store.h"

#include "dispatch/product.h"
#include "geometry/decomposition.h"
#include "geometry/layout.h"
#include "request/settings.h"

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

pencil_status store_put_grid(Dispatcher *dispatcher, const char *key, Grid *grid, bool *created) {
    Grid existing;
    *created = !catalog_find(&dispatcher->grids, grid->name.text, &existing);
    if (*created) {
        TRY(catalog_reserve(&dispatcher->grids));
        grid->id = dispatcher_new_id(dispatcher);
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
    catalog_remove(&dispatcher->grids, name);
    return PENCIL_OK;
}

static json_t *comparable_json(const Field *field) {
    json_t *settings = field_settings_json(&field->settings);
    json_object_set_new(settings, "grid", json_string(field->grid.name.text));
    return settings;
}

pencil_status store_put_field(Dispatcher *dispatcher, Field *field, const Placement *declared,
                              bool *created) {
    TRY(catalog_get(&dispatcher->grids, "grid", field->grid.name.text, &field->grid));
    TRY(field_check(&field->grid.settings, &field->settings));
    Field existing;
    *created = !catalog_find(&dispatcher->fields, field->name.text, &existing);
    Product product = {.name = field->name,
                       .description = describe(*created ? field : &existing),
                       .grid = &field->grid,
                       .given = *declared,
                       .declares = true};
    if (*created)
        return produce(dispatcher, &product, &(Command){.kind = COMMAND_CREATE_FIELD}, NULL, field);
    if (existing.grid.id != field->grid.id || !field_equal(&existing.settings, &field->settings))
        return refuse_taken("name", "field", &field->name,
                            difference(comparable_json(&existing), comparable_json(field)));
    return produce(dispatcher, &product, NULL, NULL, field);
}

/* Such as a profile or a plane of results, which comes and goes while the work on the others goes
 * on. */
static bool is_small_beside_others(Dispatcher *dispatcher, const Field *field) {
    enum { TIMES_SMALLER = 16 };
    for (Field other = {0}; catalog_next(&dispatcher->fields, other.name.text, &other);)
        if (volume(other.grid.settings.gdims) / TIMES_SMALLER >= volume(field->grid.settings.gdims))
            return true;
    return false;
}

pencil_status store_delete_field(Dispatcher *dispatcher, const char *name) {
    Field field;
    TRY(catalog_get(&dispatcher->fields, "", name, &field));
    TRY(dispatch(dispatcher, &(Command){.kind = COMMAND_DELETE_FIELD, .inputs = {field.id}}, NULL));
    catalog_remove(&dispatcher->fields, name);
    placement_free(&field.placement);
    if (!is_small_beside_others(dispatcher, &field)) /* that work would need its workspaces again */
        dispatch_tidy(dispatcher, &(Command){.kind = COMMAND_TRIM_POOL});
    return PENCIL_OK;
}
