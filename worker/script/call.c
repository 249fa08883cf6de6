#include "call.h"

#include "identity.h"
#include "movement/fence.h"
#include "team/clock.h"
#include "team/post.h"
#include "team/trace.h"

#include <stdlib.h>
#include <string.h>

/* The words of the opening vote. A fingerprint takes two. */
enum { ASKED = 0, SERIAL = 2, STREAM_BUSY = 4, OUT_IS_SHARED, CHECKS_CALLS, MISFITS };
_Static_assert(MISFITS + SPARE_BUFFERS <= BALLOT_WORDS, "the opening is one vote");

/* One rank's view of a call. */
typedef struct {
    const Call *call;
    Execution run;
    Identity identity;
    Prepared *prepared;
    bool out_is_new;
    bool may_be_agreed; /* since no rank checks its calls */
} Opening;

static bool is_outline(const pencil_field *field) {
    return field && !field->buffer && !field->is_wrapped;
}

static bool is_shared(const pencil_field *field) {
    return field && field->buffer && field->buffer->references > 1;
}

static void take_identity(Opening *opening) {
    opening->identity = identify(opening->call, opening->run.blocks);
    opening->run.asked = opening->identity.asked + opening->run.is_captured;
}

static void point_at(pencil_field *stand_in, const pencil_field *field) {
    if (field) {
        stand_in->buffer = field->buffer;
        stand_in->data = field->data;
    }
}

static void point_at_fields(Script *script, const Call *call) {
    for (int i = 0; i < MOST_INPUTS && call->inputs[i]; i++)
        point_at(script->inputs[i], call->inputs[i]);
    point_at(script->out, call->out);
}

/* NULL unless this rank can run a script that it has kept. */
static Prepared *find_ready(const Opening *opening) {
    Prepared *prepared =
        prepared_find(opening->call->context->prepared, opening->identity.key, NULL);
    if (prepared)
        point_at_fields(&prepared->script, opening->call);
    return prepared && script_holds(&prepared->script) ? prepared : NULL;
}

/* A graph is ordered by whoever launches it, and can wait for nothing from outside. */
static pencil_status enter_stream(Opening *opening, bool host_may_wait) {
    pencil_context *context = opening->call->context;
    Execution *run = &opening->run;
    exports_drop_freed(&context->pool.exports);
    run->stream = opening->call->stream;
    if (run->is_captured)
        return PENCIL_OK;
    TRY(queue_enter(&context->queue, opening->call->stream, host_may_wait || context->times_streams,
                    &run->stream));
    return context->times_streams ? DEVICE_CALL(context, synchronize, run->stream) : PENCIL_OK;
}

/* Preparing waits for streams, and the host drives messages. Either would spoil the caller's graph.
 */
static pencil_status check_capture(const Opening *opening, const Prepared *prepared) {
    const Fences *fences = opening->call->context->fences;
    if (!opening->call->takes_any_memory)
        return FAIL(PENCIL_UNAVAILABLE,
                    "only transposes and halo updates can be captured in a graph");
    if (!prepared || is_shared(opening->call->out))
        return FAIL(PENCIL_UNAVAILABLE,
                    "a call must have run once before it is captured in a graph");
    Reach reach = script_reach(&prepared->script);
    if (reach > REACH_NODE)
        return FAIL(PENCIL_UNAVAILABLE,
                    "a call that sends messages cannot be captured in a graph; only one that "
                    "direct does within each node can");
    return reach == REACH_NODE && !fences->flags
               ? FAIL(PENCIL_UNAVAILABLE, "a graph needs flags in the peers' memory, but %.300s",
                      fences->why_no_flags)
               : PENCIL_OK;
}

static pencil_status fill_ballot(Opening *opening, Ballot *ballot) {
    const Call *call = opening->call;
    pencil_context *context = call->context;
    const Execution *run = &opening->run;
    TRY(enter_stream(opening, true));
    bool is_idle = !run->is_captured;
    if (is_idle && !run->blocks && context->team.node_size > 1)
        TRY(queue_is_idle(&context->queue, run->stream, &is_idle));
    opening->prepared = find_ready(opening);
    if (run->is_captured)
        TRY(check_capture(opening, opening->prepared));
    const pencil_field *out = call->out;
    *ballot = (Ballot){{[STREAM_BUSY] = !is_idle,
                        [OUT_IS_SHARED] = is_shared(out),
                        [CHECKS_CALLS] = context->checks_calls || context->times_streams}};
    ballot_put_fingerprint(ballot, ASKED, FINGERPRINT(0, run->asked));
    ballot_put_fingerprint(ballot, SERIAL, opening->prepared ? 2 * opening->prepared->serial : 0);
    if (is_outline(out))
        pool_mark_misfits(&context->pool, field_buffer_kind(out), out->layout.bytes,
                          &ballot->word[MISFITS]);
    return PENCIL_OK;
}

