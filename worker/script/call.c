#include "call.h"

#include "expression.h"
#include "fourier.h"
#include "geometry/decomposition.h"
#include "team/clock.h"
#include "team/trace.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(3 * (KEPT_SCRIPTS + 1) < MOST_COMPILED_PROGRAMS, "a script holds up to three");

typedef struct Prepared {
    uint64_t key;
    int64_t serial; /* the same on the ranks that prepared it together */
    Script script;
} Prepared;

/* The words of the opening vote. A fingerprint takes two. */
enum { ASKED = 0, SERIAL = 2, STREAM_BUSY = 4, OUT_IS_SHARED, MISFITS };
_Static_assert(MISFITS + SPARE_BUFFERS <= BALLOT_WORDS, "the opening is one vote");

/* One rank's view of a call. */
typedef struct {
    const Call *call;
    Execution run;
    Circumstances circumstances;
    uint64_t asked; /* what the ranks must agree on */
    uint64_t key;   /* what chooses this rank's script */
    Prepared *prepared;
    bool out_is_new;
} Opening;

static bool is_outline(const pencil_field *field) {
    return field && !field->buffer && !field->is_wrapped;
}

static bool is_regular(const pencil_field *field) {
    pencil_field_settings bare = {.dtype = field->settings.dtype, .axis = field->settings.axis};
    if (!field->context->device->is_cuda)
        bare.memory = field->settings.memory;
    return field_equal(&field->settings, &bare) && (uintptr_t)field->data % FFT_ALIGNMENT == 0;
}

static void take_in(Opening *opening, const pencil_field *field, int bit) {
    const pencil_field *out = opening->call->out;
    const pencil_field_settings *settings = &field->settings;
    bool is_same = out && field->data == out->data && field->buffer == out->buffer &&
                   field_equal(settings, &out->settings) && grid_equal(&field->grid, &out->grid);
    opening->circumstances.overlaps |=
        (uint64_t)(out && bit < MOST_INPUTS && fields_overlap(field, out)) << bit;
    opening->circumstances.is_elsewhere |= (uint64_t)!is_same << bit;
    opening->circumstances.is_irregular |= (uint64_t)!is_regular(field) << bit;

    const uint64_t alike[] = {field_fingerprint(field), field->is_wrapped,
                              bit < MOST_INPUTS ? FINGERPRINT(0, field->basis) : 0};
    const int64_t own[] = {settings->halo[0],    settings->halo[1],    settings->halo[2],
                           settings->padding[0], settings->padding[1], settings->padding[2],
                           settings->memory,     settings->row_align};
    opening->key = FINGERPRINT(FINGERPRINT(opening->key, alike), own);
    opening->asked = FINGERPRINT(opening->asked + (field->buffer ? field->buffer->id : 0), alike);
}

static void take_fingerprints(Opening *opening) {
    const Call *call = opening->call;
    opening->key =
        fingerprint(call->settings + opening->run.blocks, call->name, strlen(call->name));
    opening->asked = FINGERPRINT(opening->key, call->values);
    opening->circumstances = (Circumstances){0};
    for (int i = 0; i < MOST_INPUTS && call->inputs[i]; i++)
        take_in(opening, call->inputs[i], i);
    if (call->out)
        take_in(opening, call->out, MOST_INPUTS);
    opening->key = FINGERPRINT(opening->key, opening->circumstances);
}

static void destroy(Prepared *prepared) {
    if (!prepared)
        return;
    pencil_error cause = *pencil_last_error();
    queue_settle(&prepared->script.context->queue); /* its plans may still be running */
    restore_failure(&cause);
    script_close(&prepared->script);
    free(prepared);
}

void forget_prepared(void *context) {
    PreparedCache *cache = ((pencil_context *)context)->prepared;
    for (int i = 0; i < KEPT_SCRIPTS; i++) {
        destroy(cache->kept[i]);
        cache->kept[i] = NULL;
    }
}

/* The place of the script with this key; or else the first free place, or the last. */
static int find_place(const PreparedCache *cache, uint64_t key) {
    int place = 0;
    while (place < KEPT_SCRIPTS - 1 && cache->kept[place] && cache->kept[place]->key != key)
        place++;
    return place;
}

static void put_first(PreparedCache *cache, int place, Prepared *prepared) {
    for (; place > 0; place--)
        cache->kept[place] = cache->kept[place - 1];
    cache->kept[0] = prepared;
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
    pencil_context *context = opening->call->context;
    int place = find_place(context->prepared, opening->key);
    Prepared *prepared = context->prepared->kept[place];
    if (!prepared || prepared->key != opening->key)
        return NULL;
    put_first(context->prepared, place, prepared);
    point_at_fields(&prepared->script, opening->call);
    return script_holds(&prepared->script) && !exports_have_news(&context->pool.exports) ? prepared
                                                                                         : NULL;
}

