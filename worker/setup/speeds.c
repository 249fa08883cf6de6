#include "speeds.h"

#include "team/clock.h"
#include "team/outcome.h"

#include <math.h>
#include <stdlib.h>

enum {
    TIMED_PASSES = 3,
    LONG_PASS_NS = 20 * NS_PER_MS, /* after a slower one, passes carry less */
};

/* The nearest rank in that direction, around the end, with this one's place in its node; or -1. */
static int counterpart(const Team *team, const int *node_ranks, int direction) {
    for (int distance = 1; distance < team->size; distance++) {
        int rank = (team->rank + direction * distance + team->size) % team->size;
        if (node_ranks[rank] == team->node_rank)
            return rank;
    }
    return -1;
}

static pencil_status schedule_between_nodes(Team *team, Schedule *schedule) {
    pencil_status status;
    int *node_ranks = team_calloc(team, team->size, sizeof *node_ranks, &status);
    if (!node_ranks)
        return status;
    status = team_allgather(team, team->all, &team->node_rank, node_ranks, sizeof *node_ranks);
    int next = counterpart(team, node_ranks, 1), last = counterpart(team, node_ranks, -1);
    free(node_ranks);
    /* With two nodes the second turn would repeat the first. */
    *schedule = (Schedule){team->nodes == 2 ? 1 : 2, {{next, last}, {last, next}}};
    if (next == last)
        schedule->turns[1] = (Turn){-1, -1};
    return team_vote(team, status, NULL);
}

pencil_status schedule_turns(Team *team, Schedule *within_nodes, Schedule *between_nodes) {
    int size = team->node_size, place = team->node_rank;
    Ballot largest = {{size}};
    TRY(team_vote(team, PENCIL_OK, &largest));
    within_nodes->count = (int)min64(largest.word[0] - 1, MOST_NODE_LINKS);
    for (int step = 1; step <= within_nodes->count; step++)
        within_nodes->turns[step - 1] =
            step < size ? (Turn){team->node_members[(place + step) % size],
                                 team->node_members[(place - step + size) % size]}
                        : (Turn){-1, -1};
    between_nodes->count = 0;
    return team->nodes > 1 ? schedule_between_nodes(team, between_nodes) : PENCIL_OK;
}

static pencil_status copy_now(pencil_context *context, void *to, const void *from, int64_t bytes) {
    TRY(DEVICE_CALL(context, copy_bytes, context->queue.stream, to, from, bytes));
    return DEVICE_CALL(context, synchronize, context->queue.stream);
}

/* One round of the transport, with at most one parcel in each direction. */
static void exchange(const Carrier *carrier, Turn turn, Parcel in, Parcel out, Outcome *outcome) {
    pencil_context *context = carrier->sample->context;
    const Transport *transport = transport_of(carrier->backend.transport);
    void *state = context->links[carrier->backend.transport].state;
    Plan plan = {.incoming = {.messages = &(Message){.peer = turn.from},
                              .parcels = &in,
                              .count = turn.from >= 0},
                 .outgoing = {.messages = &(Message){.peer = turn.to},
                              .parcels = &out,
                              .count = turn.to >= 0}};
    Round round = {.context = context,
                   .backend = &carrier->backend,
                   .plan = &plan,
                   .stream = context->side_stream};
    outcome_note(outcome, transport->start(state, &round));
    if (transport->finish)
        outcome_note(outcome, transport->finish(state, &round));
    context->watch_deadline_ns = now_ns() + context->start_timeout_ns;
    if (transport->watch)
        outcome_note(outcome, transport->watch(state, round.stream, true));
    context->watch_deadline_ns = 0;
}

pencil_status carrier_open(const Sample *sample, const Backend *backend, Carrier *carrier) {
    pencil_context *context = sample->context;
    *carrier = (Carrier){.sample = sample, .backend = *backend, .bytes = sample->bytes};
    if (backend->reads_node)
        return PENCIL_OK;
    int64_t most_elements = max64(context->max_message_bytes / SAMPLE_ELEMENT_BYTES, 1);
    carrier->bytes = min64(carrier->bytes, most_elements * SAMPLE_ELEMENT_BYTES);
    TRY(connect_transport(context, backend->transport));
    if (!transport_of(backend->transport)->is_mpi || !context->stages_mpi)
        return PENCIL_OK;
    return pool_acquire_uncharged(&context->pool, ALLOCATE_PINNED, 2 * carrier->bytes,
                                  &carrier->pinned);
}

