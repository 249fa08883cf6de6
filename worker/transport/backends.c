/* The tables of transports and backends, and which of them work here. */
#include "base/names.h"
#include "context.h"
#include "transport.h"

#include <stdio.h>

static const Transport *const TRANSPORTS[TRANSPORT_COUNT] = {
    [TRANSPORT_MPI_P2P] = &MPI_P2P_TRANSPORT,
    [TRANSPORT_MPI_A2A] = &MPI_A2A_TRANSPORT,
    [TRANSPORT_NCCL] = &NCCL_TRANSPORT,
    [TRANSPORT_NVSHMEM] = &NVSHMEM_TRANSPORT,
};

static const Backend TRANSPOSE_BACKENDS[PENCIL_TRANSPOSE_BACKEND_COUNT] = {
    [PENCIL_TRANSPOSE_AUTO] = {.automatic = true},
    [PENCIL_TRANSPOSE_MPI_P2P] = {.transport = TRANSPORT_MPI_P2P},
    [PENCIL_TRANSPOSE_MPI_P2P_PL] = {.transport = TRANSPORT_MPI_P2P, .pipelined = true},
    [PENCIL_TRANSPOSE_MPI_A2A] = {.transport = TRANSPORT_MPI_A2A},
    [PENCIL_TRANSPOSE_NCCL] = {.transport = TRANSPORT_NCCL},
    [PENCIL_TRANSPOSE_NCCL_PL] = {.transport = TRANSPORT_NCCL, .pipelined = true},
    [PENCIL_TRANSPOSE_NVSHMEM] = {.transport = TRANSPORT_NVSHMEM},
    [PENCIL_TRANSPOSE_NVSHMEM_PL] = {.transport = TRANSPORT_NVSHMEM, .pipelined = true},
    [PENCIL_TRANSPOSE_NVSHMEM_SM] = {.transport = TRANSPORT_NVSHMEM, .by_kernel = true},
    [PENCIL_TRANSPOSE_DIRECT] = {.reads_node = true},
};

static const Backend HALO_BACKENDS[PENCIL_HALO_BACKEND_COUNT] = {
    [PENCIL_HALO_AUTO] = {.automatic = true},
    [PENCIL_HALO_MPI] = {.transport = TRANSPORT_MPI_P2P},
    [PENCIL_HALO_MPI_BLOCKING] = {.transport = TRANSPORT_MPI_P2P, .one_by_one = true},
    [PENCIL_HALO_NCCL] = {.transport = TRANSPORT_NCCL},
    [PENCIL_HALO_NVSHMEM] = {.transport = TRANSPORT_NVSHMEM},
    [PENCIL_HALO_NVSHMEM_BLOCKING] = {.transport = TRANSPORT_NVSHMEM, .one_by_one = true},
    [PENCIL_HALO_DIRECT] = {.reads_node = true},
};

const Transport *transport_of(TransportId id) {
    return TRANSPORTS[id];
}

static bool is_available(const pencil_context *context, TransportId id) {
    return context->links[id].unavailable[0] == '\0';
}

void rule_out_transport(pencil_context *context, TransportId id, const char *reason) {
    Link *link = &context->links[id];
    if (is_available(context, id))
        snprintf(link->unavailable, sizeof link->unavailable, "%.399s", reason);
}

pencil_status probe_transports(pencil_context *context) {
    for (TransportId id = 0; id < TRANSPORT_COUNT; id++) {
        if (!TRANSPORTS[id]->probe)
            continue;
        pencil_status status = team_vote(
            &context->team, TRANSPORTS[id]->probe(context, context->links[id].version), NULL);
        if (status == PENCIL_UNAVAILABLE)
            rule_out_transport(context, id, pencil_last_error()->message);
        else
            TRY(status);
    }
    return PENCIL_OK;
}

void disconnect_transport(pencil_context *context, TransportId id) {
    if (context->links[id].state)
        TRANSPORTS[id]->disconnect(context, context->links[id].state);
    context->links[id].state = NULL;
}

pencil_status connect_transport(pencil_context *context, TransportId id) {
    if (context->links[id].state)
        return PENCIL_OK;
    pencil_status status = team_vote(
        &context->team, TRANSPORTS[id]->connect(context, &context->links[id].state), NULL);
    if (status != PENCIL_OK)
        disconnect_transport(context, id);
    context->links[id].has_failed |= status != PENCIL_OK && status != PENCIL_NO_MEMORY;
    return status;
}

