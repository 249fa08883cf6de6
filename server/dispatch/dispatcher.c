#include "dispatch/dispatcher.h"

#include "base/log.h"

#include <unistd.h>

void dispatcher_init(Dispatcher *dispatcher, Worker *worker) {
    *dispatcher = (Dispatcher){.worker = worker, .cluster = worker_cluster(worker)};
    inbox_init(&dispatcher->inbox);
    catalog_init(&dispatcher->grids, "grid", GRID_NOT_FOUND, sizeof(Grid));
    catalog_init(&dispatcher->fields, "field", FIELD_NOT_FOUND, sizeof(Field));
    if (dispatcher->cluster->most_fields < MAX_NAMES) {
        dispatcher->fields.most = (size_t)dispatcher->cluster->most_fields;
        dispatcher->fields.why_no_more = dispatcher->cluster->most_fields_reason;
    }
}

void dispatcher_free(Dispatcher *dispatcher) {
    for (Field field = {0}; catalog_next(&dispatcher->fields, field.name.text, &field);)
        placement_free(&field.placement);
    catalog_free(&dispatcher->grids);
    catalog_free(&dispatcher->fields);
}

ObjectId dispatcher_new_id(Dispatcher *dispatcher) {
    return ++dispatcher->last_id;
}

static void begin_command(Dispatcher *dispatcher) {
    dispatcher->running_command = ++dispatcher->last_command;
}

static void end_command(Dispatcher *dispatcher) {
    if (atomic_exchange(&dispatcher->running_command, 0) == 0)
        for (;;) /* Its waiters have been answered and are gone, and the process is about to end. */
            pause();
}

pencil_status dispatch(Dispatcher *dispatcher, const Command *command, CommandResult *result) {
    if (result)
        result->is_cancelled = dispatcher->is_cancelled;
    begin_command(dispatcher);
    pencil_status status = worker_run(dispatcher->worker, command, result);
    end_command(dispatcher);
    return status;
}

void dispatch_interlude(Dispatcher *dispatcher, bool lets_pass) {
    end_command(dispatcher);
    inbox_share_turn(&dispatcher->inbox, lets_pass);
    begin_command(dispatcher);
}

void dispatch_tidy(Dispatcher *dispatcher, const Command *command) {
    pencil_error first = *pencil_last_error();
    if (dispatch(dispatcher, command, NULL) != PENCIL_OK)
        log_line("could not release memory: %s", pencil_last_error()->message);
    restore_failure(&first);
}

bool dispatcher_abandon(Dispatcher *dispatcher, int64_t command) {
    return command != 0 &&
           atomic_compare_exchange_strong(&dispatcher->running_command, &command, 0);
}

pencil_status dispatcher_data_dir(const Dispatcher *dispatcher, const char **folder) {
    *folder = worker_data_dir(dispatcher->worker);
    if (**folder)
        return PENCIL_OK;
    return REFUSE(PENCIL_PATH_FORBIDDEN, "path",
                  "the service was started without --data-dir, so it loads and saves nothing");
}

json_t *dispatcher_versions_json(const Dispatcher *dispatcher) {
    const ClusterFacts *cluster = dispatcher->cluster;
    json_t *versions = json_pack("{ss}", "pencild", PENCIL_VERSION);
    for (int i = 0; i < cluster->library_count; i++)
        json_object_set_new(versions, cluster->libraries[i].name,
                            foreign_text_json(cluster->libraries[i].version));
    return versions;
}

/* How many ranks each kind of device has. */
static json_t *devices_json(const ClusterFacts *cluster) {
    json_t *devices = json_object();
    for (int rank = 0; rank < cluster->ranks; rank++) {
        const char *name = cluster->workers[rank].device_name;
        json_int_t earlier = json_integer_value(json_object_get(devices, name));
        json_object_set_new(devices, name, json_integer(earlier + 1));
    }
    return devices;
}

json_t *dispatcher_machine_json(const Dispatcher *dispatcher) {
    const ClusterFacts *cluster = dispatcher->cluster;
    return json_pack(
        "{si si ss so si sb sI so}", "ranks", cluster->ranks, "nodes", cluster->nodes, "device",
        DEVICE_NAMES[cluster->device], "devices", devices_json(cluster), "ranks_per_device",
        cluster->ranks_per_device, "cuda_aware_mpi", cluster->cuda_aware_mpi, "max_message_bytes",
        (json_int_t)cluster->max_message_bytes, "versions", dispatcher_versions_json(dispatcher));
}
