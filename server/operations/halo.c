#include "operations/halo.h"
#include "operations/operation.h"
#include "request/settings.h"

typedef struct {
    Name field;
    pencil_halo_options options;
} Halo;

static pencil_status decode(Reader *reader, const ClusterFacts *cluster, void *arguments) {
    Halo *halo = arguments;
    bool axes[3] = {true, true, true};
    require_key(reader, "field", NAME, &halo->field);
    read_key(reader, "periodic", TUPLE(3, BOOLEAN), halo->options.periodic);
    read_key(reader, "axes", AXES, axes);
    read_key(reader, "sides", TUPLE(3, CHOICE(SIDES_NAMES)), halo->options.sides);
    read_key(reader, "backend", CHOICE(HALO_BACKEND_NAMES), &halo->options.backend);
    read_key(reader, "force_exchange", BOOLEAN, &halo->options.force_exchange);
    TRY(reader_finish(reader));
    for (int dim = 0; dim < 3; dim++)
        if (!axes[dim])
            halo->options.sides[dim] = PENCIL_SIDES_NONE;
    return check_halo_backend(cluster, "backend", halo->options.backend);
}

static pencil_status run_halo(Run *run, const void *arguments) {
    const Halo *halo = arguments;
    Field field;
    TRY(catalog_get(&run->dispatcher->fields, "field", halo->field.text, &field));
    TRY(check_halo(&field.grid.settings, &field.settings, &halo->options));
    Command command = {
        .kind = COMMAND_HALO, .inputs = {field.id}, .payload = PAYLOAD(halo->options)};
    int64_t bytes = 0;
    CommandResult moved = {.values = &bytes};
    TRY(dispatch(run->dispatcher, &command, &moved));
    json_object_set_new(run->result, "backend", json_string(moved.report.backend));
    run_report_movement(run, bytes, moved.report.ms);
    return PENCIL_OK;
}

const Operation HALO = {
    .name = "halo", .argument_bytes = sizeof(Halo), .decode = decode, .run = run_halo};
