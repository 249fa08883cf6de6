#include "geometry/decomposition.h"
#include "request/settings.h"
#include "routes/handlers.h"

typedef struct {
    Dispatcher *dispatcher;
    Grid grid;
    bool created;
} GridCreation;

static json_t *grid_json(const Grid *grid) {
    json_t *object = json_pack("{ss}", "name", grid->name.text);
    json_object_update_new(object, grid_settings_json(&grid->settings));
    return object;
}

pencil_status list_grids(Exchange *exchange) {
    json_t *grids = json_array();
    for (Grid grid = {0};
         catalog_next(&exchange->service->dispatcher.grids, grid.name.text, &grid);)
        json_array_append_new(grids, grid_json(&grid));
    return reply_json(exchange, 200, json_pack("{so}", "grids", grids));
}

pencil_status get_grid(Exchange *exchange) {
    Grid grid;
    TRY(catalog_get(&exchange->service->dispatcher.grids, "", exchange->arguments[0], &grid));
    return reply_json(exchange, 200, grid_json(&grid));
}

static pencil_status create_in_turn(void *argument) {
    GridCreation *creation = argument;
    return store_put_grid(creation->dispatcher, "name", &creation->grid, &creation->created);
}

pencil_status put_grid(Exchange *exchange) {
    Dispatcher *dispatcher = &exchange->service->dispatcher;
    GridCreation creation = {.dispatcher = dispatcher};
    pencil_grid_settings *settings = &creation.grid.settings;
    TRY(name_parse("name", exchange->arguments[0], &creation.grid.name));
    Reader reader = {.object = exchange->body};
    read_grid_settings(&reader, settings);
    TRY(reader_finish(&reader));
    TRY(grid_resolve(settings, dispatcher->cluster->ranks));
    TRY(check_grid_backends(dispatcher->cluster, settings));
    TRY(inbox_call(&dispatcher->inbox, IN_TURN, create_in_turn, &creation, exchange->socket));
    return reply_json(exchange, creation.created ? 201 : 200, grid_json(&creation.grid));
}

static pencil_status delete_in_turn(void *argument) {
    Exchange *exchange = argument;
    return store_delete_grid(&exchange->service->dispatcher, exchange->arguments[0]);
}

pencil_status delete_grid(Exchange *exchange) {
    Inbox *inbox = &exchange->service->dispatcher.inbox;
    TRY(inbox_call(inbox, IN_TURN, delete_in_turn, exchange, exchange->socket));
    return reply_constant(exchange, 204, NULL, "", 0);
}