void carrier_close(Carrier *carrier) {
    if (carrier->sample)
        pool_discard(&carrier->sample->context->pool, carrier->pinned);
}

pencil_status carrier_pass(const Carrier *carrier, Turn turn) {
    const Sample *sample = carrier->sample;
    int64_t bytes = carrier->bytes;
    if (turn.from < 0 && turn.to < 0)
        return PENCIL_OK;
    if (carrier->backend.reads_node)
        return sample_pull(sample, turn.from, bytes, false);
    char *own = sample->own->allocation.data, *received = sample->received->allocation.data;
    char *pinned = carrier->pinned ? carrier->pinned->allocation.data : NULL;
    Outcome outcome = {0};
    if (pinned && turn.to >= 0)
        outcome_note(&outcome, copy_now(sample->context, pinned, own, bytes));
    exchange(carrier, turn, (Parcel){.data = pinned ? pinned + bytes : received, .bytes = bytes},
             (Parcel){.data = pinned ? pinned : own, .bytes = bytes}, &outcome);
    if (pinned && turn.from >= 0)
        outcome_note(&outcome, copy_now(sample->context, received, pinned + bytes, bytes));
    return outcome_status(&outcome);
}

pencil_status carrier_check(const Carrier *carrier, Turn turn) {
    const Sample *sample = carrier->sample;
    Team *team = &sample->context->team;
    TRY(team_vote(team, sample_clear(sample), NULL));
    TRY(team_vote(team, carrier_pass(carrier, turn), NULL));
    return team_vote(
        team, turn.from < 0 ? PENCIL_OK : sample_verify(sample, turn.from, carrier->bytes, false),
        NULL);
}

pencil_status carrier_review(const Carrier *carrier, pencil_status status) {
    return carrier->backend.reads_node
               ? status
               : review_transport(carrier->sample->context, carrier->backend.transport, status);
}

/* The best of a few passes: for this rank, and for the slowest. A byte a nanosecond is 1 GB/s. */
static pencil_status time_turn(Carrier *carrier, Turn turn, double *own, double *slowest) {
    *own = *slowest = 0;
    for (int pass = 0; pass < TIMED_PASSES; pass++) {
        int64_t start_ns = now_ns();
        pencil_status status = carrier_pass(carrier, turn);
        int64_t ns = max64(now_ns() - start_ns, 1);
        Ballot longest = {{ns}};
        TRY(team_vote(&carrier->sample->context->team, status, &longest));
        *own = fmax(*own, (double)carrier->bytes / (double)ns);
        *slowest = fmax(*slowest, (double)carrier->bytes / (double)longest.word[0]);
        if (longest.word[0] > LONG_PASS_NS)
            carrier->bytes =
                min64(carrier->bytes, round_up(carrier->bytes * LONG_PASS_NS / longest.word[0] + 1,
                                               SMALLEST_SAMPLE_BYTES));
    }
    return PENCIL_OK;
}

static pencil_status take_turns(Carrier *carrier, const Schedule *schedule, Speeds *speeds) {
    double ns_per_byte = 0;
    for (int i = 0; i < schedule->count; i++) {
        double slowest;
        TRY(carrier_check(carrier, schedule->turns[i]));
        TRY(time_turn(carrier, schedule->turns[i], &speeds->gb_per_s[i], &slowest));
        ns_per_byte += 1 / slowest;
    }
    speeds->pace = schedule->count / ns_per_byte;
    return PENCIL_OK;
}

pencil_status measure_speeds(const Sample *sample, const Backend *backend, const Schedule *schedule,
                             Speeds *speeds) {
    *speeds = (Speeds){0};
    if (schedule->count == 0)
        return PENCIL_OK;
    Carrier carrier;
    pencil_status status = carrier_open(sample, backend, &carrier);
    if (status == PENCIL_OK)
        status = carrier_review(&carrier, take_turns(&carrier, schedule, speeds));
    carrier_close(&carrier);
    return status;
}
