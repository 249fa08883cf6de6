#include "fence.h"

#include "team/post.h"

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

pencil_status fences_open_events(pencil_context *context) {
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
        fences_close_events(context);
    return status;
}

void fences_close_events(pencil_context *context) {
    for (int peer = 0; context->fences->events && peer < context->team.node_size; peer++)
        for (int fence = 0; fence < FENCE_COUNT; fence++)
            if (context->fences->events[peer][fence])
                DEVICE_CALL(context, destroy_event, context->fences->events[peer][fence]);
    free(context->fences->events);
    context->fences->events = NULL;
}

static volatile uint32_t *trouble_word(const pencil_context *context) {
    const Buffer *trouble = context->fences->trouble;
    return trouble ? (volatile uint32_t *)trouble->allocation.data : NULL;
}

static pencil_status write_flags(pencil_context *context) {
    const Buffer *buffer = context->fences->flags;
    Flags flags = {0};
    for (int peer = 0; peer < context->team.node_size; peer++)
        flags.peers[peer].theirs =
            &((Flags *)buffer->peers[peer].data)->peers[context->team.node_rank];
    *trouble_word(context) = TROUBLE_NONE;
    Stream stream = context->queue.stream;
    TRY(DEVICE_CALL(context, copy_bytes, stream, buffer->allocation.data, &flags, sizeof flags));
    return DEVICE_CALL(context, synchronize, stream);
}

pencil_status fences_open_flags(pencil_context *context, int64_t bytes) {
    Fences *fences = context->fences;
    Pool *pool = &context->pool;
    TRY(pool_acquire_uncharged(pool, ALLOCATE_PINNED, (int64_t)sizeof(uint32_t) + bytes,
                               &fences->trouble));
    TRY(pool_acquire_uncharged(pool, ALLOCATE_DEVICE, (int64_t)sizeof(Flags) + bytes,
                               &fences->flags));
    TRY(buffer_map(pool, fences->flags));
    return team_vote(&context->team, write_flags(context), NULL);
}

void fences_close_flags(pencil_context *context) {
    Fences *fences = context->fences;
    if (context->team.post)
        post_watch_device(&context->team, NULL);
    pool_discard(&context->pool, fences->flags);
    pool_discard(&context->pool, fences->trouble);
    fences->flags = fences->trouble = NULL;
}

Trouble fences_trouble(const pencil_context *context) {
    return (Trouble)*trouble_word(context);
}

void fences_call_off(pencil_context *context) {
    if (context->fences->trouble && fences_trouble(context) == TROUBLE_NONE)
        *trouble_word(context) = TROUBLE_CALLED_OFF;
}

Meeting fences_meeting(const pencil_context *context, uint64_t peers, uint64_t signature,
                       int64_t patience_ns) {
    return (Meeting){(Flags *)context->fences->flags->allocation.data, peers, (uint32_t)signature,
                     patience_ns, trouble_word(context)};
}

/* Whether this rank signals the fence to that neighbour, or else awaits it from there. Readers
   await the first fence, unless the greeting has stood for it, and their sources the second. */
static bool takes_part(const Neighbour *neighbour, Fence fence, bool signals) {
    if (neighbour->is_absent)
        return false;
    if (fence == FENCE_FINISHED)
        return signals ? neighbour->is_read : neighbour->reads;
    return signals ? neighbour->reads && !neighbour->was_told_ready
                   : neighbour->is_read && !neighbour->is_ready;
}

void fence_signal(Execution *run, const Plan *plan, Fence fence) {
    pencil_context *context = run->context;
    bool has_come = false;
    for (int i = 0; i < plan->near_count && run->fences != FENCES_FLAGS; i++) {
        if (!takes_part(&plan->neighbours[i], fence, true))
            continue;
        if (!has_come)
            outcome_note(
                &run->outcome,
                run->fences == FENCES_HOST
                    ? DEVICE_CALL(context, synchronize, run->stream)
                    : DEVICE_CALL(context, record_event, run->stream,
                                  context->fences->events[context->team.node_rank][fence]));
        has_come = true;
        outcome_note(&run->outcome, post_send(&context->team, plan->neighbours[i].rank, NULL, 0));
    }
}

static Meeting meeting_for(const Execution *run, const Plan *plan, Fence fence) {
    uint64_t peers = 0;
    for (const Neighbour *other = plan->neighbours; other < plan->neighbours + plan->near_count;
         other++)
        if (takes_part(other, fence, true) || takes_part(other, fence, false))
            peers |= UINT64_C(1) << other->node_rank;
    return fences_meeting(run->context, peers, run->asked, run->context->patience_ns);
}

void fence_copies(Execution *run, const Plan *plan, int count) {
    Exchange exchange = {
        {meeting_for(run, plan, FENCE_READY), meeting_for(run, plan, FENCE_FINISHED)},
        plan->copies,
        count,
        plan->key.movement.element_bytes};
    outcome_note(&run->outcome, DEVICE_CALL(run->context, exchange, run->stream, &exchange));
}

/* By the time that its note arrives a peer may have recorded its event anew, for a later call. That
   record is still behind this fence, and was queued before this wait, so it cannot depend on it. */
void fence_await(Execution *run, const Plan *plan, Fence fence) {
    pencil_context *context = run->context;
    if (run->fences == FENCES_FLAGS && plan->near_count > 0) {
        Meeting meeting = meeting_for(run, plan, fence);
        outcome_note(&run->outcome, DEVICE_CALL(context, meet, run->stream, &meeting));
        return;
    }
    for (const Neighbour *other = plan->neighbours; other < plan->neighbours + plan->near_count;
         other++) {
        if (!takes_part(other, fence, false))
            continue;
        pencil_status status = post_receive(&context->team, other->rank, NULL, 0);
        if (status == PENCIL_OK && run->fences == FENCES_EVENTS)
            status = DEVICE_CALL(context, await_event, run->stream,
                                 context->fences->events[other->node_rank][fence]);
        outcome_note(&run->outcome, status);
    }
    outcome_note(&run->outcome, post_flush(&context->team));
}
