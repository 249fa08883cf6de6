#include "survey.h"

#include "context.h"
#include "transport/transport.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { RESERVED_FRACTION = 32 }; /* of the free memory is left to MPI, NCCL and page tables */

static bool environment_says(const char *name, const char *value) {
    const char *found = getenv(name);
    return found && strcasecmp(found, value) == 0;
}

static pencil_status open_gpu(pencil_context *context, const pencil_context_options *options,
                              Ballot *gpus) {
    int count = 0;
    TRY(cuda_device_count(&count));
    gpus->word[0] = count;
    return cuda_device_open(options->use_current_gpu ? -1 : context->team.host_rank % count,
                            &context->device);
}

static pencil_status choose_device(pencil_context *context, const pencil_context_options *options) {
    char *reason = context->device_reason;
    size_t room = sizeof context->device_reason;
    if (options->device == PENCIL_DEVICE_CPU) {
        snprintf(reason, room, "the CPU was asked for");
        return PENCIL_OK;
    }
    Ballot gpus = {0};
    pencil_status status = team_vote(&context->team, open_gpu(context, options, &gpus), &gpus);
    /* A caller that has chosen a GPU is about to pass pointers that the CPU cannot follow. */
    bool needs_gpu =
        options->device == PENCIL_DEVICE_CUDA || (options->use_current_gpu && gpus.word[0] > 0);
    if (status == PENCIL_OK) {
        snprintf(reason, room, "every rank has a GPU");
        return status;
    }
    if (needs_gpu) {
        pencil_error error = *pencil_last_error();
        snprintf(error.message, sizeof error.message, "CUDA cannot be used: %.370s",
                 pencil_last_error()->message);
        return restore_failure(&error);
    }
    snprintf(reason, room, "rank %d has no GPU: %s", pencil_last_error()->rank,
             pencil_last_error()->message);
    if (context->device)
        context->device->ops->close(context->device);
    context->device = NULL;
    return PENCIL_OK;
}

static pencil_status open_streams(pencil_context *context) {
    TRY(host_device_open(&context->host));
    if (!context->device)
        context->device = context->host;
    TRY(queue_open(&context->queue, context->device));
    TRY(DEVICE_CALL(context, create_stream, &context->side_stream));
    TRY(DEVICE_CALL(context, create_event, &context->packed, NULL));
    return DEVICE_CALL(context, create_event, &context->moved, NULL);
}

static pencil_status count_device_sharers(pencil_context *context, int *sharers) {
    Team *team = &context->team;
    const size_t bytes = sizeof context->device->identity;
    pencil_status status;
    char *identities = team_calloc(team, team->host_size, (int64_t)bytes, &status);
    if (!identities)
        return status;
    status = team_allgather(team, team->host, context->device->identity, identities, (int)bytes);
    for (int i = 0; i < team->host_size; i++)
        *sharers += strncmp(identities + i * bytes, context->device->identity, bytes) == 0;
    free(identities);
    Ballot most = {{*sharers}};
    status = team_vote(team, status, &most);
    context->ranks_per_device = (int)most.word[0];
    return status;
}

static pencil_status open_pool(pencil_context *context, int64_t limit) {
    int sharers = 0;
    TRY(count_device_sharers(context, &sharers));
    int64_t free_bytes = 0;
    TRY(team_vote(&context->team, DEVICE_CALL(context, free_bytes, &free_bytes), NULL));
    int64_t share = (free_bytes - free_bytes / RESERVED_FRACTION) / max64(sharers, 1);
    context->pool = (Pool){.team = &context->team,
                           .queue = &context->queue,
                           .device = context->device,
                           .host = context->host,
                           .ranks_on_device = sharers,
                           .limit = limit > 0 ? limit : share};
    context->pool.exports =
        (Exports){.team = &context->team,
                  .queue = &context->queue,
                  .switched_off = environment_says("PENCIL_CALLER_MAPPING", "off")};
    return PENCIL_OK;
}

static pencil_status try_peer_mapping(pencil_context *context) {
    bool refused = environment_says("PENCIL_PEER_MAPPING", "off");
    TRY(team_vote(&context->team,
                  refused ? FAIL(PENCIL_UNAVAILABLE, "PENCIL_PEER_MAPPING is off") : PENCIL_OK,
                  NULL));
    Buffer *probe;
    TRY(pool_acquire_uncharged(&context->pool, ALLOCATE_DEVICE, 256, &probe));
    pencil_status status = buffer_map(&context->pool, probe);
    pool_discard(&context->pool, probe);
    return status;
}

/* Asked of the library that was loaded, which on a cluster is often not the one built against. */
static bool mpi_is_cuda_aware(void) {
    int (*query)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
    return query && query() == 1;
}

/* Staged and unstaged ranks would cut their messages differently, so one rank's need binds all. */
static pencil_status choose_staging(pencil_context *context) {
    enum { UNAWARE, STAGES };
    bool aware = context->device->is_cuda &&
                 (environment_says("PENCIL_MPI_STAGING", "off") || mpi_is_cuda_aware());
    bool stages =
        environment_says("PENCIL_MPI_STAGING", "on") || (context->device->is_cuda && !aware);
    Ballot ballot = {{[UNAWARE] = !aware, [STAGES] = stages}};
    TRY(team_vote(&context->team, PENCIL_OK, &ballot));
    context->cuda_aware_mpi = !ballot.word[UNAWARE];
    context->stages_mpi = ballot.word[STAGES];
    return PENCIL_OK;
}

static pencil_status choose_fences(pencil_context *context) {
    Ballot on_host = {
        {environment_says("PENCIL_FENCES", "host") ||
         (context->ranks_per_device > 1 && !environment_says("PENCIL_FENCES", "events"))}};
    TRY(team_vote(&context->team, PENCIL_OK, &on_host));
    context->fences_on_host = on_host.word[0];
    return PENCIL_OK;
}

static pencil_status survey_backends(pencil_context *context) {
    context->maps_peers = try_peer_mapping(context) == PENCIL_OK;
    if (!context->maps_peers)
        snprintf(context->mapping_reason, sizeof context->mapping_reason,
                 "rank %d cannot map its peers' memory: %s", pencil_last_error()->rank,
                 pencil_last_error()->message);
    TRY(choose_staging(context));
    TRY(choose_fences(context));
    TRY(probe_transports(context));
    Backend automatic = transpose_backend(context, PENCIL_TRANSPOSE_AUTO);
    char name[24];
    name_backend(context, &automatic, name);
    const char *where =
        context->team.nodes == 1 ? "all ranks are on one node" : "the ranks are on several nodes";
    snprintf(context->auto_reason, sizeof context->auto_reason, "%s, because %s", name,
             context->maps_peers ? where : context->mapping_reason);
    return PENCIL_OK;
}

pencil_status survey_machine(pencil_context *context, const pencil_context_options *options) {
    TRY(choose_device(context, options));
    TRY(team_vote(&context->team, open_streams(context), NULL));
    TRY(open_pool(context, options->memory_limit));
    return survey_backends(context);
}
