/* The service itself: its health, its ranks, its specification and its end. */
#include "base/log.h"
#include "base/metrics.h"
#include "elements/dtype.h"
#include "geometry/decomposition.h"
#include "request/document.h"
#include "routes/handlers.h"

#include <inttypes.h>
#include <string.h>

__asm__(".pushsection .rodata\n"
        "pencild_specification: .incbin \"" OPENAPI_PATH "\"\n"
        ".byte 0\n"
        ".popsection");
extern const char pencild_specification[] __attribute__((visibility("hidden")));

static pencil_status reply_fixed(Exchange *exchange, int status, const char *type,
                                 const char *text) {
    return reply_constant(exchange, status, type, text, strlen(text));
}

pencil_status get_health(Exchange *exchange) {
    return reply_fixed(exchange, 200, JSON_TYPE, "{\"status\":\"ok\"}\n");
}

pencil_status get_readiness(Exchange *exchange) {
    if (exchange->service->dispatcher.inbox.phase != INBOX_OPEN)
        return REFUSE(SHUTTING_DOWN, "", "the service is shutting down");
    return reply_fixed(exchange, 200, JSON_TYPE, "{\"status\":\"ready\"}\n");
}

pencil_status get_specification(Exchange *exchange) {
    return reply_fixed(exchange, 200, "application/yaml", pencild_specification);
}

pencil_status post_shutdown(Exchange *exchange) {
    TRY(reader_finish(&(Reader){.object = exchange->body}));
    log_line("asked to shut down: stopping once the running job has ended");
    service_stop(exchange->service, false);
    return reply_fixed(exchange, 202, JSON_TYPE, "{\"status\":\"stopping\"}\n");
}

pencil_status get_dtypes(Exchange *exchange) {
    json_t *dtypes = json_array();
    for (int i = 0; i < DTYPE_COUNT; i++) {
        pencil_dtype dtype = dtype_at(i);
        json_array_append_new(dtypes, json_pack("{ss si si}", "name", dtype_name(dtype).text,
                                                "lanes", dtype.lanes, "bytes", dtype_bytes(dtype)));
    }
    return reply_json(exchange, 200, json_pack("{so}", "dtypes", dtypes));
}

static json_t *workers_json(const Dispatcher *dispatcher) {
    json_t *workers = json_array();
    for (int rank = 0; rank < dispatcher->cluster->ranks; rank++) {
        const RankFacts *facts = &dispatcher->cluster->workers[rank];
        RankMemory memory = worker_memory(dispatcher->worker, rank);
        json_array_append_new(
            workers, json_pack("{si so sI so sI sI sI}", "rank", rank, "host",
                               foreign_text_json(facts->host), "pid", (json_int_t)facts->pid,
                               "device_name", foreign_text_json(facts->device_name), "memory_used",
                               (json_int_t)memory.used, "memory_pooled", (json_int_t)memory.pooled,
                               "memory_limit", (json_int_t)facts->memory_limit));
    }
    return workers;
}

static json_t *links_json(const ClusterFacts *cluster) {
    json_t *links = json_array();
    for (int rank = 0; rank < cluster->ranks; rank++)
        for (int i = 0; i < cluster->workers[rank].link_count; i++) {
            const LinkFacts *link = &cluster->workers[rank].links[i];
            json_array_append_new(links, json_pack("{si si ss so}", "from", link->from, "to", rank,
                                                   "backend", link->backend, "gb_per_s",
                                                   measure_json(link->gb_per_s)));
        }
    return links;
}

/* All but auto, which is the first. */
static json_t *backends_json(const char *const names[], const char *const reasons[]) {
    json_t *backends = json_array();
    for (int i = 1; names[i]; i++)
        json_array_append_new(backends, json_pack("{ss sb ss?}", "name", names[i], "available",
                                                  !reasons[i], "reason", reasons[i]));
    return backends;
}

static json_t *limits_json(const Service *service) {
    return json_pack("{si si si si si si si si si si si si sI sf sf}", "fields",
                     (int)service->dispatcher.fields.most, "json_body_bytes", MAX_JSON_BYTES,
                     "axis_points", MAX_AXIS_POINTS, "decompose_ranks", MAX_DECOMPOSE_RANKS,
                     "queued_jobs", MAX_QUEUED_JOBS, "queued_bytes", MAX_QUEUED_BYTES,
                     "remembered_jobs", MAX_REMEMBERED_JOBS, "pipeline_steps", MAX_PIPELINE_STEPS,
                     "sweep_cases", MAX_SWEEP_CASES, "result_numbers", MAX_RESULT_NUMBERS, "names",
                     MAX_NAMES, "connections", service->site.connections.limit, "message_bytes",
                     (json_int_t)service->dispatcher.cluster->max_message_bytes, "op_timeout_s",
                     service->options.op_timeout, "idle_timeout_s", service->options.idle_timeout);
}

