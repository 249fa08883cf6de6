#include "transfer.h"

#include "fence.h"
#include "greeting.h"

/* The words of the vote that prepares. A fingerprint takes two. */
enum { LONGEST_MESSAGE, MOST_PEERS, PEERS_READ, DETOUR, NEEDS_POOL, STRIDES_FINGERPRINT };

pencil_status transfer_open(pencil_context *context, const MoveRequest *request,
                            Transfer *transfer) {
    *transfer = (Transfer){.context = context,
                           .terms.backend = request->backend,
                           .group = request->group.size > 0 ? request->group
                                                            : (Group){1, context->team.size}};
    PlanKey key = {.movement = request->movement,
                   .reads_node = request->backend.reads_node,
                   .sends_to_self = request->sends_to_self && !request->backend.reads_node,
                   .planes_in_order = request->planes_in_order,
                   .fields = 1 + request->more_fields};
    return plan_create(&key, &context->team, &transfer->plan);
}

void transfer_close(Transfer *transfer) {
    plan_destroy(transfer->plan);
}

static Side side_of(const Operand *memory) {
    return (Side){.data = memory->data,
                  .bytes = memory->bytes,
                  .lends_itself = !memory->on_host,
                  .is_remote = memory->on_host};
}

/* Where all ranks share a GPU, a transfer is one more copy on it and hides nothing, while each
   round costs every rank a turn. There, pipelining serves only to make the workspace fit. */
static void divide_rounds(Transfer *transfer) {
    pencil_context *context = transfer->context;
    const Terms *terms = &transfer->terms;
    transfer->rounds = (Rounds){.round = {.context = context,
                                          .backend = &terms->backend,
                                          .plan = transfer->plan,
                                          .group = transfer->group,
                                          .stream = context->side_stream},
                                .transport = transport_of(terms->backend.transport),
                                .work = &transfer->work};
    bool has_one_gpu = context->device->is_cuda &&
                       context->ranks_per_device == context->team.size &&
                       !context->peers_are_remote;
    rounds_divide(&transfer->rounds, terms->backend.pipelined && (terms->is_frugal || !has_one_gpu),
                  terms->longest_message, terms->most_peers);
}

static void lay_out_rounds(Transfer *transfer) {
    const Source *source = &transfer->source;
    Side mirrored = {source->mirror, transfer->plan->all_packed_bytes, true, true, false};
    rounds_lay_out(&transfer->rounds,
                   source->overlaps ? mirrored : side_of(transfer->operands.from),
                   side_of(&transfer->operands.to));
}

static Source examine(Transfer *transfer, bool lacks_room) {
    return source_examine(transfer->context, transfer->plan, &transfer->operands, lacks_room);
}

static pencil_status agree_on_terms(Transfer *transfer) {
    const Plan *plan = transfer->plan;
    Terms *terms = &transfer->terms;
    Ballot any = {{[LONGEST_MESSAGE] = plan->longest_message,
                   [MOST_PEERS] = max64(plan->incoming.count, plan->outgoing.count),
                   [PEERS_READ] = plan->exposed.count > 0,
                   [DETOUR] = transfer->source.detour,
                   [NEEDS_POOL] = transfer->source.needs_pool}};
    ballot_put_fingerprint(&any, STRIDES_FINGERPRINT, FINGERPRINT(0, plan->key.movement.from));
    TRY(team_vote(&transfer->context->team, PENCIL_OK, &any));
    terms->longest_message = any.word[LONGEST_MESSAGE];
    terms->most_peers = any.word[MOST_PEERS];
    terms->has_messages = terms->longest_message > 0;
    terms->peers_read = any.word[PEERS_READ];
    terms->detour = (Detour)any.word[DETOUR];
    terms->needs_pool = any.word[NEEDS_POOL];
    terms->is_plain =
        terms->detour == DETOUR_NONE && ballot_is_unanimous(&any, STRIDES_FINGERPRINT);
    for (int field = 0; field < plan->key.fields; field++)
        terms->is_plain &= transfer->operands.from[field].buffer != NULL;
    return PENCIL_OK;
}

pencil_status transfer_prepare(Transfer *transfer, bool is_frugal, Needs *needs) {
    Terms *terms = &transfer->terms;
    const Source *source = &transfer->source;
    terms->is_frugal = is_frugal;
    transfer->source = examine(transfer, is_frugal);
    transfer->own_detour = source->detour;
    transfer->own_needs_pool = source->needs_pool;
    TRY(agree_on_terms(transfer));
    if (source->needs_pool)
        need_at_least(needs, WORKSPACE_MIRROR, source_mirror_bytes(source));
    if (terms->has_messages) {
        TRY(connect_backend(transfer->context, &terms->backend));
        divide_rounds(transfer);
        lay_out_rounds(transfer);
        TRY(rounds_prepare(&transfer->rounds, source->offered.bytes, needs,
                           &transfer->offered_bytes));
    }
    name_backend(transfer->context, &terms->backend, terms->backend_name);
    return PENCIL_OK;
}

