#include "executor.h"

#include "context.h"
#include "fence.h"
#include "rounds.h"
#include "source.h"
#include "team/clock.h"
#include "team/trace.h"

/* The words of the first vote. A fingerprint takes two. */
enum {
    LONGEST_MESSAGE,
    MOST_PEERS,
    PEERS_READ,
    MIRRORS, /* a Detour */
    NEEDS_POOLED_MIRROR,
    STREAM_BUSY,
    EXPORT_NEWS,
    MOVEMENT_FINGERPRINT,
    STRIDES_FINGERPRINT = MOVEMENT_FINGERPRINT + 2,
};

typedef struct {
    pencil_context *context;
    const MoveRequest *request;
    Backend backend;
    Plan *plan;
    Stream stream;
    bool blocks;         /* the host waits for the work, and so needs no shared events */
    bool strides_differ; /* among the ranks' sources */
    bool lacks_room;     /* for a mirror that would only save time */
    Ballot all;          /* what the ranks have, at most */
    Source source;
    Rounds rounds;
} Execution;

static PlanKey key_of(const MoveRequest *request) {
    PlanesInOrder side = request->work.makes_source ? SOURCE_PLANES : DESTINATION_PLANES;
    return (PlanKey){.movement = request->movement,
                     .reads_node = request->backend.reads_node,
                     .sends_to_self = request->sends_to_self && !request->backend.reads_node,
                     .planes_in_order = request->work.queue_part ? side : ANY_PLANES};
}

pencil_status work_meets_messages(pencil_context *context, const MoveRequest *request,
                                  bool *meets) {
    PlanKey key = key_of(request);
    Plan *plan;
    TRY(plan_cache_get(context->plans, &key, &context->team, &plan));
    *meets = (request->work.makes_source ? &plan->outgoing : &plan->incoming)->count > 0;
    return PENCIL_OK;
}

static pencil_status plan_locally(Execution *run) {
    pencil_context *context = run->context;
    const MoveRequest *request = run->request;
    TRY(queue_enter(&context->queue, request->stream, &run->stream));
    if (context->times_streams)
        TRY(DEVICE_CALL(context, synchronize, run->stream));
    exports_drop_freed(&context->pool.exports);
    PlanKey key = key_of(request);
    return request->once ? plan_create(&key, &context->team, &run->plan)
                         : plan_cache_get(context->plans, &key, &context->team, &run->plan);
}

static pencil_status fill_ballot(Execution *run) {
    pencil_context *context = run->context;
    const Plan *plan = run->plan;
    run->source = source_examine(context, run->request, plan, run->strides_differ, run->lacks_room);
    bool idle = true;
    if (plan->exposed.count > 0 && !queue_blocks(&context->queue, run->request->stream))
        TRY(queue_is_idle(&context->queue, run->stream, &idle));
    run->all = (Ballot){{[LONGEST_MESSAGE] = plan->longest_message,
                         [MOST_PEERS] = max64(plan->incoming.count, plan->outgoing.count),
                         [PEERS_READ] = plan->exposed.count > 0,
                         [MIRRORS] = run->source.detour,
                         [NEEDS_POOLED_MIRROR] = run->source.needs_pool,
                         [STREAM_BUSY] = !idle || run->request->work.makes_source,
                         [EXPORT_NEWS] = exports_have_news(&context->pool.exports)}};
    const uint8_t way[] = {run->backend.transport, run->backend.pipelined, run->backend.one_by_one,
                           plan->key.planes_in_order};
    ballot_put_fingerprint(&run->all, MOVEMENT_FINGERPRINT,
                           fingerprint(plan->movement_fingerprint, way, sizeof way));
    ballot_put_fingerprint(&run->all, STRIDES_FINGERPRINT, plan->strides_fingerprint);
    return PENCIL_OK;
}

static Side side_of(const Operand *memory) {
    return (Side){.data = memory->data,
                  .bytes = memory->bytes,
                  .lends_itself = !memory->on_host,
                  .is_remote = memory->on_host};
}