pencil_status get_cluster(Exchange *exchange) {
    Service *service = exchange->service;
    const ClusterFacts *cluster = service->dispatcher.cluster;
    return reply_json(
        exchange, 200,
        json_pack(
            "{si si ss ss? si sb ss? si so so so so s{ss sb ss?} s{ss sb ss?} s{ss sb ss?} sb so "
            "so}",
            "ranks", cluster->ranks, "nodes", cluster->nodes, "device",
            DEVICE_NAMES[cluster->device], "device_reason", cluster->device_reason,
            "ranks_per_device", cluster->ranks_per_device, "cuda_aware_mpi",
            cluster->cuda_aware_mpi, "auto_backend", cluster->auto_reason, "queued_jobs",
            scheduler_queue_depth(&service->scheduler), "workers",
            workers_json(&service->dispatcher), "links", links_json(cluster), "transpose_backends",
            backends_json(TRANSPOSE_BACKEND_NAMES, cluster->transpose_unavailable), "halo_backends",
            backends_json(HALO_BACKEND_NAMES, cluster->halo_unavailable), "fft", "name",
            cluster->fft_library, "available", !cluster->fft_unavailable, "reason",
            cluster->fft_unavailable, "hdf5", "name", "hdf5", "available",
            !cluster->hdf5_unavailable, "reason", cluster->hdf5_unavailable, "expressions", "name",
            cluster->expression_library, "available", !cluster->expressions_unavailable, "reason",
            cluster->expressions_unavailable, "has_data_dir",
            worker_data_dir(service->dispatcher.worker)[0] != '\0', "versions",
            dispatcher_versions_json(&service->dispatcher), "limits", limits_json(service)));
}

static void print_memory(FILE *out, const Dispatcher *dispatcher) {
    static const char *const GAUGES[][2] = {
        {"memory_used_bytes", "Memory of a rank that fields and open transfers hold."},
        {"memory_pooled_bytes", "Memory of a rank that spare buffers and workspaces hold."},
        {"memory_limit_bytes", "Memory that a rank may use."}};
    for (int i = 0; i < COUNT_OF(GAUGES); i++) {
        metrics_print_heading(out, GAUGES[i][0], "gauge", GAUGES[i][1]);
        for (int rank = 0; rank < dispatcher->cluster->ranks; rank++) {
            RankMemory memory = worker_memory(dispatcher->worker, rank);
            int64_t values[] = {memory.used, memory.pooled,
                                dispatcher->cluster->workers[rank].memory_limit};
            fprintf(out, "pencild_%s{rank=\"%d\"} %" PRId64 "\n", GAUGES[i][0], rank, values[i]);
        }
    }
}

static void print_connections(FILE *out, const Connections *connections) {
    static const char *const REASONS[CLOSURE_COUNT] = {
        [GAVE_WAY] = "gave_way", [TIMED_OUT] = "no_token_in_time", [TURNED_AWAY] = "turned_away"};
    metrics_print_value(out, "open_connections", "gauge", "Connections that are open.",
                        connections->open);
    metrics_print_heading(
        out, "dropped_connections_total", "counter",
        "Connections that were closed to keep room for others, or for want of it.");
    for (int i = 0; i < CLOSURE_COUNT; i++)
        fprintf(out, "pencild_dropped_connections_total{reason=\"%s\"} %" PRId64 "\n", REASONS[i],
                connections->closures[i]);
}

static pencil_status print_metrics(FILE *out, const void *subject) {
    Service *service = ((const Exchange *)subject)->service;
    Dispatcher *dispatcher = &service->dispatcher;
    WorkerCounters counters = worker_counters(dispatcher->worker);
    metrics_print(out);
    print_memory(out, dispatcher);
    metrics_print_value(out, "queue_depth", "gauge", "Jobs that are waiting for their turn.",
                        scheduler_queue_depth(&service->scheduler));
    metrics_print_value(out, "open_requests", "gauge", "HTTP requests that have not ended.",
                        service->site.requests_open);
    print_connections(out, &service->site.connections);
    metrics_print_value(out, "dropped_log_lines_total", "counter",
                        "Lines that the log did not take.", log_dropped_lines());
    metrics_print_value(out, "grids", "gauge", "Grids that exist.",
                        (int64_t)catalog_count(&dispatcher->grids));
    metrics_print_value(out, "fields", "gauge", "Fields that exist.",
                        (int64_t)catalog_count(&dispatcher->fields));
    metrics_print_value(out, "votes_total", "counter", "Barriers at which all ranks met.",
                        counters.votes);
    metrics_print_value(out, "plan_cache_hits_total", "counter",
                        "Operations that were prepared already.", counters.plan_hits);
    metrics_print_value(out, "plan_cache_misses_total", "counter",
                        "Operations that had to be prepared.", counters.plan_misses);
    return PENCIL_OK;
}

pencil_status get_metrics(Exchange *exchange) {
    return reply_printed(exchange, 200, "text/plain; version=0.0.4; charset=utf-8", print_metrics,
                         exchange);
}
