#include "transfer.h"

#include "fence.h"

/* The words of the vote that prepares. A fingerprint takes two. */
enum {
    LONGEST_MESSAGE,
    MOST_PEERS,
    PEERS_READ,
    DETOUR,
    NEEDS_POOL,
    EXPORT_NEWS,
    STRIDES_FINGERPRINT,
};

pencil_status transfer_open(pencil_context *context, const MoveRequest *request,
                            Transfer *transfer) {
    *transfer = (Transfer){.context = context,
                           .backend = request->backend,
                           .group = request->group.size > 0 ? request->group
                                                            : (Group){1, context->team.size}};
    PlanKey key = {.movement = request->movement,
                   .reads_node = request->backend.reads_node,
                   .sends_to_self = request->sends_to_self && !request->backend.reads_node,
                   .planes_in_order = request->planes_in_order};
    return plan_create(&key, &context->team, &transfer->plan);
}

void transfer_close(Transfer *transfer) {
    plan_destroy(transfer->plan);
}

static Source examine(const Transfer *transfer, Operand from, Operand to) {
    return source_examine(transfer->context, transfer->plan, from, to, transfer->strides_differ,
                          transfer->is_frugal);
}

/* Usually one vote. Ranks look at their sources again if it shows that their strides differ, or
   after news of their exports, since a peer may have failed to map one. */
static pencil_status agree_on_sources(Transfer *transfer, Operand from, Operand to, Ballot *any) {
    pencil_context *context = transfer->context;
    const Plan *plan = transfer->plan;
    for (;;) {
        transfer->source = examine(transfer, from, to);
        *any = (Ballot){{[LONGEST_MESSAGE] = plan->longest_message,
                         [MOST_PEERS] = max64(plan->incoming.count, plan->outgoing.count),
                         [PEERS_READ] = plan->exposed.count > 0,
                         [DETOUR] = transfer->source.detour,
                         [NEEDS_POOL] = transfer->source.needs_pool,
                         [EXPORT_NEWS] = exports_have_news(&context->pool.exports)}};
        ballot_put_fingerprint(any, STRIDES_FINGERPRINT, FINGERPRINT(0, plan->key.movement.from));
        TRY(team_vote(&context->team, PENCIL_OK, any));
        if (!transfer->strides_differ && any->word[PEERS_READ] &&
            !ballot_is_unanimous(any, STRIDES_FINGERPRINT))
            transfer->strides_differ = true;
        else if (any->word[EXPORT_NEWS])
            TRY(exports_publish(&context->pool.exports));
        else
            return PENCIL_OK;
    }
}

static Side side_of(Operand memory) {
    return (Side){
        .bytes = memory.bytes, .lends_itself = !memory.on_host, .is_remote = memory.on_host};
}

/* Where all ranks share a GPU, a transfer is one more copy on it and hides nothing, while each
   round costs every rank a turn. There, pipelining serves only to make the workspace fit. */
static pencil_status prepare_rounds(Transfer *transfer, const Ballot *any, Needs *needs) {
    pencil_context *context = transfer->context;
    const Source *source = &transfer->source;
    TRY(connect_backend(context, &transfer->backend));
    Side mirrored = {
        .bytes = transfer->plan->all_packed_bytes, .lends_itself = true, .is_mirror = true};
    transfer->rounds = (Rounds){.round = {.context = context,
                                          .backend = &transfer->backend,
                                          .plan = transfer->plan,
                                          .group = transfer->group,
                                          .stream = context->side_stream},
                                .transport = transport_of(transfer->backend.transport),
                                .from = source->overlaps ? mirrored : side_of(source->from),
                                .to = side_of(source->to),
                                .work = &transfer->work};
    bool has_one_gpu = context->device->is_cuda && context->ranks_per_device == context->team.size;
    rounds_divide(&transfer->rounds,
                  transfer->backend.pipelined && (transfer->is_frugal || !has_one_gpu),
                  any->word[LONGEST_MESSAGE], any->word[MOST_PEERS]);
    return rounds_prepare(&transfer->rounds, source->offered.bytes, needs);
}

pencil_status transfer_prepare(Transfer *transfer, Operand from, Operand to, bool is_frugal,
                               Needs *needs) {
    Ballot any;
    transfer->is_frugal = is_frugal;
    TRY(agree_on_sources(transfer, from, to, &any));
    transfer->peers_read = any.word[PEERS_READ];
    transfer->has_messages = any.word[LONGEST_MESSAGE] > 0;
    transfer->detour = (Detour)any.word[DETOUR];
    transfer->needs_pool = any.word[NEEDS_POOL];
    if (transfer->source.needs_pool)
        need_at_least(needs, WORKSPACE_MIRROR, source_mirror_bytes(&transfer->source));
    if (transfer->has_messages)
        TRY(prepare_rounds(transfer, &any, needs));
    name_backend(transfer->context, &transfer->backend, transfer->backend_name);
    return PENCIL_OK;
}

/* The pool's buffers that peers read. Either may be NULL. */
static void find_read_buffers(const Transfer *transfer, Operand from, Buffer *buffers[2]) {
    Buffer *mirror = transfer->context->pool.workspaces[WORKSPACE_MIRROR];
    buffers[0] = transfer->peers_read && !from.on_host ? from.buffer : NULL;
    buffers[1] = transfer->peers_read && transfer->needs_pool ? mirror : NULL;
}