/* One vote, unless the output needs new memory: finding that may drop scripts, and moves cells. */
static pencil_status open_call(Opening *opening) {
    pencil_context *context = opening->call->context;
    pencil_field *out = opening->call->out;
    for (;; take_identity(opening)) {
        Ballot any = {0};
        TRY(team_vote(&context->team, fill_ballot(opening, &any), &any));
        if (!ballot_is_unanimous(&any, ASKED))
            return refuse_difference("its fields and options");
        if (!ballot_is_unanimous(&any, SERIAL))
            opening->prepared = NULL;
        if (opening->run.is_captured)
            TRY(check_capture(opening, opening->prepared));
        opening->run.is_settled = !any.word[STREAM_BUSY];
        opening->may_be_agreed =
            !any.word[CHECKS_CALLS] && !context->is_timing && !opening->out_is_new;
        if (is_outline(out))
            field_take_buffer(out, pool_take_spare(&context->pool, &any.word[MISFITS]));
        if (!is_outline(out) && !any.word[OUT_IS_SHARED])
            return PENCIL_OK;
        TRY(is_outline(out) ? field_allocate(out) : field_make_writable(out));
    }
}

static pencil_status write_script(const Call *call, Circumstances circumstances, bool is_frugal,
                                  Prepared **prepared) {
    *prepared = calloc(1, sizeof **prepared);
    if (!*prepared)
        return FAIL_NO_MEMORY("a plan", sizeof **prepared, -1);
    Script *script = &(*prepared)->script;
    *script =
        (Script){.context = call->context, .circumstances = circumstances, .is_frugal = is_frugal};
    for (int i = 0; i < MOST_INPUTS && call->inputs[i]; i++)
        TRY(SCRIPT_KEEP(script, *call->inputs[i], &script->inputs[i]));
    if (call->out)
        TRY(SCRIPT_KEEP(script, *call->out, &script->out));
    /* Planning and compiling can take long. */
    pulse_begin_work(call->context->team.pulse);
    pencil_status status = call->write(script, call->arguments);
    pulse_end_work(call->context->team.pulse);
    return status;
}

static pencil_status try_to_prepare(Opening *opening, bool is_frugal) {
    const Call *call = opening->call;
    pencil_status status = team_vote(
        &call->context->team,
        write_script(call, opening->identity.circumstances, is_frugal, &opening->prepared), NULL);
    if (status == PENCIL_OK)
        status = script_prepare(&opening->prepared->script, opening->run.fences);
    if (status != PENCIL_OK) {
        prepared_destroy(opening->prepared);
        opening->prepared = NULL;
    }
    return status;
}

/* Where memory is short, all that the pool holds gives way, and then all that only saves time. */
static pencil_status prepare(Opening *opening) {
    pencil_context *context = opening->call->context;
    if (opening->call->inputs[0] || opening->call->out)
        TRY(team_unite(&context->team, &opening->identity.circumstances,
                       sizeof opening->identity.circumstances));
    pencil_status status = try_to_prepare(opening, false);
    for (int is_frugal = 0; is_frugal < 2 && status == PENCIL_NO_MEMORY; is_frugal++) {
        pool_trim(&context->pool);
        status = try_to_prepare(opening, is_frugal);
    }
    if (status != PENCIL_OK) /* which may have cost a workspace */
        forget_agreements(context->prepared);
    if (status != PENCIL_OK || opening->call->is_once)
        return status;
    opening->prepared->key = opening->identity.key;
    opening->prepared->serial = ++context->prepared->last_serial;
    prepared_keep(context->prepared, opening->prepared);
    context->pool.changes++; /* by its FFT plans */
    return PENCIL_OK;
}

static pencil_status zero_out(const void *state, Execution *run) {
    const Opening *opening = state;
    const Call *call = opening->call;
    if (opening->out_is_new && call->leaves_cells)
        return field_zero(call->out, run->stream);
    return call->zeroes_margins || opening->out_is_new ? field_zero_margins(call->out, run->stream)
                                                       : PENCIL_OK;
}

static void run_script(Opening *opening) {
    pencil_context *context = opening->call->context;
    Execution *run = &opening->run;
    Script *script = &opening->prepared->script;
    trace_begin(opening->call->name);
    point_at_fields(script, opening->call);
    run->backend = script->backend;
    context->pool.is_in_graph |= run->is_captured;
    execute_locally(zero_out, opening, run);
    script_run(script, run);
    if (run->is_repeat)
        execution_finish_reads(run);
    if (!run->is_captured)
        outcome_note(&run->outcome, queue_leave(&context->queue, opening->call->stream));
    if (!run->is_captured && (run->being_read || context->times_streams))
        outcome_note(&run->outcome, queue_settle(&context->queue));
    trace_end();
}

static pencil_status run_and_close(Opening *opening) {
    pencil_context *context = opening->call->context;
    const Execution *run = &opening->run;
    Moment start = team_now(&context->team);
    run_script(opening);
    pencil_status status = context_finish(context, outcome_status(&run->outcome), start);
    stpcpy(context->report.backend, run->backend);
    for (TransportId id = 0; id < TRANSPORT_COUNT && status != PENCIL_CANCELLED; id++)
        if (run->transports >> id & 1)
            review_transport(context, id, status);
    if (status == PENCIL_CUDA_ERROR && run->fences == FENCES_FLAGS)
        fences_call_off(context);
    return status;
}

