/* What rank 0 knows about the other ranks. */
#include "base/scope.h"
#include "expression.h"
#include "files/hdf5_link.h"
#include "fourier.h"
#include "script/call.h"
#include "state.h"
#include "transport/transport.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void add_library(ClusterFacts *cluster, const char *name, const char *version) {
    if (version[0] == '\0')
        return;
    LibraryVersion *library = &cluster->libraries[cluster->library_count++];
    snprintf(library->name, sizeof library->name, "%s", name);
    snprintf(library->version, sizeof library->version, "%.95s", version);
}

static pencil_status list_libraries(const pencil_context *context, ClusterFacts *cluster) {
    char mpi[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    TRY(MPI_CALL(MPI_Get_library_version, mpi, &length));
    mpi[strcspn(mpi, ",\n")] = '\0';
    add_library(cluster, "mpi", mpi);
    add_library(cluster, "cuda", context->device->version);
    add_library(cluster, "nccl", context->links[TRANSPORT_NCCL].version);
    add_library(cluster, "nvshmem", context->links[TRANSPORT_NVSHMEM].version);
    return PENCIL_OK;
}

static void list_backends(const pencil_context *context, ClusterFacts *cluster) {
    for (pencil_transpose_backend i = 0; i < PENCIL_TRANSPOSE_BACKEND_COUNT; i++) {
        Backend backend = transpose_backend(context, i);
        cluster->transpose_unavailable[i] = backend_unavailable(context, &backend);
    }
    for (pencil_halo_backend i = 0; i < PENCIL_HALO_BACKEND_COUNT; i++) {
        Backend backend = halo_backend(context, i);
        cluster->halo_unavailable[i] = backend_unavailable(context, &backend);
    }
}

static const char *keep_reason(char reason[REASON_BYTES]) {
    snprintf(reason, REASON_BYTES, "%s", pencil_last_error()->message);
    return reason;
}

/* Gives NULL if the library has loaded on all ranks, and otherwise why not. */
static const char *probe_library(Worker *worker, const char *name,
                                 pencil_status (*load)(char version[32]),
                                 char reason[REASON_BYTES]) {
    char version[32];
    if (team_vote(&worker->context->team, load(version), NULL) != PENCIL_OK)
        return keep_reason(reason);
    add_library(&worker->cluster, name, version);
    return NULL;
}

static void probe_optional_parts(Worker *worker) {
    ClusterFacts *cluster = &worker->cluster;
    const Device *device = worker->context->device;
    if (worker->context->team.rank == 0 && hdf5_find_program((char[PATH_MAX]){0}) != PENCIL_OK)
        cluster->hdf5_unavailable = keep_reason(worker->hdf5_reason);
    cluster->fft_library = device->fourier->library;
    cluster->fft_unavailable =
        probe_library(worker, cluster->fft_library, device->fourier->load, worker->fft_reason);
    cluster->expression_library = device->expressions->library;
    cluster->expressions_unavailable = probe_library(
        worker, cluster->expression_library, device->expressions->load, worker->expressions_reason);
}

static void list_links(const pencil_context *context, RankFacts *facts) {
    _Static_assert(sizeof facts->links / sizeof *facts->links == MOST_LINKS, "room for all");
    facts->link_count = context->speed_count;
    for (int i = 0; i < context->speed_count; i++) {
        const LinkSpeed *speed = &context->speeds[i];
        LinkFacts *link = &facts->links[i];
        *link = (LinkFacts){.from = speed->from, .gb_per_s = speed->gb_per_s};
        snprintf(link->backend, sizeof link->backend, "%s", speed->backend);
    }
}

pencil_status survey_cluster(Worker *worker) {
    Team *team = &worker->context->team;
    int rows = team->rank == 0 ? team->size : 0;
    pencil_status status;
    worker->facts = team_calloc(team, rows, sizeof *worker->facts, &status);
    TRY(status);
    worker->memory = team_calloc(team, 2 * (int64_t)rows, sizeof *worker->memory, &status);
    TRY(status);
    worker->gathered = worker->memory + rows;

    pencil_context_info info;
    TRY(pencil_context_describe(worker->context, &info));
    RankFacts mine = {.pid = getpid(), .memory_limit = info.memory_limit};
    gethostname(mine.host, sizeof mine.host - 1);
    snprintf(mine.device_name, sizeof mine.device_name, "%s", info.device_name);
    list_links(worker->context, &mine);
    TRY(MPI_CALL(MPI_Gather, &mine, sizeof mine, MPI_BYTE, worker->facts, sizeof mine, MPI_BYTE, 0,
                 team->all));
    worker->cluster = (ClusterFacts){.ranks = info.ranks,
                                     .nodes = info.nodes,
                                     .ranks_per_device = info.ranks_per_device,
                                     .device = info.device,
                                     .device_reason = info.device_reason,
                                     .auto_reason = info.auto_reason,
                                     .cuda_aware_mpi = info.cuda_aware_mpi,
                                     .max_message_bytes = info.max_message_bytes,
                                     .workers = worker->facts};
    list_backends(worker->context, &worker->cluster);
    probe_optional_parts(worker);
    return list_libraries(worker->context, &worker->cluster);
}

pencil_status report_memory(Worker *worker) {
    Team *team = &worker->context->team;
    pencil_context_info info;
    TRY(pencil_context_describe(worker->context, &info));
    RankMemory mine = {info.memory_used, info.memory_pooled};
    if (worker->reported_changes == worker->context->pool.changes)
        return PENCIL_OK;
    worker->reported_changes = worker->context->pool.changes;
    MPI_Request request;
    TRY(MPI_CALL(MPI_Igather, &mine, sizeof mine, MPI_BYTE, worker->gathered, sizeof mine, MPI_BYTE,
                 0, team->all, &request));
    TRY(team_wait(team, 1, &request));
    if (team->rank == 0) {
        HOLD(&worker->memory_lock);
        memcpy(worker->memory, worker->gathered, team->size * sizeof mine);
    }
    return PENCIL_OK;
}

const ClusterFacts *worker_cluster(const Worker *worker) {
    return &worker->cluster;
}

RankMemory worker_memory(const Worker *worker, int rank) {
    HOLD((pthread_mutex_t *)&worker->memory_lock);
    return worker->memory[rank];
}

WorkerCounters worker_counters(const Worker *worker) {
    const pencil_context *context = worker->context;
    return (WorkerCounters){context->prepared->hits, context->prepared->misses, context->team.votes,
                            context->team.progress};
}

int worker_stuck_rank(const Worker *worker) {
    return team_silent_rank(&worker->context->team);
}
