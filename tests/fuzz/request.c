/* Any bytes as a request: a word that names the decoder, a space, and JSON. A body that is accepted
   must mean the same after being written and read again, as it is when a job echoes it. */
#include "fuzz.h"

#include "arrays/array.h"
#include "elements/dtype.h"
#include "geometry/decomposition.h"
#include "geometry/layout.h"
#include "operations/operation.h"
#include "request/array_options.h"
#include "request/document.h"
#include "request/element.h"
#include "request/parsing.h"
#include "request/settings.h"
#include "routes/decompose.h"

#include <string.h>

static const ClusterFacts CLUSTER = {
    .ranks = 12,
    .transpose_unavailable = {[PENCIL_TRANSPOSE_NCCL] = "there is no GPU"},
    .halo_unavailable = {[PENCIL_HALO_NCCL] = "there is no GPU"}};

static const pencil_grid_settings GRID = {.gdims = {9, 8, 7},
                                          .gdims_dist = {9, 8, 7},
                                          .pdims = {3, 4},
                                          .mem_order = {{0, 1, 2}, {1, 2, 0}, {2, 0, 1}}};

static pencil_status decode_grid(json_t *request) {
    Reader reader = {.object = request};
    pencil_grid_settings grid = {0}, again = {0};
    read_grid_settings(&reader, &grid);
    TRY(reader_finish(&reader));
    TRY(grid_resolve(&grid, CLUSTER.ranks));

    reader = (Reader){.object = grid_settings_json(&grid)};
    read_grid_settings(&reader, &again);
    REQUIRE(reader_finish(&reader) == PENCIL_OK && grid_equal(&grid, &again));
    json_decref(reader.object);
    return PENCIL_OK;
}

static pencil_status decode_field(json_t *request) {
    Reader reader = {.object = request};
    pencil_field_settings field = {.dtype = {PENCIL_F64, 1}};
    read_field_settings(&reader, &field);
    json_t *value = read_any(&reader, "value");
    TRY(reader_finish(&reader));
    TRY(field_check(&GRID, &field));
    REQUIRE(field_pencil(&GRID, &field, 0).bytes > 0);
    unsigned char element[PENCIL_MAX_ELEMENT_BYTES];
    return value ? element_parse("value", value, field.dtype, element) : PENCIL_OK;
}

static pencil_status decode_download(json_t *query) {
    Reader reader = {.object = query, .is_query = true};
    pencil_array_options options = {0};
    read_body_options(&reader, WHOLE_FIELD, &options);
    read_slice(&reader, &options.slice);
    TRY(reader_finish(&reader));
    TRY(check_array_options(&options));
    Array array;
    TRY(array_of_field(&options, &GRID, &(pencil_field_settings){.dtype = {PENCIL_U8, 3}},
                       WHOLE_FIELD, &array));
    for (int dim = 0; dim < 3; dim++)
        REQUIRE(array.slice.start[dim] >= 0 && array.slice.count[dim] >= 0 &&
                array.slice.start[dim] + (array.slice.count[dim] - 1) * array.slice.stride[dim] <
                    GRID.gdims[dim]);
    return PENCIL_OK;
}

/* A page of one pencil keeps each run short. */
static pencil_status decode_decompose(json_t *request) {
    if (!json_object_get(request, "limit"))
        json_object_set_new(request, "limit", json_integer(1));
    char *answer = NULL;
    pencil_status status = decompose(request, CLUSTER.ranks, &answer);
    free(answer);
    return status;
}

static pencil_status decode(const char *name, json_t *request) {
    const Operation *operation = operation_find(name);
    if (operation) {
        SCOPED(kept_free) Kept *kept = NULL;
        return operation_decode(operation, request, &CLUSTER, &kept, &(void *){0});
    }
    if (strcmp(name, "grid") == 0)
        return decode_grid(request);
    if (strcmp(name, "field") == 0)
        return decode_field(request);
    return strcmp(name, "download") == 0 ? decode_download(request) : decode_decompose(request);
}

static void check_echo(const char *name, const json_t *request) {
    char *text = document_text(request);
    json_t *again = NULL;
    REQUIRE(text && parse_object(text, strlen(text), &again) == PENCIL_OK);
    REQUIRE(decode(name, again) == PENCIL_OK);
    json_decref(again);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char name[16] = "";
    const uint8_t *space = memchr(data, ' ', size < sizeof name ? size : sizeof name);
    if (!space)
        return 0;
    size_t length = (size_t)(space - data);
    memcpy(name, data, length);

    json_t *request = NULL;
    if (!accepted(parse_object((const char *)space + 1, size - length - 1, &request)))
        return 0;
    if (accepted(decode(name, request)))
        check_echo(name, request);
    json_decref(request);
    return 0;
}
