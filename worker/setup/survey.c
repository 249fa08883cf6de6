#include "survey.h"

#include "context.h"
#include "environment.h"
#include "team/launcher.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RESERVED_FRACTION = 32 }; /* of the free memory is left to MPI, NCCL and page tables */

/* This rank's place among all of the job's on its machine. Those outside the context may have one
   of their own, and only the launcher knows of them. */
typedef struct {
    int rank, ranks;
} Place;

static Place place_on_host(const Team *team) {
    Launch launch = launch_from_environment();
    int world_size = team->size;
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    return world_size > team->size && launch.host_ranks > team->host_size
               ? (Place){launch.host_rank, launch.host_ranks}
               : (Place){team->host_rank, team->host_size};
}

static pencil_status open_gpu(pencil_context *context, const pencil_context_options *options,
                              Ballot *gpus) {
    int count = 0;
    TRY(cuda_device_count(&count));
    gpus->word[0] = count;
    return cuda_device_open(options->use_current_gpu ? -1
                                                     : place_on_host(&context->team).rank % count,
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
    Ballot most = {{*sharers, *sharers < team->host_size}};
    status = team_vote(team, status, &most);
    context->ranks_per_device = (int)most.word[0];
    context->has_several_gpus = most.word[1];
    return status;
}

/* With the ranks outside the context, supposing that they too take the devices in turn. */
static int add_outside_sharers(const pencil_context *context, int sharers) {
    Place place = place_on_host(&context->team);
    int devices = 1;
    if (context->device->is_cuda && cuda_device_count(&devices) != PENCIL_OK)
        return sharers;
    /* Ranks that see one GPU each, and not the same one, were given a GPU apiece. */
    bool is_isolated = devices == 1 && context->has_several_gpus;
    if (place.ranks == context->team.host_size || is_isolated)
        return sharers;
    return (int)max64(sharers, ceil_div(place.ranks - place.rank % devices, devices));
}

static pencil_status open_pool(pencil_context *context, int64_t limit) {
    int sharers = 0;
    TRY(count_device_sharers(context, &sharers));
    sharers = add_outside_sharers(context, sharers);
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
    return exports_open(&context->pool.exports);
}

pencil_status survey_machine(pencil_context *context, const pencil_context_options *options) {
    TRY(choose_device(context, options));
    TRY(team_vote(&context->team, open_streams(context), NULL));
    return open_pool(context, options->memory_limit);
}
