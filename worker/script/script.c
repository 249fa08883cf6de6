#include "script.h"

#include "elements/dtype.h"
#include "movement/fence.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

typedef struct Belonging {
    struct Belonging *next;
    void (*release)(pencil_context *context, void *kept);
    alignas(max_align_t) char bytes[];
} Belonging;

typedef struct Scratch {
    pencil_field field;
    int first_step, last_step; /* counted from 1; 0 while no step uses it */
    Workspace workspace;
    struct Scratch *next;
} Scratch;

typedef struct Room {
    Operand memory;
    Workspace workspace;
    int64_t offset;
    struct Room *next;
} Room;

pencil_status script_keep(Script *script, const void *initial, int64_t bytes,
                          void (*release)(pencil_context *context, void *kept), void *pointer) {
    Belonging *kept = calloc(1, sizeof *kept + (size_t)bytes);
    if (!kept)
        return FAIL_NO_MEMORY("a plan", bytes, -1);
    kept->next = script->belongings;
    kept->release = release;
    script->belongings = kept;
    void *start = initial ? memcpy(kept->bytes, initial, (size_t)bytes) : kept->bytes;
    memcpy(pointer, &start, sizeof start);
    return PENCIL_OK;
}

void script_close(Script *script) {
    for (ScriptStep *step = script->steps; step; step = step->next)
        transfer_close(&step->transfer);
    for (Belonging *kept = script->belongings, *next; kept; kept = next) {
        if (kept->release)
            kept->release(script->context, kept->bytes);
        next = kept->next;
        free(kept);
    }
}

pencil_status script_scratch(Script *script, pencil_field outline, const pencil_field **field) {
    Scratch scratch = {.field = outline, .next = script->scratch};
    TRY(SCRIPT_KEEP(script, scratch, &script->scratch));
    *field = &script->scratch->field;
    return PENCIL_OK;
}

pencil_status script_room(Script *script, Workspace workspace, int64_t bytes,
                          const Operand **room) {
    int64_t *used = &script->needs.bytes[workspace];
    if (bytes > INT64_MAX / 2 - *used)
        return FAIL_NO_MEMORY("the workspace", bytes, -1);
    Room added = {{.bytes = bytes}, workspace, round_up(*used, PACKING_ALIGNMENT), script->rooms};
    TRY(SCRIPT_KEEP(script, added, &script->rooms));
    *used = bytes > 0 ? added.offset + bytes : *used;
    *room = &script->rooms->memory;
    return PENCIL_OK;
}

void script_use(Script *script, const pencil_field *field) {
    for (Scratch *scratch = script->scratch; scratch; scratch = scratch->next)
        if (&scratch->field == field) {
            scratch->first_step = scratch->first_step ? scratch->first_step : script->step_count;
            scratch->last_step = script->step_count;
        }
}

static pencil_status append(Script *script, ScriptStep step) {
    ScriptStep **link = script->last_step ? &script->last_step->next : &script->steps;
    TRY(SCRIPT_KEEP(script, step, link));
    script->last_step = *link;
    script->step_count++;
    script_use(script, step.from.field);
    script_use(script, step.to.field);
    return PENCIL_OK;
}

pencil_status script_work(Script *script, StepFunction *function, const void *state,
                          const pencil_field *from, const pencil_field *to) {
    return append(
        script,
        (ScriptStep){.function = function, .state = state, .from.field = from, .to.field = to});
}

pencil_status script_meeting(Script *script, StepFunction *function, const void *state) {
    return append(script, (ScriptStep){.function = function, .state = state, .is_meeting = true});
}

pencil_status script_move(Script *script, const MoveRequest *request, Holder from, Holder to) {
    TRY(append(script, (ScriptStep){.from = from, .to = to}));
    return transfer_open(script->context, request, &script->last_step->transfer);
}

/* The field's bit among the circumstances; 0 for a scratch field. */
static uint64_t bit_of(const Script *script, const pencil_field *field) {
    for (int i = 0; i < MOST_INPUTS; i++)
        if (script->inputs[i] == field)
            return UINT64_C(1) << i;
    return (uint64_t)(field == script->out) << MOST_INPUTS;
}

/* If one of the two is the output and the other an input, the bit of that. */
static uint64_t bit_beside_out(const Script *script, const pencil_field *a, const pencil_field *b) {
    return a == script->out ? bit_of(script, b) : b == script->out ? bit_of(script, a) : 0;
}

bool script_is_apart(const Script *script, const pencil_field *a, const pencil_field *b) {
    return a != b && !(script->circumstances.overlaps & bit_beside_out(script, a, b));
}

bool script_is_same(const Script *script, const pencil_field *a, const pencil_field *b) {
    return a == b || ~script->circumstances.is_elsewhere & bit_beside_out(script, a, b);
}

bool script_is_regular(const Script *script, const pencil_field *field) {
    return !(script->circumstances.is_irregular & bit_of(script, field));
}

/* Scratch fields that are never in use together share a workspace. Each takes the free one that is
   nearest to its size on all ranks together, which every rank knows. */
