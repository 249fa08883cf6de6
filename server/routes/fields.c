#include "elements/dtype.h"
#include "geometry/decomposition.h"
#include "operations/domain.h"
#include "request/document.h"
#include "request/settings.h"
#include "routes/handlers.h"
#include "routes/pencils.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    Dispatcher *dispatcher;
    Field field;
    Placement declared;
    bool created;
} FieldCreation;

/* Versions are counted anew at each start, so the tag names the service too. */
Phrase entity_tag(const Exchange *exchange, uint64_t version) {
    return phrase_of("\"%08" PRIx32 "-%" PRIx64 "\"", exchange->service->history->service, version);
}

/* With one more member, unless its text is empty. */
static pencil_status print_field(FILE *out, Catalog *fields, Field *field, const char *key,
                                 const char *text) {
    json_t *placement = catalog_show_field(fields, field);
    const pencil_grid_settings *grid = &field->grid.settings;
    json_int_t bytes = volume(grid->gdims) * dtype_bytes(field->settings.dtype);
    json_t *members =
        json_pack("{ss ss so sI}", "name", field->name.text, "grid", field->grid.name.text, "gdims",
                  triple_json(grid->gdims), "bytes", bytes);
    json_object_update_new(members, field_settings_json(&field->settings));
    json_object_update_new(members, basis_json(field->basis));
    json_object_update_new(members, placement);
    const char *order = field->indexing.letters;
    if (order[0] && strcmp(order, "xyz") != 0 && strcmp(order, "xyzc") != 0)
        json_object_set_new(members, "index_order", json_string(order));
    if (text[0])
        json_object_set_new(members, key, json_string(text));
    TRY(print_before_pencils(out, members));
    for (int rank = 0; rank < grid_ranks(grid); rank++) {
        fprintf(out, "%s{\"rank\":%d,", rank > 0 ? "," : "", rank);
        int64_t pitch =
            print_pencil(out, grid, &field->settings, rank, &(Neighborhood){.shift = 1});
        fprintf(out, ",\"pitch\":%" PRId64 "}", pitch);
    }
    fputs("]}", out);
    return PENCIL_OK;
}

typedef struct {
    Catalog *fields;
    const Field *field;
    const char *warning;
} FieldReply;

static pencil_status print_one_field(FILE *out, const void *subject) {
    const FieldReply *reply = subject;
    Field field = *reply->field;
    TRY(print_field(out, reply->fields, &field, "warning", reply->warning));
    fputc('\n', out);
    return PENCIL_OK;
}

pencil_status reply_field(Exchange *exchange, const Field *field, bool created,
                          const char *warning) {
    return reply_printed(exchange, created ? 201 : 200, JSON_TYPE, print_one_field,
                         &(FieldReply){&exchange->service->dispatcher.fields, field, warning});
}

typedef struct {
    const Exchange *exchange;
    bool has_etags;
} FieldListing;

static pencil_status print_all_fields(FILE *out, const void *subject) {
    const FieldListing *listing = subject;
    Dispatcher *dispatcher = &listing->exchange->service->dispatcher;
    fputs("{\"fields\":[", out);
    Field field = {0};
    for (int i = 0; catalog_next(&dispatcher->fields, field.name.text, &field); i++) {
        Phrase tag = {""};
        if (listing->has_etags)
            tag = entity_tag(listing->exchange, worker_field_version(dispatcher->worker, field.id));
        fputs(i > 0 ? "," : "", out);
        TRY(print_field(out, &dispatcher->fields, &field, "etag", tag.text));
    }
    fputs("]}\n", out);
    return PENCIL_OK;
}

pencil_status list_fields(Exchange *exchange) {
    FieldListing listing = {.exchange = exchange};
    Reader reader = exchange_query(exchange);
    read_key(&reader, "etags", BOOLEAN, &listing.has_etags);
    TRY(reader_finish(&reader));
    return reply_printed(exchange, 200, JSON_TYPE, print_all_fields, &listing);
}

pencil_status get_field(Exchange *exchange) {
    Field field;
    TRY(catalog_get(&exchange->service->dispatcher.fields, "", exchange->arguments[0], &field));
    uint64_t version = worker_field_version(exchange->service->dispatcher.worker, field.id);
    TRY(reply_field(exchange, &field, false, ""));
    reply_header(exchange, "Data-ETag", entity_tag(exchange, version).text);
    return PENCIL_OK;
}

static pencil_status create_in_turn(void *argument) {
    FieldCreation *creation = argument;
    return store_put_field(creation->dispatcher, &creation->field, &creation->declared,
                           &creation->created);
}

pencil_status put_field(Exchange *exchange) {
    FieldCreation creation = {.dispatcher = &exchange->service->dispatcher};
    TRY(name_parse("name", exchange->arguments[0], &creation.field.name));
    SCOPED(kept_free) Kept *kept = NULL;
    Reader reader = {.object = exchange->body, .kept = &kept};
    require_key(&reader, "grid", NAME, &creation.field.grid.name);
    read_field_settings(&reader, &creation.field.settings);
    read_placement(&reader, &creation.declared);
    TRY(reader_finish(&reader));
    TRY(inbox_call(&creation.dispatcher->inbox, IN_TURN, create_in_turn, &creation,
                   exchange->socket));
    return reply_field(exchange, &creation.field, creation.created, "");
}

static pencil_status delete_in_turn(void *argument) {
    Exchange *exchange = argument;
    return store_delete_field(&exchange->service->dispatcher, exchange->arguments[0]);
}

pencil_status delete_field(Exchange *exchange) {
    Inbox *inbox = &exchange->service->dispatcher.inbox;
    TRY(inbox_call(inbox, IN_TURN, delete_in_turn, exchange, exchange->socket));
    return reply_constant(exchange, 204, NULL, "", 0);
}