void transfer_prepare_like(Transfer *transfer, const Transfer *prepared) {
    transfer->terms = prepared->terms;
    if (transfer->terms.has_messages)
        divide_rounds(transfer);
}

/* The pool's buffers that peers read: each field's, and then the mirror. Any may be NULL. */
static Buffer *read_buffer(const Transfer *transfer, int index) {
    const Terms *terms = &transfer->terms;
    if (!terms->peers_read)
        return NULL;
    if (index == transfer->plan->key.fields)
        return terms->needs_pool ? transfer->context->pool.workspaces[WORKSPACE_MIRROR] : NULL;
    const Operand *from = &transfer->operands.from[index];
    return from->on_host ? NULL : from->buffer;
}

pencil_status transfer_map(const Transfer *transfer) {
    for (int i = 0; i <= transfer->plan->key.fields; i++)
        if (read_buffer(transfer, i))
            TRY(buffer_map(&transfer->context->pool, read_buffer(transfer, i)));
    return PENCIL_OK;
}

bool transfer_is_set_up(const Transfer *transfer) {
    for (int i = 0; i <= transfer->plan->key.fields; i++)
        if (read_buffer(transfer, i) && !read_buffer(transfer, i)->peers)
            return false;
    return !transfer->terms.has_messages ||
           transfer->context->links[transfer->terms.backend.transport].state;
}

bool transfer_needs_all_ranks(const Transfer *transfer) {
    return transfer->terms.has_messages && transfer->rounds.transport->begin;
}

bool transfer_holds(Transfer *transfer) {
    Source now = examine(transfer, transfer->terms.is_frugal);
    return now.detour == transfer->own_detour && now.needs_pool == transfer->own_needs_pool &&
           now.offered.bytes >= transfer->offered_bytes;
}

/* Finds this run's mirror and slots. A thin face is read where it lies if there is no room. */
static pencil_status arrange(void *state, const Execution *run) {
    Transfer *transfer = state;
    Source *source = &transfer->source;
    *source = examine(transfer, transfer->terms.is_frugal);
    pencil_status status = source_take_pool(source, run->is_captured);
    if (status == PENCIL_NO_MEMORY && source->detour == DETOUR_THIN_FACE) {
        *source = examine(transfer, true);
        status = source_take_pool(source, run->is_captured);
    }
    if (status != PENCIL_OK || !transfer->terms.has_messages)
        return status;
    lay_out_rounds(transfer);
    return rounds_take_slots(&transfer->rounds, source->offered);
}

static bool makes_source(const Transfer *transfer) {
    return transfer->plan->key.planes_in_order == SOURCE_PLANES;
}

/* After an opening vote, a greeting is needed only to tell readers of their sources. */
static Detour greet(Transfer *transfer, Execution *run) {
    const Plan *plan = transfer->plan;
    const Terms *terms = &transfer->terms;
    bool is_known = !run->is_repeat && (!terms->peers_read || terms->is_plain);
    bool is_made = !makes_source(transfer);
    if (is_known &&
        (run->is_settled || run->fences != FENCES_HOST || !is_made || !terms->peers_read)) {
        assume_greetings(&transfer->source, run->is_settled && is_made);
        return DETOUR_NONE;
    }
    bool waits = run->fences == FENCES_HOST && is_made && plan->exposed.count > 0 &&
                 transfer->source.detour == DETOUR_NONE;
    if (waits && !run->is_settled)
        outcome_note(&run->outcome, DEVICE_CALL(run->context, synchronize, run->stream));
    Greeter greeter = {.source = &transfer->source,
                       .count = is_known ? plan->near_count : plan->neighbour_count,
                       .is_idle = waits,
                       .reconsider = arrange,
                       .user = transfer};
    return greet_neighbours(&greeter, run);
}