static pencil_status share_out_workspaces(Script *script) {
    int last_steps[SCRATCH_FIELDS] = {0};
    int64_t sizes[SCRATCH_FIELDS] = {0};
    for (int step = 1; step <= script->step_count; step++)
        for (Scratch *scratch = script->scratch; scratch; scratch = scratch->next) {
            if (scratch->first_step != step)
                continue;
            const pencil_field *field = &scratch->field;
            int64_t size = volume(field->grid.gdims) * dtype_bytes(field->settings.dtype);
            int best = -1;
            for (int i = 0; i < SCRATCH_FIELDS && (best < 0 || sizes[i] > 0); i++)
                if (last_steps[i] < step &&
                    (best < 0 || llabs(sizes[i] - size) < llabs(sizes[best] - size)))
                    best = i;
            if (best < 0)
                return FAIL(PENCIL_SYSTEM_ERROR, "a script has too many scratch fields at once");
            last_steps[best] = scratch->last_step;
            sizes[best] = max64(sizes[best], size);
            scratch->workspace = WORKSPACE_SCRATCH + best;
            need_at_least(&script->needs, scratch->workspace, field->layout.bytes);
        }
    return PENCIL_OK;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `step` is declared */
#define FOR_EACH_MOVEMENT(step, script)                                                            \
    for (ScriptStep *step = (script)->steps; step; (step) = (step)->next)                          \
        if (!(step)->function)
/* NOLINTEND(bugprone-macro-parentheses) */

static void give_addresses(const Script *script) {
    const Pool *pool = &script->context->pool;
    for (Scratch *scratch = script->scratch; scratch; scratch = scratch->next)
        field_take_buffer(&scratch->field, pool->workspaces[scratch->workspace]);
    for (Room *room = script->rooms; room; room = room->next)
        if (room->memory.bytes > 0)
            room->memory.data = pool_workspace(pool, room->workspace) + room->offset;
}

static void give_operands(ScriptStep *step) {
    Operands *operands = &step->transfer.operands;
    operands->from[0] = holder_operand(step->from);
    operands->to = holder_operand(step->to);
    for (int field = 1; field < step->transfer.plan->key.fields; field++)
        operands->from[field] = field_operand(step->from.more[field - 1]);
}

pencil_status script_prepare(Script *script, FenceKind fences) {
    pencil_context *context = script->context;
    TRY(share_out_workspaces(script));
    TRY(pool_provide(&context->pool, &script->needs));
    give_addresses(script);
    FOR_EACH_MOVEMENT(step, script) {
        give_operands(step);
        TRY(transfer_prepare(&step->transfer, script->is_frugal, &script->needs));
    }
    TRY(pool_provide(&context->pool, &script->needs));
    FOR_EACH_MOVEMENT(step, script) {
        TRY(transfer_map(&step->transfer));
        if (step->transfer.terms.peers_read && fences == FENCES_EVENTS)
            TRY(fences_open_events(context));
    }
    script->has_nccl = script->wants_nccl && transport_is_sound(context, TRANSPORT_NCCL) &&
                       connect_transport(context, TRANSPORT_NCCL) == PENCIL_OK;
    return PENCIL_OK;
}

void script_prepare_like(Script *script, const Script *prepared) {
    const ScriptStep *model = prepared->steps;
    for (ScriptStep *step = script->steps; step; step = step->next, model = model->next)
        transfer_prepare_like(&step->transfer, &model->transfer);
}

bool script_is_set_up(Script *script) {
    pencil_context *context = script->context;
    if (!pool_provides(&context->pool, &script->needs) ||
        (script->has_nccl && !context->links[TRANSPORT_NCCL].state))
        return false;
    give_addresses(script);
    FOR_EACH_MOVEMENT(step, script) {
        give_operands(step);
        if (!transfer_is_set_up(&step->transfer))
            return false;
    }
    return true;
}

bool script_holds(Script *script) {
    if (!script_is_set_up(script))
        return false;
    FOR_EACH_MOVEMENT(step, script) {
        if (!transfer_holds(&step->transfer))
            return false;
    }
    return true;
}

bool script_has_work(const Script *script) {
    for (const ScriptStep *step = script->steps; step; step = step->next)
        if (step->function || has_local_work(&step->transfer.work))
            return true;
    return false;
}

Reach script_reach(const Script *script) {
    Reach reach = REACH_ITSELF;
    for (const ScriptStep *step = script->steps; step; step = step->next) {
        const Terms *terms = &step->transfer.terms;
        if (step->is_meeting || transfer_needs_all_ranks(&step->transfer))
            return REACH_ALL;
        reach = (Reach)max64(reach, terms->has_messages ? REACH_MESSAGES
                                    : terms->peers_read ? REACH_NODE
                                                        : REACH_ITSELF);
    }
    return reach;
}

static void run_work(const ScriptStep *step, Execution *run) {
    run->is_settled = false;
    if (step->is_meeting)
        outcome_note(&run->outcome, step->function(step->state, run));
    else
        execute_locally(step->function, step->state, run);
}

void script_run(Script *script, Execution *run) {
    for (ScriptStep *step = script->steps; step; step = step->next) {
        execution_finish_reads(run);
        outcome_note(&run->outcome, pulse_check(script->context->team.pulse));
        if (step->function) {
            run_work(step, run);
        } else {
            give_operands(step);
            transfer_run(&step->transfer, run);
        }
    }
}