static pencil_status set_up_rounds(Execution *run, bool pipelined) {
    pencil_context *context = run->context;
    const MoveRequest *request = run->request;
    Rounds *rounds = &run->rounds;
    Side mirrored = {run->source.mirror, run->plan->all_packed_bytes, true, true, false};
    *rounds = (Rounds){.round = {.context = context,
                                 .backend = &run->backend,
                                 .plan = run->plan,
                                 .group = request->group.size > 0 ? request->group
                                                                  : (Group){1, context->team.size},
                                 .main_stream = run->stream,
                                 .stream = context->side_stream},
                       .transport = transport_of(run->backend.transport),
                       .state = context->links[run->backend.transport].state,
                       .from = run->source.overlaps ? mirrored : side_of(&request->from),
                       .to = side_of(&request->to),
                       .work = &request->work};
    rounds_divide(rounds, pipelined, run->all.word[LONGEST_MESSAGE], run->all.word[MOST_PEERS]);
    return rounds_prepare(rounds, run->source.offered);
}

/* Where all ranks share a GPU, a transfer is one more copy on it and hides nothing, while each
   round costs every rank a turn. There, pipelining serves only to make the workspace fit. */
static pencil_status prepare_rounds(Execution *run) {
    pencil_context *context = run->context;
    TRY(connect_backend(context, &run->backend));
    bool has_one_gpu = context->device->is_cuda && context->ranks_per_device == context->team.size;
    if (run->backend.pipelined && has_one_gpu) {
        pencil_status status = set_up_rounds(run, false);
        if (status != PENCIL_NO_MEMORY)
            return status;
        rounds_release(&run->rounds);
    }
    return set_up_rounds(run, run->backend.pipelined);
}

/* Usually one vote. Ranks look at their sources again if it shows that their strides differ, or
   after news of their exports, since a peer may have failed to map one. */
static pencil_status agree_on_sources(Execution *run) {
    Team *team = &run->context->team;
    for (;;) {
        TRY(team_vote(team, fill_ballot(run), &run->all));
        if (!ballot_is_unanimous(&run->all, MOVEMENT_FINGERPRINT))
            return FAIL(PENCIL_INVALID,
                        "the ranks asked for different things; all must give the same axes, type, "
                        "box and backend, and in a halo update the same halos");
        if (!run->strides_differ && run->all.word[PEERS_READ] &&
            !ballot_is_unanimous(&run->all, STRIDES_FINGERPRINT))
            run->strides_differ = true;
        else if (run->all.word[EXPORT_NEWS])
            TRY(exports_publish(&run->context->pool.exports));
        else
            return PENCIL_OK;
    }
}

static pencil_passes count_passes(const Execution *run) {
    if (run->all.word[LONGEST_MESSAGE] > 0)
        return (pencil_passes){3, run->backend.reads_node
                                      ? "messages to other nodes are packed, sent and unpacked"
                                      : "this backend packs, sends and unpacks messages"};
    Detour detour = (Detour)run->all.word[MIRRORS];
    return (pencil_passes){detour == DETOUR_NONE ? 1 : 2, detour_reason(detour)};
}

/* Goes round again, without packing thin faces, if there is no room for that. */
static pencil_status prepare_sources(Execution *run) {
    const int64_t *any = run->all.word;
    for (;; run->lacks_room = true) {
        TRY(agree_on_sources(run));
        run->context->passes = count_passes(run);
        pencil_status status =
            source_prepare(&run->source, any[PEERS_READ], any[MIRRORS], any[NEEDS_POOLED_MIRROR]);
        if (status != PENCIL_NO_MEMORY || any[MIRRORS] != DETOUR_THIN_FACE)
            return status;
        source_release(&run->source);
    }
}

static pencil_status prepare(Execution *run) {
    pencil_context *context = run->context;
    const int64_t *any = run->all.word;
    TRY(team_object(&context->team, plan_locally(run)));
    TRY(prepare_sources(run));
    run->blocks |= any[PEERS_READ] && context->fences_on_host;
    if (any[PEERS_READ] && !run->blocks)
        TRY(fences_open(context));
    return any[LONGEST_MESSAGE] > 0 ? prepare_rounds(run) : PENCIL_OK;
}