static void count_use(PreparedCache *cache, bool is_hit) {
    atomic_fetch_add_explicit(is_hit ? &cache->hits : &cache->misses, 1, memory_order_relaxed);
}

static pencil_status perform_with_votes(Opening *opening) {
    const Call *call = opening->call;
    PreparedCache *cache = call->context->prepared;
    trace_begin("prepare");
    pencil_status status = open_call(opening);
    if (status == PENCIL_OK && !call->is_once)
        count_use(cache, opening->prepared);
    if (status == PENCIL_OK && !opening->prepared)
        status = prepare(opening);
    trace_end();
    TRY(status);
    status = run_and_close(opening);
    if (call->is_once)
        prepared_destroy(opening->prepared);
    else if (status == PENCIL_OK && opening->may_be_agreed && opening->identity.shared &&
             script_reach(&opening->prepared->script) < REACH_ALL)
        agreement_keep(cache, opening->identity.shared, opening->prepared);
    return status;
}

/* The script of an agreement that covers this call, or NULL. Either is so on all ranks. */
static Prepared *find_agreed(const Opening *opening) {
    const Call *call = opening->call;
    if (!opening->identity.shared || call->context->is_timing || opening->out_is_new ||
        is_shared(call->out))
        return NULL;
    Prepared *agreed = agreement_find(call->context->prepared, opening->identity.shared);
    if (!agreed || (opening->run.is_captured && check_capture(opening, agreed) != PENCIL_OK))
        return NULL;
    point_at_fields(&agreed->script, call);
    return script_is_set_up(&agreed->script) ? agreed : NULL;
}

/* This rank's margins may be others than those of the agreed script, and then it plans alone. */
static pencil_status find_variant(Opening *opening, const Prepared *agreed) {
    PreparedCache *cache = opening->call->context->prepared;
    opening->prepared = prepared_find(cache, opening->identity.key, agreed);
    count_use(cache, opening->prepared);
    if (opening->prepared)
        return PENCIL_OK;
    pencil_status status = write_script(opening->call, opening->identity.circumstances,
                                        agreed->script.is_frugal, &opening->prepared);
    if (status != PENCIL_OK) {
        prepared_destroy(opening->prepared);
        return status;
    }
    opening->prepared->key = opening->identity.key;
    opening->prepared->serial = agreed->serial;
    opening->prepared->is_variant = true;
    script_prepare_like(&opening->prepared->script, &agreed->script);
    prepared_keep(cache, opening->prepared);
    return PENCIL_OK;
}

/* No vote follows that could tell the other ranks of a failure, so this one then leaves. */
static pencil_status repeat(Opening *opening, Prepared *agreed) {
    pencil_context *context = opening->call->context;
    Execution *run = &opening->run;
    TRY(post_check(&context->team));
    agreement_keep(context->prepared, opening->identity.shared, agreed);
    post_count_repeat(&context->team, run->asked);
    run->is_repeat = true;
    bool only_queues = opening->call->takes_any_memory && run->fences != FENCES_HOST &&
                       script_reach(&agreed->script) <= REACH_NODE;
    if (enter_stream(opening, !only_queues) != PENCIL_OK ||
        find_variant(opening, agreed) != PENCIL_OK)
        return post_leave(&context->team);
    int64_t start_ns = now_ns();
    run_script(opening);
    context->report = (pencil_report){.ms = (double)(now_ns() - start_ns) / NS_PER_MS,
                                      .slowest_rank = context->team.rank};
    stpcpy(context->report.backend, run->backend);
    return outcome_status(&run->outcome) == PENCIL_OK ? post_check(&context->team)
                                                      : post_leave(&context->team);
}

pencil_status perform(const Call *call) {
    pencil_context *context = call->context;
    Opening opening = {.call = call,
                       .run = {.context = context,
                               .arguments = call->arguments,
                               .blocks = queue_blocks(&context->queue, call->stream)},
                       .out_is_new = is_outline(call->out)};
    Execution *run = &opening.run;
    if (!run->blocks && context->device->ops->is_capturing)
        TRY(team_object(&context->team,
                        DEVICE_CALL(context, is_capturing, call->stream, &run->is_captured)));
    run->fences = run->blocks        ? FENCES_HOST
                  : run->is_captured ? FENCES_FLAGS
                                     : context->fences->kind;
    take_identity(&opening);
    Prepared *agreed = find_agreed(&opening);
    pencil_status status = agreed ? repeat(&opening, agreed) : perform_with_votes(&opening);
    if (status == PENCIL_OK && call->result && call->out)
        field_take_basis(call->out, call->result);
    if (status != PENCIL_OK && opening.out_is_new)
        field_release(call->out);
    return status;
}
