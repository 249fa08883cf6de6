#include "operations/save.h"
#include "operations/file_request.h"
#include "request/element.h"

#include <string.h>

_Static_assert(PENCIL_MAX_SAVED_FIELDS <= MAX_COMMAND_INPUTS, "a command names every saved field");

typedef struct {
    Name fields[PENCIL_MAX_SAVED_FIELDS];
    const char *key; /* that named them */
    FilePayload payload;
    pencil_extra extras[PENCIL_MAX_EXTRAS]; /* the payload's */
} SaveArguments;

static pencil_status add_field(SaveArguments *request, const char *dataset, const json_t *field) {
    int *count = &request->payload.count;
    if (*count == PENCIL_MAX_SAVED_FIELDS)
        return REFUSE(LIMIT_EXCEEDED, "fields", "a file takes at most %d fields", *count);
    TRY(form_parse(NAME, request->key, field, &request->fields[*count]));
    request->payload.names[(*count)++] = dataset ? dataset : json_string_value(field);
    return PENCIL_OK;
}

static pencil_status parse_fields(json_t *one, json_t *many, SaveArguments *request) {
    if (one && many)
        return FAIL_PARAM("fields", "field and fields are both given; give one of them");
    if (!one && !many)
        return REFUSE(MISSING_KEY, "field", "field is missing; give a name, or several in fields");
    request->key = one ? "field" : "fields";
    if (one)
        return add_field(request, NULL, one);
    const char *dataset;
    json_t *field;
    json_object_foreach(many, dataset, field) {
        TRY(add_field(request, dataset, field));
    }
    for (size_t i = 0; !json_is_object(many) && i < list_length(many); i++)
        TRY(add_field(request, NULL, list_item(many, i)));
    return request->payload.count > 0 ? PENCIL_OK
                                      : FAIL_PARAM("fields", "fields is empty; name at least one");
}

static pencil_status take_reals(Kept **kept, const char *key, const json_t *list,
                                const double **values, int64_t *count) {
    double *reals;
    *count = (int64_t)list_length(list);
    TRY(keep_zeros(kept, (size_t)*count * sizeof *reals, &reals));
    *values = reals;
    for (int64_t i = 0; i < *count; i++)
        if (!real_value(list_item(list, (size_t)i), &reals[i]))
            return FAIL_PARAM(key, "%s has %s; give a number, or a list of numbers", key,
                              phrase_value(list_item(list, (size_t)i)).text);
    return PENCIL_OK;
}

/* Of i64 if every number is written as an integer, and otherwise of f64. */
static pencil_status take_extra(Kept **kept, const json_t *list, pencil_extra *extra) {
    const double *reals;
    TRY(take_reals(kept, "extras", list, &reals, &extra->count));
    bool are_integers = extra->count > 0;
    for (int64_t i = 0; i < extra->count; i++)
        are_integers = are_integers && json_is_integer(list_item(list, (size_t)i));
    for (int64_t i = 0; are_integers && i < extra->count; i++)
        memcpy((double *)reals + i, &(int64_t){json_integer_value(list_item(list, (size_t)i))},
               sizeof(int64_t));
    extra->values = reals;
    extra->scalar = are_integers ? PENCIL_I64 : PENCIL_F64;
    extra->is_scalar = !json_is_array(list);
    return PENCIL_OK;
}

static pencil_status check_is_object(const char *key, const json_t *lists) {
    if (lists && !json_is_object(lists))
        return FAIL_PARAM(key, "%s is %s; give an object, as in {\"z\": [0.5, 1.5]}", key,
                          phrase_value(lists).text);
    return PENCIL_OK;
}

static pencil_status take_lists(Kept **kept, json_t *coordinates, json_t *extras,
                                SaveArguments *request) {
    pencil_file *file = &request->payload.file;
    TRY(check_is_object("coordinates", coordinates));
    TRY(check_is_object("extras", extras));
    if (json_object_size(extras) > PENCIL_MAX_EXTRAS)
        return REFUSE(LIMIT_EXCEEDED, "extras", "a file takes at most %d extras",
                      PENCIL_MAX_EXTRAS);
    const char *name;
    json_t *list;
    json_object_foreach(coordinates, name, list) {
        int dim = name_index(AXIS_NAMES, name);
        if (dim < 0)
            return FAIL_PARAM("coordinates", "coordinates has \"%.64s\"; give x, y or z", name);
        if (!json_is_null(list))
            TRY(take_reals(kept, "coordinates", list, &file->coordinates[dim],
                           &file->coordinate_counts[dim]));
    }
    file->extras = request->extras;
    json_object_foreach(extras, name, list) {
        request->extras[file->extra_count].name = name;
        if (!json_is_null(list))
            TRY(take_extra(kept, list, &request->extras[file->extra_count++]));
    }
    return PENCIL_OK;
}

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    (void)cluster;
    SaveArguments *request = arguments;
    pencil_file *file = &request->payload.file;
    json_t *field = read_any(reader, "field"), *fields = read_any(reader, "fields");
    json_t *trailer = read_any(reader, "trailer_values");
    json_t *coordinates = read_any(reader, "coordinates"), *extras = read_any(reader, "extras");
    const json_t *time = read_any(reader, "time");
    read_key(reader, "overwrite", BOOLEAN, &file->overwrite);
    read_key(reader, "xdmf", BOOLEAN, &file->xdmf);
    TRY(read_file_request(reader, file));
    TRY(parse_fields(field, fields, request));
    file->has_time = time;
    if (time && !real_value(time, &file->time))
        return FAIL_PARAM("time", "time is %s; give a number", phrase_value(time).text);
    int64_t count;
    TRY(take_reals(reader->kept, "trailer_values", trailer, &file->trailer_values, &count));
    file->trailer_count = (int)count;
    TRY(take_lists(reader->kept, coordinates, extras, request));
    return resolve_save(file);
}

static pencil_placement placement_of(const Field *field) {
    pencil_placement placement = {.has_time = field->placement.has_time,
                                  .time = field->placement.time};
    for (int dim = 0; dim < 3; dim++) {
        placement.coordinates[dim] = field_coordinates(field, dim);
        placement.coordinate_counts[dim] = field->grid.settings.gdims[dim];
    }
    return placement;
}

static pencil_status run_save(Run *run, const void *arguments) {
    const SaveArguments *request = arguments;
    FilePayload payload = request->payload;
    TRY(dispatcher_data_dir(run->dispatcher, &payload.file.root));
    Command command = {.kind = COMMAND_SAVE};
    SavedArray arrays[PENCIL_MAX_SAVED_FIELDS];
    pencil_placement placements[PENCIL_MAX_SAVED_FIELDS];
    payload.file.placements = placements;
    for (int i = 0; i < payload.count; i++) {
        Field field;
        TRY(catalog_get(&run->dispatcher->fields, request->key, request->fields[i].text, &field));
        pencil_description description = describe(&field);
        placements[i] = placement_of(&field);
        TRY(save_array(&payload.file, &description, i, payload.names[i], &arrays[i]));
        command.inputs[i] = field.id;
    }
    TRY(check_saved_arrays(&payload.file, arrays, payload.count));
    return run_file_command(run, &command, &payload, NULL);
}

const Operation SAVE = {
    .name = "save", .argument_bytes = sizeof(SaveArguments), .decode = decode, .run = run_save};
