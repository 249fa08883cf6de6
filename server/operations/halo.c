#include "operations/halo.h"
#include "operations/operation.h"
#include "request/settings.h"

typedef struct {
    Name fields[PENCIL_MAX_HALO_FIELDS];
    int count;
    const char *key; /* that named them */
    pencil_halo_options options;
} Halo;

_Static_assert(PENCIL_MAX_HALO_FIELDS <= MAX_COMMAND_INPUTS, "each field is an input");

static pencil_status parse_fields(json_t *one, json_t *many, Halo *halo) {
    if (one && many)
        return FAIL_PARAM("fields", "field and fields are both given; give one of them");
    if (!one && !many)
        return REFUSE(MISSING_KEY, "field", "field is missing; give a name, or several in fields");
    halo->key = one ? "field" : "fields";
    size_t count = one ? 1 : list_length(many);
    if (count == 0)
        return FAIL_PARAM("fields", "fields is empty; name at least one");
    if (count > PENCIL_MAX_HALO_FIELDS)
        return REFUSE(LIMIT_EXCEEDED, "fields", "an update takes at most %d fields",
                      PENCIL_MAX_HALO_FIELDS);
    for (halo->count = 0; halo->count < (int)count; halo->count++)
        TRY(form_parse(NAME, halo->key, one ? one : list_item(many, halo->count),
                       &halo->fields[halo->count]));
    return PENCIL_OK;
}

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    Halo *halo = arguments;
    bool axes[3] = {true, true, true};
    json_t *field = read_any(reader, "field"), *fields = read_any(reader, "fields");
    read_key(reader, "periodic", TUPLE(3, BOOLEAN), halo->options.periodic);
    read_key(reader, "axes", AXES, axes);
    read_key(reader, "sides", TUPLE(3, CHOICE(SIDES_NAMES)), halo->options.sides);
    read_key(reader, "backend", CHOICE(HALO_BACKEND_NAMES), &halo->options.backend);
    read_key(reader, "force_exchange", BOOLEAN, &halo->options.force_exchange);
    TRY(reader_finish(reader));
    TRY(parse_fields(field, fields, halo));
    for (int dim = 0; dim < 3; dim++)
        if (!axes[dim])
            halo->options.sides[dim] = PENCIL_SIDES_NONE;
    return check_halo_backend(cluster, "backend", halo->options.backend);
}

static pencil_status find_fields(Run *run, const Halo *halo, ObjectId *ids) {
    pencil_description first;
    for (int i = 0; i < halo->count; i++) {
        Field field;
        TRY(catalog_get(&run->dispatcher->fields, halo->key, halo->fields[i].text, &field));
        pencil_description described = describe(&field);
        if (i == 0)
            first = described;
        TRY(check_halo_companion(&first, &described, i));
        TRY(check_halo(&described.grid, &described.settings, &halo->options));
        for (int earlier = 0; earlier < i; earlier++)
            if (ids[earlier] == field.id)
                return FAIL_PARAM("fields", "fields names %s twice", field.name.text);
        ids[i] = field.id;
    }
    return PENCIL_OK;
}

static pencil_status run_halo(Run *run, const void *arguments) {
    const Halo *halo = arguments;
    Command command = {.kind = COMMAND_HALO, .payload = PAYLOAD(halo->options)};
    TRY(find_fields(run, halo, command.inputs));
    int64_t bytes = 0;
    CommandResult moved = {.values = &bytes};
    TRY(dispatch(run->dispatcher, &command, &moved));
    json_object_set_new(run->result, "backend", json_string(moved.report.backend));
    run_report_movement(run, bytes, moved.report.ms);
    return PENCIL_OK;
}

const Operation HALO = {
    .name = "halo", .argument_bytes = sizeof(Halo), .decode = decode, .run = run_halo};
