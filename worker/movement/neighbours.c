/* The last step of planning. */
#include "plan.h"

#include <stdlib.h>

static Layout source_of(const Plan *plan, int rank) {
    int parts[3];
    return distribution_parts(&plan->key.movement.from, rank, parts)
               ? distribution_layout(&plan->key.movement.from, parts)
               : (Layout){0};
}

/* A list has each peer's moves side by side. */
static bool is_first_of_peer(const MoveList *list, int index) {
    return index == 0 || list->moves[index].peer != list->moves[index - 1].peer;
}

static int count_peers(const MoveList *list) {
    int count = 0;
    for (int i = 0; i < list->count; i++)
        count += is_first_of_peer(list, i);
    return count;
}

static Neighbour *find_near(Plan *plan, const Team *team, int node_rank) {
    for (int i = 0; i < plan->near_count; i++)
        if (plan->neighbours[i].node_rank == node_rank)
            return &plan->neighbours[i];
    int rank = team->node_members[node_rank];
    plan->neighbours[plan->near_count] =
        (Neighbour){.rank = rank, .node_rank = node_rank, .source = source_of(plan, rank)};
    return &plan->neighbours[plan->near_count++];
}

static void list_near(Plan *plan, const Team *team) {
    for (int i = 0; i < plan->reads.count; i++) {
        Move *move = &plan->reads.moves[i];
        if (move->peer == team->node_rank)
            continue;
        Neighbour *source = find_near(plan, team, move->peer);
        source->is_read = true;
        move->neighbour = source;
    }
    for (int i = 0; i < plan->exposed.count; i++)
        if (is_first_of_peer(&plan->exposed, i)) {
            Neighbour *reader = find_near(plan, team, plan->exposed.moves[i].peer);
            reader->reads = true;
            reader->packed_offset = plan->exposed.moves[i].packed_offset;
        }
}

static int compare_ranks(const void *a, const void *b) {
    return ((const Neighbour *)a)->rank - ((const Neighbour *)b)->rank;
}

/* Returns how many there are. */
static int list_far(const Plan *plan, int own_rank, Neighbour *far) {
    int count = 0;
    for (int i = 0; i < plan->incoming.count; i++) {
        Message *message = &plan->incoming.messages[i];
        if (message->peer != own_rank)
            far[count++] = (Neighbour){.rank = message->peer, .node_rank = -1, .incoming = message};
    }
    int senders = count;
    qsort(far, senders, sizeof *far, compare_ranks);
    for (int i = 0; i < plan->outgoing.count; i++) {
        Message *message = &plan->outgoing.messages[i];
        Neighbour receiver = {.rank = message->peer, .node_rank = -1, .outgoing = message};
        Neighbour *known = bsearch(&receiver, far, senders, sizeof *far, compare_ranks);
        if (known)
            known->outgoing = message;
        else if (message->peer != own_rank)
            far[count++] = receiver;
    }
    return count;
}

pencil_status plan_list_neighbours(Plan *plan, const Team *team) {
    size_t most = 1 + (size_t)count_peers(&plan->reads) + count_peers(&plan->exposed) +
                  plan->incoming.count + plan->outgoing.count;
    plan->neighbours = calloc(most, sizeof *plan->neighbours);
    if (!plan->neighbours)
        return FAIL_NO_MEMORY("a plan", (int64_t)(most * sizeof *plan->neighbours), -1);
    plan->source = source_of(plan, team->rank);
    list_near(plan, team);
    plan->neighbour_count =
        plan->near_count + list_far(plan, team->rank, plan->neighbours + plan->near_count);
    return PENCIL_OK;
}
