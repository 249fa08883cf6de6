/* Creates and destroys a context, with the state that every layer keeps in it. */
#include "context.h"
#include "environment.h"
#include "movement/fence.h"
#include "script/prepared.h"
#include "survey.h"
#include "team/clock.h"
#include "team/post.h"
#include "transport/transport.h"
#include "ways.h"

#include <limits.h>
#include <stdlib.h>

enum { DEFAULT_MESSAGE_BYTES = 1 << 30 };

typedef struct {
    pencil_context context;
    PreparedCache prepared;
    Fences fences;
    Link links[TRANSPORT_COUNT];
} WholeContext;

const char *pencil_version(void) {
    return PENCIL_VERSION;
}

static pencil_status check_options(const pencil_context_options *options) {
    if ((unsigned)options->device > PENCIL_DEVICE_CPU)
        return FAIL_PARAM("device", "device must be auto, cuda or cpu");
    if (options->memory_limit < 0)
        return FAIL_PARAM("memory_limit",
                          "memory_limit is negative; give bytes, or 0 for what the device has");
    if (options->max_message_bytes < 0)
        return FAIL_PARAM("max_message_bytes",
                          "max_message_bytes is negative; give bytes, or 0 for 1 GiB");
    return PENCIL_OK;
}

static pencil_status set_up(pencil_context *context, const pencil_context_options *options) {
    Team *team = &context->team;
    const int64_t shared[] = {options->device, options->max_message_bytes};
    TRY(team_vote_alike(team, check_options(options), fingerprint(0, shared, sizeof shared),
                        "device and max_message_bytes"));
    context->max_message_bytes = options->max_message_bytes > 0
                                     ? min64(options->max_message_bytes, INT_MAX)
                                     : DEFAULT_MESSAGE_BYTES;
    double start_timeout, wait_timeout;
    TRY(team_vote(team, read_start_timeout(&start_timeout), NULL));
    TRY(team_vote(team, read_wait_timeout(&wait_timeout), NULL));
    context->start_timeout_ns = (int64_t)(start_timeout * NS_PER_S);
    context->patience_ns = (int64_t)(wait_timeout * NS_PER_S);
    TRY(team_vote(team, post_open(team, context->patience_ns), NULL));
    context->checks_calls =
        options->check_every_call || environment_says("PENCIL_CHECK_CALLS", "on");
    pencil_status status;
    context->locations = team_calloc(team, team->node_size, sizeof *context->locations, &status);
    TRY(status);
    TRY(survey_machine(context, options));
    context->pool.on_trim = forget_prepared;
    context->pool.user = context;
    return survey_ways(context);
}

static pencil_status check_mpi(MPI_Comm comm) {
    int initialized, finalized, is_inter = 0;
    TRY(MPI_CALL(MPI_Initialized, &initialized));
    TRY(MPI_CALL(MPI_Finalized, &finalized));
    if (!initialized || finalized)
        return FAIL_PARAM("comm", "MPI is not running; call MPI_Init first");
    if (comm != MPI_COMM_NULL)
        TRY(MPI_CALL(MPI_Comm_test_inter, comm, &is_inter));
    if (comm == MPI_COMM_NULL || is_inter)
        return FAIL_PARAM("comm", "comm must be an intracommunicator, such as MPI_COMM_WORLD");
    return PENCIL_OK;
}

pencil_status pencil_context_create(MPI_Comm comm, const pencil_context_options *options,
                                    pencil_context **context) {
    if (context)
        *context = NULL;
    TRY(check_mpi(comm));
    Team team;
    pencil_status status = team_open(&team, comm);
    if (status == PENCIL_OK)
        status =
            team_vote(&team, context ? PENCIL_OK : FAIL_PARAM("context", "context is NULL"), NULL);
    WholeContext *whole =
        status == PENCIL_OK ? team_calloc(&team, 1, sizeof *whole, &status) : NULL;
    if (!whole) {
        team_close(&team);
        return status;
    }
    pencil_context *created = &whole->context;
    *created = (pencil_context){.team = team,
                                .prepared = &whole->prepared,
                                .fences = &whole->fences,
                                .links = whole->links,
                                .passes.reason = ""};
    status = set_up(created, options ? options : &(pencil_context_options){0});
    if (status == PENCIL_OK)
        *context = created;
    else
        pencil_context_destroy(created);
    return status;
}

static void close_devices(pencil_context *context) {
    fences_close_events(context);
    if (context->packed)
        DEVICE_CALL(context, destroy_event, context->packed);
    if (context->moved)
        DEVICE_CALL(context, destroy_event, context->moved);
    if (context->side_stream)
        DEVICE_CALL(context, destroy_stream, context->side_stream);
    queue_close(&context->queue);
    if (context->device && context->device != context->host)
        context->device->ops->close(context->device);
    if (context->host)
        context->host->ops->close(context->host);
}

void pencil_context_destroy(pencil_context *context) {
    ON_DEVICE_OF(context);
    if (!context)
        return;
    pencil_error cause = *pencil_last_error();
    if (post_has_left(&context->team)) { /* so a stream may be waiting in vain */
        fences_call_off(context);
        disconnect_transports(context);
    }
    pencil_status settled = queue_settle(&context->queue);
    /* Peers may still be waiting for this rank's events, or reading its memory. */
    team_tally(&context->team, settled, NULL);
    while (context->pool.lent) {
        Buffer *buffer = context->pool.lent;
        context->pool.lent = buffer->next;
        pool_discard(&context->pool, buffer);
    }
    context->pool.is_in_graph = false;
    if (context->pool.exports.told)
        exports_withdraw(&context->pool.exports, NULL);
    pool_close(&context->pool);
    exports_close(&context->pool.exports);
    fences_close_flags(context);
    disconnect_transports(context);
    close_devices(context);
    team_close(&context->team);

    free(context->locations);
    free(context);
    restore_failure(&cause);
}

pencil_status pencil_context_describe(const pencil_context *context, pencil_context_info *info) {
    REQUIRE(context);
    REQUIRE(info);
    const Team *team = &context->team;
    int64_t pooled = pool_spare_bytes(&context->pool);
    *info = (pencil_context_info){.rank = team->rank,
                                  .ranks = team->size,
                                  .node_rank = team->node_rank,
                                  .node_ranks = team->node_size,
                                  .nodes = team->nodes,
                                  .ranks_per_device = context->ranks_per_device,
                                  .device = context->device->is_cuda ? PENCIL_DEVICE_CUDA
                                                                     : PENCIL_DEVICE_CPU,
                                  .device_name = context->device->name,
                                  .device_reason = context->device_reason,
                                  .auto_reason = context->auto_reason,
                                  .cuda_aware_mpi = context->cuda_aware_mpi,
                                  .max_message_bytes = context->max_message_bytes,
                                  .memory_limit = context->pool.limit,
                                  .memory_used = pool_held_bytes(&context->pool) - pooled,
                                  .memory_pooled = pooled,
                                  .plan_hits = context->prepared->hits,
                                  .plan_misses = context->prepared->misses};
    return PENCIL_OK;
}
