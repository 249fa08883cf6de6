#include "greeting.h"

#include "team/post.h"

#include <string.h>

typedef struct {
    bool has_failed, is_final, is_ready;
    Detour detour;
    News news;
    Location location; /* only as many of its fields travel as there are */
} Greeting;

_Static_assert(sizeof(Greeting) <= MOST_NOTE_BYTES, "a greeting is one note");

static int greeting_bytes(const Plan *plan) {
    return (int)(offsetof(Greeting, location.fields) + plan->key.fields * sizeof(Whereabouts));
}

static void mark_absent(Neighbour *neighbour, bool is_absent) {
    neighbour->is_absent = is_absent;
    if (neighbour->incoming)
        neighbour->incoming->is_cancelled = is_absent;
    if (neighbour->outgoing)
        neighbour->outgoing->is_cancelled = is_absent;
}

static void reset(Plan *plan, bool all_are_ready) {
    for (Neighbour *each = plan->neighbours; each < plan->neighbours + plan->neighbour_count;
         each++) {
        each->is_greeted = false;
        each->is_ready = each->was_told_ready = all_are_ready;
        mark_absent(each, false);
    }
}

void assume_greetings(const Source *source, bool all_are_ready) {
    Plan *plan = source->plan;
    reset(plan, all_are_ready);
    for (const Neighbour *other = plan->neighbours; other < plan->neighbours + plan->near_count;
         other++) {
        Location *theirs = &source->context->locations[other->node_rank];
        theirs->is_packed = false;
        memcpy(theirs->stride, other->source.stride, sizeof theirs->stride);
        for (int field = 0; field < plan->key.fields; field++) {
            const Operand *from = &source->operands->from[field];
            theirs->fields[field] =
                (Whereabouts){from->buffer->id, from->offset + other->source.origin};
        }
    }
}

/* Whether any reader has yet to be offered what it is to read. */
static bool must_offer(const Greeter *greeter) {
    const Source *source = greeter->source;
    for (int i = 0; i < source->plan->near_count; i++) {
        const Neighbour *other = &source->plan->neighbours[i];
        if (other->reads && !other->is_greeted &&
            exports_lack(&source->context->pool.exports, other->node_rank, source->slots,
                         source->plan->key.fields))
            return true;
    }
    return false;
}

static void send_round(const Greeter *greeter, Execution *run, Greeting common) {
    const Source *source = greeter->source;
    const Plan *plan = source->plan;
    for (Neighbour *other = plan->neighbours; other < plan->neighbours + greeter->count; other++) {
        if (other->is_greeted)
            continue;
        Greeting mine = common;
        bool is_source = other->reads && !common.has_failed;
        if (other < plan->neighbours + plan->near_count)
            mine.news = exports_tell(&run->context->pool.exports, other->node_rank, source->slots,
                                     is_source ? plan->key.fields : 0);
        if (is_source)
            mine.location = source_location(source, other);
        other->was_told_ready = mine.is_ready;
        outcome_note(&run->outcome,
                     post_send(&run->context->team, other->rank, &mine, greeting_bytes(plan)));
    }
}

/* Returns what the neighbour said, or that it has failed. */
static Greeting hear(const Greeter *greeter, Execution *run, Neighbour *other, Greeting mine) {
    pencil_context *context = run->context;
    Plan *plan = greeter->source->plan;
    bool is_near = other < plan->neighbours + plan->near_count;
    Greeting theirs = {0};
    pencil_status status = post_receive(&context->team, other->rank, &theirs, greeting_bytes(plan));
    outcome_note(&run->outcome, status);
    if (status == PENCIL_OK && is_near) {
        exports_hear(&context->pool.exports, other->node_rank, &theirs.news, run->is_captured);
        context->locations[other->node_rank] = theirs.location;
    }
    if (theirs.has_failed && run->is_repeat) /* Otherwise the closing vote tells its cause. */
        outcome_note(&run->outcome, FAIL(PENCIL_INVALID, "rank %d has failed", other->rank));
    mark_absent(other, status != PENCIL_OK || theirs.has_failed || mine.has_failed);
    other->is_ready = theirs.is_ready;
    other->is_greeted = other->is_absent || (mine.is_final && theirs.is_final);
    if (other->is_greeted && is_near)
        exports_conclude(&context->pool.exports, other->node_rank, other->is_absent);
    return theirs;
}

Detour greet_neighbours(const Greeter *greeter, Execution *run) {
    const Source *source = greeter->source;
    Plan *plan = source->plan;
    reset(plan, false);
    Detour highest = DETOUR_NONE;
    for (bool awaits_answers = false, is_over = false; !is_over;) {
        bool has_failed = run->outcome.first.status != PENCIL_OK;
        bool offers = !has_failed && must_offer(greeter);
        Greeting mine = {.has_failed = has_failed,
                         .is_final = !offers && !awaits_answers,
                         .is_ready = greeter->is_idle && source->detour == DETOUR_NONE,
                         .detour = source->detour};
        awaits_answers = offers;
        send_round(greeter, run, mine);
        bool is_refused = false;
        is_over = true;
        for (Neighbour *other = plan->neighbours; other < plan->neighbours + greeter->count;
             other++) {
            if (other->is_greeted)
                continue;
            Greeting theirs = hear(greeter, run, other, mine);
            is_refused |= theirs.news.refusal > 0;
            is_over &= other->is_greeted;
            highest = other->is_greeted && theirs.detour > highest ? theirs.detour : highest;
        }
        outcome_note(&run->outcome, post_flush(&run->context->team));
        if (is_refused && !is_over)
            outcome_note(&run->outcome, greeter->reconsider(greeter->user, run));
    }
    return highest;
}