static pencil_status fill_ballot(Opening *opening, Ballot *ballot) {
    const Call *call = opening->call;
    pencil_context *context = call->context;
    TRY(queue_enter(&context->queue, call->stream, &opening->run.stream));
    if (context->times_streams)
        TRY(DEVICE_CALL(context, synchronize, opening->run.stream));
    bool is_idle = true;
    if (!opening->run.blocks && context->team.node_size > 1)
        TRY(queue_is_idle(&context->queue, opening->run.stream, &is_idle));
    exports_drop_freed(&context->pool.exports);
    take_fingerprints(opening);
    opening->prepared = find_ready(opening);
    const pencil_field *out = call->out;
    *ballot = (Ballot){{[STREAM_BUSY] = !is_idle,
                        [OUT_IS_SHARED] = out && out->buffer && out->buffer->references > 1}};
    ballot_put_fingerprint(ballot, ASKED, opening->asked);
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
    for (;;) {
        Ballot any = {0};
        TRY(team_vote(&context->team, fill_ballot(opening, &any), &any));
        if (!ballot_is_unanimous(&any, ASKED))
            return refuse_difference("its fields and options");
        if (!ballot_is_unanimous(&any, SERIAL))
            opening->prepared = NULL;
        opening->run.is_settled = !any.word[STREAM_BUSY];
        if (is_outline(out))
            field_take_buffer(out, pool_take_spare(&context->pool, &any.word[MISFITS]));
        if (!is_outline(out) && !any.word[OUT_IS_SHARED])
            return PENCIL_OK;
        TRY(is_outline(out) ? field_allocate(out) : field_make_writable(out));
    }
}

static pencil_status write_script(const Call *call, Circumstances circumstances,
                                  Prepared **prepared) {
    *prepared = calloc(1, sizeof **prepared);
    if (!*prepared)
        return FAIL_NO_MEMORY("a plan", sizeof **prepared, -1);
    Script *script = &(*prepared)->script;
    *script = (Script){.context = call->context, .circumstances = circumstances};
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
        &call->context->team, write_script(call, opening->circumstances, &opening->prepared), NULL);
    if (status == PENCIL_OK)
        status = script_prepare(&opening->prepared->script, opening->run.blocks, is_frugal);
    if (status != PENCIL_OK) {
        destroy(opening->prepared);
        opening->prepared = NULL;
    }
    return status;
}

/* Where memory is short, all that the pool holds gives way, and then all that only saves time. */
static pencil_status prepare(Opening *opening) {
    pencil_context *context = opening->call->context;
    if (opening->call->inputs[0] || opening->call->out)
        TRY(team_unite(&context->team, &opening->circumstances, sizeof opening->circumstances));
    pencil_status status = try_to_prepare(opening, false);
    for (int is_frugal = 0; is_frugal < 2 && status == PENCIL_NO_MEMORY; is_frugal++) {
        pool_trim(&context->pool);
        status = try_to_prepare(opening, is_frugal);
    }
    if (status != PENCIL_OK || opening->call->is_once)
        return status;
    PreparedCache *cache = context->prepared;
    int place = find_place(cache, opening->key);
    destroy(cache->kept[place]);
    opening->prepared->key = opening->key;
    opening->prepared->serial = ++cache->last_serial;
    put_first(cache, place, opening->prepared);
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

static pencil_status run_and_close(Opening *opening) {
    pencil_context *context = opening->call->context;
    Execution *run = &opening->run;
    Script *script = &opening->prepared->script;
    point_at_fields(script, opening->call);
    run->backend = script->backend;
    int64_t start_ns = now_ns();
    execute_locally(zero_out, opening, run);
    script_run(script, run);
    outcome_note(&run->outcome, queue_leave(&context->queue, opening->call->stream));
    if (run->is_read || context->times_streams)
        outcome_note(&run->outcome, queue_settle(&context->queue));
    pencil_status status = context_finish(context, outcome_status(&run->outcome), start_ns);
    stpcpy(context->report.backend, run->backend);
    for (TransportId id = 0; id < TRANSPORT_COUNT && status != PENCIL_CANCELLED; id++)
        if (run->transports >> id & 1)
            review_transport(context, id, status);
    return status;
}

pencil_status perform(const Call *call) {
    pencil_context *context = call->context;
    Opening opening = {.call = call,
                       .run = {.context = context,
                               .arguments = call->arguments,
                               .blocks = queue_blocks(&context->queue, call->stream)},
                       .out_is_new = is_outline(call->out)};
    trace_begin("prepare");
    pencil_status status = open_call(&opening);
    if (status == PENCIL_OK && !call->is_once)
        atomic_fetch_add_explicit(opening.prepared ? &context->prepared->hits
                                                   : &context->prepared->misses,
                                  1, memory_order_relaxed);
    if (status == PENCIL_OK && !opening.prepared)
        status = prepare(&opening);
    trace_end();
    if (status == PENCIL_OK) {
        trace_begin(call->name);
        status = run_and_close(&opening);
        trace_end();
        if (call->is_once)
            destroy(opening.prepared);
    }
    if (status == PENCIL_OK && call->result && call->out)
        field_take_basis(call->out, call->result);
    if (status != PENCIL_OK && opening.out_is_new)
        field_release(call->out);
    return status;
}