static pencil_passes count_passes(const Terms *terms, Detour detour) {
    if (terms->has_messages)
        return (pencil_passes){3, terms->backend.reads_node
                                      ? "messages to other nodes are packed, sent and unpacked"
                                      : "this backend packs, sends and unpacks messages"};
    return (pencil_passes){detour == DETOUR_NONE ? 1 : 2, detour_reason(detour)};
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

static pencil_status read_boxes(const void *state, Execution *run) {
    const Transfer *transfer = state;
    const LocalWork *work = &transfer->work;
    if (!work->read)
        return source_read_boxes(&transfer->source, run->stream);
    return work->read(work->user, transfer->plan->copies, source_list_reads(&transfer->source),
                      run->stream);
}

/* Messages usually travel while the boxes of this node are read. But a source that is still being
   made can be read, or mirrored, only once it is whole, so without mirrors they go first. */
static void carry_boxes(Transfer *transfer, Execution *run, bool sends) {
    Outcome *outcome = &run->outcome;
    Rounds *rounds = &transfer->rounds;
    bool sends_first = sends && makes_source(transfer) && !transfer->terms.detour;
    bool sends_meanwhile = sends && !sends_first;
    if (sends_first) {
        rounds_start(rounds, outcome);
        rounds_finish(rounds, outcome);
    }
    if (makes_source(transfer))
        execute_locally(queue_remaining_work, transfer, run);
    execute_locally(fill_mirror, &transfer->source, run);
    fence_signal(run, transfer->plan, FENCE_READY);
    fence_await(run, transfer->plan, FENCE_READY);
    if (sends_meanwhile)
        rounds_start(rounds, outcome);
    execute_locally(read_boxes, transfer, run);
    if (run->fences == FENCES_EVENTS)
        fence_signal(run, transfer->plan, FENCE_FINISHED);
    if (sends_meanwhile)
        rounds_finish(rounds, outcome);
    if (!makes_source(transfer))
        execute_locally(queue_remaining_work, transfer, run);
    if (run->fences != FENCES_HOST)
        fence_await(run, transfer->plan, FENCE_FINISHED);
}

/* The same where nothing but the reads lies between the fences, which the device then does at once.
 */
static void exchange_boxes(Transfer *transfer, Execution *run) {
    execute_locally(fill_mirror, &transfer->source, run);
    bool has_failed = run->outcome.first.status != PENCIL_OK;
    fence_copies(run, transfer->plan, has_failed ? 0 : source_list_reads(&transfer->source));
}

/* No vote follows a repeat, to tell this rank that its messages were lost in another's failure, or
   to end those that wait for that rank. */
static void review_messages(const Rounds *rounds, Execution *run) {
    const Transport *transport = rounds->transport;
    if (!transport->abandon)
        return;
    if (transport->is_abandoned(rounds->state))
        outcome_note(&run->outcome, FAIL(PENCIL_NCCL_ERROR, "NCCL has failed on another rank"));
    if (run->outcome.first.status == PENCIL_NCCL_ERROR)
        transport->abandon(rounds->state);
}

void transfer_run(Transfer *transfer, Execution *run) {
    const Terms *terms = &transfer->terms;
    Rounds *rounds = &transfer->rounds;
    const Operand *from = transfer->operands.from;
    for (int field = 1; field < transfer->plan->key.fields; field++)
        plan_place_field(transfer->plan, field,
                         (int64_t)((uintptr_t)from[field].data - (uintptr_t)from->data));
    rounds->parts_queued = 0;
    /* This can fail only where there are greetings, and those then cancel all of its messages. */
    pencil_status arranged = arrange(transfer, run);
    outcome_note(&run->outcome, arranged);
    Detour detour = greet(transfer, run);
    bool sends = terms->has_messages && arranged == PENCIL_OK;
    if (sends) {
        outcome_note(&run->outcome, rounds_begin(rounds, run->stream));
        run->transports |= 1 << terms->backend.transport;
    }
    if (run->fences == FENCES_FLAGS && !run->is_captured && !sends &&
        !has_local_work(&transfer->work))
        exchange_boxes(transfer, run);
    else
        carry_boxes(transfer, run, sends);
    if (run->fences == FENCES_HOST && terms->peers_read)
        run->being_read = transfer->plan;
    run->is_settled = false;
    bool waits = run->blocks || run->being_read || run->context->times_streams;
    if (sends && rounds->transport->watch)
        outcome_note(&run->outcome, rounds->transport->watch(rounds->state, run->stream, waits));
    if (sends && run->is_repeat)
        review_messages(rounds, run);
    run->backend = terms->backend_name;
    detour =
        (Detour)max64(max64(detour, transfer->source.detour), run->is_repeat ? 0 : terms->detour);
    run->context->passes = count_passes(terms, detour);
}

void execution_finish_reads(Execution *run) {
    if (!run->being_read)
        return;
    fence_signal(run, run->being_read, FENCE_FINISHED);
    fence_await(run, run->being_read, FENCE_FINISHED);
    run->being_read = NULL;
}