pencil_status transfer_map(const Transfer *transfer, Operand from) {
    Buffer *buffers[2];
    find_read_buffers(transfer, from, buffers);
    for (int i = 0; i < 2; i++)
        if (buffers[i])
            TRY(buffer_map(&transfer->context->pool, buffers[i]));
    return PENCIL_OK;
}

bool transfer_holds(Transfer *transfer, Operand from, Operand to) {
    Source now = examine(transfer, from, to), *agreed = &transfer->source;
    Buffer *buffers[2];
    find_read_buffers(transfer, from, buffers);
    if (now.detour != agreed->detour || now.needs_pool != agreed->needs_pool ||
        (buffers[0] && !buffers[0]->peers) || (buffers[1] && !buffers[1]->peers))
        return false;
    *agreed = now;
    return !transfer->has_messages ||
           (transfer->context->links[transfer->backend.transport].state &&
            transfer->rounds.offered_bytes <= now.offered.bytes);
}

static pencil_passes count_passes(const Transfer *transfer) {
    if (transfer->has_messages)
        return (pencil_passes){3, transfer->backend.reads_node
                                      ? "messages to other nodes are packed, sent and unpacked"
                                      : "this backend packs, sends and unpacks messages"};
    return (pencil_passes){transfer->detour == DETOUR_NONE ? 1 : 2,
                           detour_reason(transfer->detour)};
}

void execution_settle(Execution *run) {
    outcome_note(&run->outcome, DEVICE_CALL(run->context, synchronize, run->stream));
    outcome_note(&run->outcome, team_node_barrier(&run->context->team));
    run->is_settled = true;
    run->is_read = false;
}

static bool uses_events(const Transfer *transfer, const Execution *run) {
    return transfer->peers_read && !run->blocks && !run->context->fences_on_host;
}

static void await_sources(const Transfer *transfer, Execution *run) {
    pencil_context *context = run->context;
    if (!transfer->peers_read || run->is_settled)
        return;
    if (!uses_events(transfer, run)) {
        execution_settle(run);
        return;
    }
    outcome_note(&run->outcome, fence_record(context, FENCE_READY, run->stream));
    outcome_note(&run->outcome, team_node_barrier(&context->team));
    outcome_note(&run->outcome,
                 fence_await(context, FENCE_READY, run->stream, &transfer->plan->reads));
}

/* Queues what the rounds have not. */
static pencil_status queue_remaining_work(const void *state, Execution *run) {
    const Transfer *transfer = state;
    const LocalWork *work = &transfer->work;
    for (int64_t part = transfer->rounds.parts_queued; part < work->parts; part++) {
        TRY(pulse_check(run->context->team.pulse));
        TRY(work->queue(work->user, part, run->stream));
    }
    return PENCIL_OK;
}

static pencil_status fill_mirror(const void *source, Execution *run) {
    return source_fill_mirror(source, run->stream);
}

static pencil_status read_boxes(const void *source, Execution *run) {
    return source_read_boxes(source, run->stream);
}

/* Messages usually travel while the boxes of this node are read. But a source that is still being
   made can be read, or mirrored, only once it is whole, so without mirrors they go first. */
static void carry_boxes(Transfer *transfer, Execution *run) {
    Outcome *outcome = &run->outcome;
    Rounds *rounds = &transfer->rounds;
    bool makes_source = transfer->plan->key.planes_in_order == SOURCE_PLANES;
    bool sends_first = transfer->has_messages && makes_source && !transfer->detour;
    bool sends_meanwhile = transfer->has_messages && !sends_first;
    if (sends_first) {
        rounds_start(rounds, outcome);
        rounds_finish(rounds, outcome);
    }
    if (makes_source)
        execute_locally(queue_remaining_work, transfer, run);
    execute_locally(fill_mirror, &transfer->source, run);
    run->is_settled &= !makes_source && !transfer->detour;
    await_sources(transfer, run);
    if (sends_meanwhile)
        rounds_start(rounds, outcome);
    execute_locally(read_boxes, &transfer->source, run);
    if (uses_events(transfer, run))
        outcome_note(outcome, fence_record(run->context, FENCE_FINISHED, run->stream));
    if (sends_meanwhile)
        rounds_finish(rounds, outcome);
    if (!makes_source)
        execute_locally(queue_remaining_work, transfer, run);
}

void transfer_run(Transfer *transfer, Execution *run, Operand to) {
    pencil_context *context = run->context;
    Source *source = &transfer->source;
    Rounds *rounds = &transfer->rounds;
    source->to = to;
    rounds->parts_queued = 0;
    if (transfer->peers_read)
        outcome_note(&run->outcome, source_locate_peers(source, transfer->detour));
    if (transfer->has_messages) {
        rounds->from.data = source->overlaps ? source->mirror : source->from.data;
        rounds->to.data = to.data;
        outcome_note(&run->outcome, rounds_begin(rounds, source->offered.data, run->stream));
        run->transports |= 1 << transfer->backend.transport;
    }
    carry_boxes(transfer, run);
    if (uses_events(transfer, run)) {
        outcome_note(&run->outcome, team_node_barrier(&context->team));
        outcome_note(&run->outcome,
                     fence_await(context, FENCE_FINISHED, run->stream, &transfer->plan->exposed));
    }
    run->is_settled = false;
    run->is_read = transfer->peers_read && !uses_events(transfer, run);
    bool waits = run->blocks || run->is_read || context->times_streams;
    if (waits && transfer->has_messages && rounds->transport->watch)
        outcome_note(&run->outcome, rounds->transport->watch(rounds->state, run->stream));
    run->backend = transfer->backend_name;
    context->passes = count_passes(transfer);
}