/* With idle streams and no mirrors, the first vote has already shown that sources are ready. */
static void await_sources(const Execution *run, Outcome *outcome) {
    pencil_context *context = run->context;
    const int64_t *any = run->all.word;
    if (!any[PEERS_READ] || (!any[STREAM_BUSY] && !any[MIRRORS]))
        return;
    outcome_note(outcome, run->blocks ? DEVICE_CALL(context, synchronize, run->stream)
                                      : fence_record(context, FENCE_READY, run->stream));
    outcome_note(outcome, team_node_barrier(&context->team));
    if (!run->blocks)
        outcome_note(outcome, fence_await(context, FENCE_READY, run->stream, &run->plan->reads));
}

/* Queues what the rounds have not. */
static pencil_status finish_work(Execution *run) {
    const LocalWork *work = &run->request->work;
    while (work->queue_part && run->rounds.parts_queued < work->parts)
        TRY(work->queue_part(work->user, run->rounds.parts_queued++, run->stream));
    return work->queue ? work->queue(work->user, run->stream) : PENCIL_OK;
}

/* Messages usually travel while the boxes of this node are read. But a source that is still being
   made can be read, or mirrored, only once it is whole, so without mirrors they go first. */
static void carry_boxes(Execution *run, bool uses_events, Outcome *outcome) {
    const LocalWork *work = &run->request->work;
    Rounds *rounds = &run->rounds;
    bool sends_first =
        rounds->count > 0 && work->makes_source && work->queue_part && !run->all.word[MIRRORS];
    bool sends_meanwhile = rounds->count > 0 && !sends_first;
    if (sends_first) {
        rounds_start(rounds, outcome);
        rounds_finish(rounds, outcome);
    }
    if (work->makes_source)
        outcome_note(outcome, finish_work(run));
    outcome_note(outcome, source_fill_mirror(&run->source, run->stream));
    await_sources(run, outcome);
    if (sends_meanwhile)
        rounds_start(rounds, outcome);
    outcome_note(outcome, source_read_boxes(&run->source, run->stream));
    if (uses_events)
        outcome_note(outcome, fence_record(run->context, FENCE_FINISHED, run->stream));
    if (sends_meanwhile)
        rounds_finish(rounds, outcome);
    if (!work->makes_source)
        outcome_note(outcome, finish_work(run));
}

static pencil_status move(Execution *run) {
    pencil_context *context = run->context;
    const MoveRequest *request = run->request;
    const Rounds *rounds = &run->rounds;
    bool uses_events = !run->blocks && run->all.word[PEERS_READ];
    int64_t start_ns = now_ns();
    Outcome outcome = {0};
    carry_boxes(run, uses_events, &outcome);
    if (uses_events) {
        outcome_note(&outcome, team_node_barrier(&context->team));
        outcome_note(&outcome,
                     fence_await(context, FENCE_FINISHED, run->stream, &run->plan->exposed));
    }
    bool waits = run->blocks || context->times_streams;
    if (waits && rounds->count > 0 && rounds->transport->watch)
        outcome_note(&outcome, rounds->transport->watch(rounds->state, run->stream));
    outcome_note(&outcome, queue_leave(&context->queue, request->stream));
    if (waits)
        outcome_note(&outcome, queue_settle(&context->queue));
    pencil_status status = context_finish(context, outcome_status(&outcome), start_ns);
    return rounds->count > 0 ? review_transport(context, run->backend.transport, status) : status;
}

pencil_status execute(pencil_context *context, const MoveRequest *request) {
    Execution run = {.context = context,
                     .request = request,
                     .backend = request->backend,
                     .blocks = queue_blocks(&context->queue, request->stream)};
    trace_begin("prepare");
    pencil_status status = prepare(&run);
    trace_end();
    if (status == PENCIL_OK && !request->rehearses) {
        trace_begin("move");
        status = move(&run);
        trace_end();
    }
    name_backend(context, &run.backend, context->report.backend);
    if (run.rounds.transport)
        rounds_release(&run.rounds);
    source_release(&run.source);
    if (request->once)
        plan_destroy(run.plan);
    return status;
}
