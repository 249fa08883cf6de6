#include "fence.h"

#include "context.h"

#include <stdlib.h>

typedef struct {
    ShareHandle handles[FENCE_COUNT];
} EventHandles;

static pencil_status create_events(pencil_context *context, EventHandles *offer) {
    Event *mine = context->fences->events[context->team.node_rank];
    for (int fence = 0; fence < FENCE_COUNT; fence++)
        TRY(DEVICE_CALL(context, create_event, &mine[fence], &offer->handles[fence]));
    return PENCIL_OK;
}

static pencil_status open_events(pencil_context *context, EventHandles *offers) {
    Team *team = &context->team;
    EventHandles mine = {0};
    TRY(team_vote(team, create_events(context, &mine), NULL));
    TRY(team_allgather(team, team->node, &mine, offers, sizeof mine));
    for (int peer = 0; peer < team->node_size; peer++)
        for (int fence = 0; fence < FENCE_COUNT && peer != team->node_rank; fence++)
            TRY(DEVICE_CALL(context, open_event, &offers[peer].handles[fence],
                            &context->fences->events[peer][fence]));
    return PENCIL_OK;
}

pencil_status fences_open(pencil_context *context) {
    if (context->fences->events)
        return PENCIL_OK;
    Team *team = &context->team;
    pencil_status status;
    context->fences->events =
        team_calloc(team, team->node_size, sizeof *context->fences->events, &status);
    TRY(status);
    EventHandles *offers = team_calloc(team, team->node_size, sizeof *offers, &status);
    if (offers)
        status = team_vote(team, open_events(context, offers), NULL);
    free(offers);
    if (status != PENCIL_OK)
        fences_close(context);
    return status;
}

void fences_close(pencil_context *context) {
    for (int peer = 0; context->fences->events && peer < context->team.node_size; peer++)
        for (int fence = 0; fence < FENCE_COUNT; fence++)
            if (context->fences->events[peer][fence])
                DEVICE_CALL(context, destroy_event, context->fences->events[peer][fence]);
    free(context->fences->events);
    context->fences->events = NULL;
}

pencil_status fence_record(pencil_context *context, Fence fence, Stream stream) {
    return DEVICE_CALL(context, record_event, stream,
                       context->fences->events[context->team.node_rank][fence]);
}

pencil_status fence_await(pencil_context *context, Fence fence, Stream stream,
                          const MoveList *peers) {
    for (int i = 0; i < peers->count; i++) {
        int peer = peers->moves[i].peer;
        if (peer != context->team.node_rank && (i == 0 || peer != peers->moves[i - 1].peer))
            TRY(DEVICE_CALL(context, await_event, stream, context->fences->events[peer][fence]));
    }
    return PENCIL_OK;
}