pencil_status review_transport(pencil_context *context, TransportId id, pencil_status status) {
    if (status != PENCIL_OK && TRANSPORTS[id]->abandon) {
        TRANSPORTS[id]->abandon(context->links[id].state);
        disconnect_transport(context, id);
        context->links[id].has_failed = true;
    }
    return status;
}

bool transport_is_sound(const pencil_context *context, TransportId id) {
    return is_available(context, id) && !context->links[id].has_failed;
}

void disconnect_transports(pencil_context *context) {
    for (TransportId id = 0; id < TRANSPORT_COUNT; id++)
        disconnect_transport(context, id);
}

static Backend resolve(const pencil_context *context, Backend backend, const char *name) {
    backend.name = name;
    if (backend.automatic) {
        bool prefers_nccl =
            context->auto_prefers_nccl && transport_is_sound(context, TRANSPORT_NCCL);
        backend.reads_node = context->auto_reads_node;
        backend.transport = prefers_nccl ? TRANSPORT_NCCL : TRANSPORT_MPI_P2P;
    }
    return backend;
}

Backend transpose_backend(const pencil_context *context, pencil_transpose_backend which) {
    return resolve(context, TRANSPOSE_BACKENDS[which], TRANSPOSE_BACKEND_NAMES[which]);
}

Backend halo_backend(const pencil_context *context, pencil_halo_backend which) {
    Backend backend = resolve(context, HALO_BACKENDS[which], HALO_BACKEND_NAMES[which]);
    backend.for_halos = true;
    return backend;
}

const char *backend_unavailable(const pencil_context *context, const Backend *backend) {
    if (backend->automatic)
        return NULL;
    if (!backend->reads_node)
        return is_available(context, backend->transport)
                   ? NULL
                   : context->links[backend->transport].unavailable;
    if (context->team.nodes > 1)
        return "the ranks are on several nodes; auto reads directly within each node";
    return context->maps_peers ? NULL : context->mapping_reason;
}

pencil_status connect_backend(pencil_context *context, Backend *backend) {
    pencil_status status = connect_transport(context, backend->transport);
    if (status != PENCIL_NCCL_ERROR || !backend->automatic)
        return status;

    backend->transport = TRANSPORT_MPI_P2P;
    return connect_transport(context, backend->transport);
}

void name_backend(const pencil_context *context, const Backend *backend, char name[24]) {
    const Team *team = &context->team;
    const char *mpi = backend->for_halos ? "mpi" : "mpi_p2p";
    const char *transport = backend->transport == TRANSPORT_NCCL ? "nccl" : mpi;
    if (!backend->automatic)
        snprintf(name, 24, "%s", backend->name);
    else if (backend->reads_node && team->nodes == 1)
        snprintf(name, 24, "direct");
    else
        snprintf(name, 24, "%s%s", backend->reads_node && team->nodes < team->size ? "direct+" : "",
                 transport);
}

static pencil_status check_backend(const pencil_context *context, Backend backend) {
    const char *reason = backend_unavailable(context, &backend);
    if (!reason)
        return PENCIL_OK;
    record_failure(PENCIL_UNAVAILABLE, "backend", "%s is not available here: %s", backend.name,
                   reason);
    return PENCIL_UNAVAILABLE;
}

pencil_status pencil_check_transpose_backend(const pencil_context *context,
                                             pencil_transpose_backend backend) {
    REQUIRE(context);
    if ((unsigned)backend >= PENCIL_TRANSPOSE_BACKEND_COUNT)
        return FAIL_PARAM("backend", "%d is not a transpose backend", (int)backend);
    return check_backend(context, transpose_backend(context, backend));
}

pencil_status pencil_check_halo_backend(const pencil_context *context,
                                        pencil_halo_backend backend) {
    REQUIRE(context);
    if ((unsigned)backend >= PENCIL_HALO_BACKEND_COUNT)
        return FAIL_PARAM("backend", "%d is not a halo backend", (int)backend);
    return check_backend(context, halo_backend(context, backend));
}
