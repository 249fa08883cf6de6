/* What lies under --data-dir. */
#include "elements/dtype.h"
#include "listing.h"
#include "request/results.h"
#include "routes/handlers.h"

enum { DEFAULT_PAGE = 1000, LARGEST_PAGE = 10000 };

typedef struct {
    json_t *items;
    int64_t values; /* listed so far */
} Page;

static void add_entry(void *page, const ListedEntry *entry) {
    static const char *const KINDS[] = {"file", "folder", "other"};
    json_t *item = json_pack("{so ss sb}", "name", foreign_text_json(entry->name), "kind",
                             KINDS[entry->kind], "link", entry->is_link);
    if (entry->kind == ENTRY_FILE)
        json_object_set_new(item, "bytes", json_integer(entry->bytes));
    json_array_append_new(((Page *)page)->items, item);
}

static json_t *values_json(const ListedArray *array) {
    Results values = {array->values, .dtype = {array->scalar, 1}};
    if (array->dimensions > 0)
        results_nest(&values, array->shape[0], scalar_bytes(array->scalar));
    return results_json(values);
}

static void add_dimensions(json_t *item, const Dimensions *dimensions) {
    bool has_names = false;
    json_auto_t *names = json_array();
    for (int i = 0; i < dimensions->count; i++) {
        const char *name = dimensions->at[i].name;
        json_array_append_new(names, name[0] ? foreign_text_json(name) : json_null());
        has_names |= name[0] != '\0';
    }
    if (has_names)
        json_object_set(item, "dimensions", names);
    int time = time_dimension(dimensions);
    if (time >= 0)
        json_object_set_new(item, "steps", json_integer(max64(dimensions->shape[time], 0)));
}

static void add_array(void *user, const ListedArray *array) {
    Page *page = user;
    bool has_type = array->dimensions >= 0 && !array->obstacle;
    json_t *shape = array->dimensions < 0 ? json_null() : json_array();
    for (int i = 0; i < array->dimensions; i++)
        json_array_append_new(shape, json_integer(max64(array->shape[i], 0)));
    json_t *item =
        json_pack("{so so ss?}", "name", foreign_text_json(array->name), "shape", shape, "dtype",
                  has_type ? dtype_name((pencil_dtype){array->scalar, 1}).text : NULL);
    if (array->named)
        add_dimensions(item, array->named);
    if (array->bytes >= 0)
        json_object_set_new(item, "bytes", json_integer(array->bytes));
    if (array->obstacle)
        json_object_set_new(item, "unreadable", foreign_text_json(array->obstacle));
    if (array->values &&
        (page->values += array->dimensions ? array->shape[0] : 1) <= MAX_RESULT_NUMBERS)
        json_object_set_new(item, "values", values_json(array));
    json_array_append_new(page->items, item);
}

static json_t *listing_json(const Listing *listing, const Lister *lister, json_t *items) {
    if (listing->is_folder) {
        int64_t next = lister->offset + lister->limit;
        return json_pack("{ss so sI so}", "kind", "folder", "entries", items, "total",
                         (json_int_t)listing->entries, "next",
                         next < listing->entries ? json_integer(next) : json_null());
    }
    bool is_abridged = json_array_remove(items, MAX_LISTED_ARRAYS) == 0;
    return json_pack("{ss ss sI so sb}", "kind", "file", "format", FORMAT_NAMES[listing->format],
                     "bytes", (json_int_t)listing->bytes, "arrays", items, "abridged", is_abridged);
}

pencil_status get_files(Exchange *exchange) {
    Page page = {0};
    Lister lister = {
        .user = &page, .limit = DEFAULT_PAGE, .on_entry = add_entry, .on_array = add_array};
    Reader reader = exchange_query(exchange);
    read_key(&reader, "offset", INTEGER(int64_t, 0, INT32_MAX), &lister.offset);
    read_key(&reader, "limit", INTEGER(int64_t, 1, LARGEST_PAGE), &lister.limit);
    TRY(reader_finish(&reader));
    const char *root;
    TRY(dispatcher_data_dir(&exchange->service->dispatcher, &root));
    json_auto_t *items = page.items = json_array();
    Listing listing;
    TRY(list_path(root, exchange->arguments[0], &lister, &listing));
    return reply_json(exchange, 200, listing_json(&listing, &lister, json_incref(items)));
}
