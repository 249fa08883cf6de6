/* Flags are the quickest fences, where they work and the ranks' kernels run side by side. Ranks
   that share a GPU without MPS take turns on it, and a meeting then lasts for several turns of
   milliseconds. Both are found out by trying. Slow flags are still kept, for graphs. */
#include "fencing.h"

#include "environment.h"
#include "movement/fence.h"
#include "team/clock.h"
#include "team/post.h"

#include <stdio.h>

enum {
    ROUNDS = 2, /* in a trial */
    MOST_TRIALS = 4,
    QUICK_TRIAL_NS = 1000 * NS_PER_US, /* is about 50 us side by side, and 20 ms by turns */
    PATIENCE_NS = 2 * NS_PER_S,
    ROOM_BYTES = ROUNDS * MOST_FLAG_RANKS,
};

static unsigned char value_of(int node_rank, int trial, int round) {
    return (unsigned char)(1 + (node_rank + 31 * (ROUNDS * trial + round)) % 255);
}

static unsigned char *seen_values(const pencil_context *context, int round) {
    return (unsigned char *)context->fences->trouble->allocation.data + sizeof(uint32_t) +
           (ptrdiff_t)round * MOST_FLAG_RANKS;
}

/* As in a transfer, each rank changes a byte, and reads its peers' between two meetings. */
static pencil_status queue_round(pencil_context *context, int trial, int round) {
    const Team *team = &context->team;
    const Buffer *flags = context->fences->flags;
    Stream stream = context->queue.stream;
    BoxCopy copies[MOST_FLAG_RANKS];
    uint64_t peers = 0;
    for (int peer = 0; peer < team->node_size; peer++) {
        peers |= (uint64_t)(peer != team->node_rank) << peer;
        copies[peer] = (BoxCopy){.from = flags->peers[peer].data + sizeof(Flags),
                                 .to = (char *)seen_values(context, round) + peer,
                                 .count = {1, 1, 1}};
    }
    TRY(DEVICE_CALL(context, set_bytes, stream, flags->allocation.data + sizeof(Flags),
                    value_of(team->node_rank, trial, round), 1));
    Meeting meeting = fences_meeting(context, peers, 0, PATIENCE_NS);
    return DEVICE_CALL(context, exchange, stream,
                       &(Exchange){{meeting, meeting}, copies, team->node_size, 1});
}

static pencil_status run_trial(pencil_context *context, int trial, Ballot *longest) {
    int64_t start_ns = now_ns();
    for (int round = 0; round < ROUNDS; round++)
        TRY(queue_round(context, trial, round));
    TRY(DEVICE_CALL(context, synchronize, context->queue.stream));
    longest->word[0] = now_ns() - start_ns;
    if (fences_trouble(context) != TROUBLE_NONE)
        return FAIL(PENCIL_UNAVAILABLE, "a peer's flag did not arrive");
    for (int round = 0; round < ROUNDS; round++)
        for (int peer = 0; peer < context->team.node_size; peer++)
            if (seen_values(context, round)[peer] != value_of(peer, trial, round))
                return FAIL(PENCIL_UNAVAILABLE, "a peer's flag overtook its data");
    return PENCIL_OK;
}

static pencil_status check_means(const pencil_context *context) {
    if (environment_says("PENCIL_FENCES", "host") || environment_says("PENCIL_FENCES", "events"))
        return FAIL(PENCIL_UNAVAILABLE, "PENCIL_FENCES asks for others");
    if (!context->device->ops->meet || !context->maps_peers)
        return FAIL(PENCIL_UNAVAILABLE, "the ranks cannot write to each other's GPU");
    return context->team.node_size > MOST_FLAG_RANKS
               ? FAIL(PENCIL_UNAVAILABLE, "a node has more than %d ranks", MOST_FLAG_RANKS)
               : PENCIL_OK;
}

static pencil_status try_flags(pencil_context *context, bool *are_quick) {
    TRY(team_vote(&context->team, check_means(context), NULL));
    TRY(fences_open_flags(context, ROOM_BYTES));
    for (int trial = 0; trial < MOST_TRIALS && !*are_quick; trial++) {
        Ballot longest = {0};
        TRY(team_vote(&context->team, run_trial(context, trial, &longest), &longest));
        *are_quick = context->ranks_per_device == 1 || longest.word[0] < QUICK_TRIAL_NS;
    }
    post_watch_device(&context->team,
                      (volatile uint32_t *)context->fences->trouble->allocation.data);
    return PENCIL_OK;
}

pencil_status choose_fences(pencil_context *context) {
    enum { WANTS_HOST, WANTS_FLAGS };
    Fences *fences = context->fences;
    bool are_quick = false;
    if (context->team.nodes == context->team.size)
        return PENCIL_OK; /* No rank has a peer to read. */
    if (try_flags(context, &are_quick) != PENCIL_OK) {
        snprintf(fences->why_no_flags, sizeof fences->why_no_flags, "%s",
                 pencil_last_error()->message);
        fences_close_flags(context);
    }
    Ballot any = {{[WANTS_HOST] = environment_says("PENCIL_FENCES", "host") ||
                                  (context->ranks_per_device > 1 &&
                                   !environment_says("PENCIL_FENCES", "events")),
                   [WANTS_FLAGS] = environment_says("PENCIL_FENCES", "flags")}};
    TRY(team_vote(&context->team, PENCIL_OK, &any));
    if (fences->flags && (are_quick || any.word[WANTS_FLAGS]))
        fences->kind = FENCES_FLAGS;
    else
        fences->kind = any.word[WANTS_HOST] ? FENCES_HOST : FENCES_EVENTS;
    return PENCIL_OK;
}
