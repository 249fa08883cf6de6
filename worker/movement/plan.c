#include "plan.h"

#include <stdlib.h>
#include <string.h>

/* A round may cut the first and the last move of a message, into at most five boxes each. */
enum { EXTRA_BOXES_PER_MESSAGE = 8 };

typedef struct {
    Plan *plan;
    const Team *team;
    Segment *segments[3];
} Planner;

static pencil_status allocate(void *pointer, int64_t count, int64_t size) {
    void *memory = calloc(max64(count, 1), size);
    memcpy(pointer, &memory, sizeof memory);
    return memory ? PENCIL_OK : FAIL_NO_MEMORY("a plan", count * size, -1);
}

static pencil_status append(MoveList *list, const Move *move) {
    if (list->count == list->capacity) {
        int capacity = 2 * list->capacity + 8;
        Move *moves = reallocarray(list->moves, capacity, sizeof *moves);
        if (!moves)
            return FAIL_NO_MEMORY("a plan", capacity * (int64_t)sizeof *moves, -1);
        list->moves = moves;
        list->capacity = capacity;
    }
    list->moves[list->count++] = *move;
    return PENCIL_OK;
}

static bool is_dense(const Move *move, const int64_t stride[3], const int order[3], int64_t bytes) {
    for (int i = 0; i < 3; i++) {
        int dim = order[i];
        if (move->count[dim] > 1 && stride[dim] != bytes)
            return false;
        bytes *= move->count[dim];
    }
    return true;
}

static Move make_move(const Movement *movement, const Layout *from, const Layout *to,
                      const Segment *const segments[3]) {
    Move move = {0};
    int64_t from_point[3], to_point[3];
    for (int dim = 0; dim < 3; dim++) {
        from_point[dim] = segments[dim]->from_start;
        move.from_cell[dim] = from_point[dim] - from->owned.start[dim];
        to_point[dim] = segments[dim]->to_start;
        move.count[dim] = segments[dim]->count;
        move.from_stride[dim] = from->stride[dim] * movement->stride[dim];
        move.to_stride[dim] = to->stride[dim];
    }
    move.from_offset = layout_offset(from, from_point);
    move.to_offset = layout_offset(to, to_point);
    return move;
}

/* Whether a move is in one piece in a pencil. Halos and padding have no say, since the two ranks
   may differ in them. */
static bool is_unbroken(const Move *move, const Layout *pencil, const int order[3]) {
    int64_t stride[3], elements = 1;
    for (int i = 0; i < 3; i++) {
        stride[order[i]] = elements;
        elements *= pencil->owned.count[order[i]];
    }
    return is_dense(move, stride, order, 1);
}

/* The order of a side that it may spare packing or unpacking. Otherwise it matters that rounds cut
   a message along its slowest axis: were that the fastest of one side, each round would use only a
   few bytes of every cache line there. So the axis that is fastest on neither side comes last. */
static void choose_wire_order(const Movement *movement, const Layout *from, const Layout *to,
                              Move *move) {
    const int *sender = movement->from.order, *receiver = movement->to.order;
    bool is_sent_whole = is_unbroken(move, from, sender);
    memcpy(move->wire_order, is_sent_whole ? sender : receiver, sizeof move->wire_order);
    if (is_sent_whole || is_unbroken(move, to, receiver) || sender[0] == receiver[0])
        return;
    move->wire_order[1] = sender[0];
    move->wire_order[2] = 3 - sender[0] - receiver[0];
}

static void put_last(int order[3], int dim) {
    for (int i = 0; i < 2; i++)
        if (order[i] == dim) {
            order[i] = order[i + 1];
            order[i + 1] = dim;
        }
}

Move move_from_mirror(const Plan *plan, const Move *move) {
    Move packed = *move;
    packed.from_offset = move->packed_offset;
    int64_t stride = plan->key.movement.element_bytes;
    for (int i = 0; i < 3; i++) {
        packed.from_stride[move->wire_order[i]] = stride;
        stride *= move->count[move->wire_order[i]];
    }
    return packed;
}

Move move_with_strides(const Plan *plan, const Move *move, const int64_t stride[3]) {
    Move strided = *move;
    strided.from_offset = 0;
    for (int dim = 0; dim < 3; dim++) {
        strided.from_offset += move->from_cell[dim] * stride[dim];
        strided.from_stride[dim] = stride[dim] * plan->key.movement.stride[dim];
    }
    return strided;
}

void plan_place_field(Plan *plan, int field, int64_t offset) {
    int64_t change = offset - plan->field_offsets[field];
    plan->field_offsets[field] = offset;
    MoveList *lists[] = {&plan->reads, &plan->exposed, &plan->incoming.list, &plan->outgoing.list};
    for (int list = 0; list < 4 && change != 0; list++)
        for (int i = 0; i < lists[list]->count; i++) {
            Move *move = &lists[list]->moves[i];
            move->from_offset += move->field == field ? change : 0;
            move->to_offset += move->field == field ? change : 0;
        }
}

/* Both ranks of a pair call this with the same parts, and so agree on the order of the boxes. */
static pencil_status add_moves(Planner *planner, const int from_parts[3], const int to_parts[3],
                               int peer, MoveList *list) {
    const Movement *movement = &planner->plan->key.movement;
    int64_t counts[3];
    for (int dim = 0; dim < 3; dim++)
        counts[dim] = movement_segments(movement, dim, from_parts[dim], to_parts[dim],
                                        planner->segments[dim]);
    Layout from = distribution_layout(&movement->from, from_parts);
    Layout to = movement_destination(movement, to_parts);
    bool is_direct = list == &planner->plan->reads || list == &planner->plan->exposed;
    int64_t packed_bytes = 0, in_order = planner->plan->key.planes_in_order;
    for (int64_t i = 0; i < volume(counts); i++) {
        const Segment *const segments[3] = {&planner->segments[0][i % counts[0]],
                                            &planner->segments[1][i / counts[0] % counts[1]],
                                            &planner->segments[2][i / counts[0] / counts[1]]};
        if (segments[0]->stays && segments[1]->stays && segments[2]->stays)
            continue;
        Move move = make_move(movement, &from, &to, segments);
        move.peer = peer;
        if (is_direct)
            memcpy(move.wire_order, movement->from.order, sizeof move.wire_order);
        else
            choose_wire_order(movement, &from, &to, &move);
        if (!is_direct && in_order != ANY_PLANES)
            put_last(move.wire_order,
                     (in_order == SOURCE_PLANES ? &movement->from : &movement->to)->order[2]);
        for (; move.field < planner->plan->key.fields; move.field++) {
            move.packed_offset = packed_bytes;
            packed_bytes += volume(move.count) * movement->element_bytes;
            TRY(append(list, &move));
        }
    }
    return PENCIL_OK;
}

/* The node rank of a peer that is reached without a message, or -1. */
static int direct_peer(const Planner *planner, int rank) {
    const PlanKey *key = &planner->plan->key;
    bool is_direct = rank == planner->team->rank ? !key->sends_to_self : key->reads_node;
    return is_direct ? team_node_rank(planner->team, rank) : -1;
}

static pencil_status add_peer(Planner *planner, bool incoming, const int mine[3],
                              const int theirs[3]) {
    Plan *plan = planner->plan;
    const Movement *movement = &plan->key.movement;
    int rank = distribution_rank(incoming ? &movement->from : &movement->to, theirs);
    int node_rank = direct_peer(planner, rank);
    if (incoming && node_rank >= 0)
        return add_moves(planner, theirs, mine, node_rank, &plan->reads);
    if (incoming)
        return add_moves(planner, theirs, mine, rank, &plan->incoming.list);
    if (node_rank < 0)
        return add_moves(planner, mine, theirs, rank, &plan->outgoing.list);
    return rank == planner->team->rank
               ? PENCIL_OK
               : add_moves(planner, mine, theirs, node_rank, &plan->exposed);
}

static pencil_status add_direction(Planner *planner, bool incoming) {
    const Movement *movement = &planner->plan->key.movement;
    const Distribution *other = incoming ? &movement->from : &movement->to;
    int mine[3];
    if (!distribution_parts(incoming ? &movement->to : &movement->from, planner->team->rank, mine))
        return PENCIL_OK;
    PartRange ranges[3];
    for (int dim = 0; dim < 3; dim++)
        ranges[dim] = (incoming ? movement_sources : movement_targets)(movement, dim, mine[dim]);
    for (int i = 0; i < ranges[0].count * ranges[1].count * ranges[2].count; i++) {
        int theirs[3];
        for (int dim = 0, rest = i; dim < 3; rest /= ranges[dim++].count)
            theirs[dim] = (ranges[dim].first + rest % ranges[dim].count) % other->split[dim].parts;
        TRY(add_peer(planner, incoming, mine, theirs));
    }
    return PENCIL_OK;
}

static int compare_distances(const void *a, const void *b) {
    return ((const Message *)a)->distance - ((const Message *)b)->distance;
}

static pencil_status form_messages(Plan *plan, const Team *team, bool incoming) {
    Traffic *traffic = incoming ? &plan->incoming : &plan->outgoing;
    TRY(allocate(&traffic->messages, traffic->list.count, sizeof *traffic->messages));
    Message *message = NULL;
    for (int i = 0; i < traffic->list.count; i++) {
        const Move *move = &traffic->list.moves[i];
        if (!message || message->peer != move->peer) {
            int ahead = incoming ? team->rank - move->peer : move->peer - team->rank;
            message = &traffic->messages[traffic->count++];
            *message = (Message){
                .peer = move->peer, .distance = (ahead + team->size) % team->size, .first_move = i};
        }
        message->in_place = ++message->move_count == 1 &&
                            is_dense(move, incoming ? move->to_stride : move->from_stride,
                                     move->wire_order, plan->key.movement.element_bytes);
        message->elements += volume(move->count);
        plan->longest_message = max64(plan->longest_message, message->elements);
    }
    qsort(traffic->messages, traffic->count, sizeof *traffic->messages, compare_distances);
    return allocate(&traffic->parcels, traffic->count, sizeof *traffic->parcels);
}

/* Gives a place in the mirror to the moves of `list` that have this peer, or with -1 to all. */
static void place_in_mirror(Plan *plan, MoveList *list, int peer) {
    int64_t start = 0;
    for (Move *move = list->moves; move && move < list->moves + list->count; move++) {
        if (peer >= 0 && move->peer != peer)
            continue;
        if (move->packed_offset == 0)
            start = plan->all_packed_bytes;
        move->packed_offset += start;
        plan->all_packed_bytes =
            round_up(move->packed_offset + volume(move->count) * plan->key.movement.element_bytes,
                     PACKING_ALIGNMENT);
    }
}

static pencil_status fill_plan(Planner *planner) {
    Plan *plan = planner->plan;
    for (int dim = 0; dim < 3; dim++)
        TRY(allocate(&planner->segments[dim], movement_most_segments(&plan->key.movement, dim),
                     sizeof(Segment)));
    for (int incoming = 0; incoming < 2; incoming++) {
        TRY(add_direction(planner, incoming));
        TRY(form_messages(plan, planner->team, incoming));
    }
    place_in_mirror(plan, &plan->exposed, -1);
    plan->exposed_packed_bytes = plan->all_packed_bytes;
    place_in_mirror(plan, &plan->reads, planner->team->node_rank);
    place_in_mirror(plan, &plan->outgoing.list, -1);
    TRY(plan_list_neighbours(plan, planner->team));
    int64_t boxes = (int64_t)plan->reads.count + plan->exposed.count + plan->incoming.list.count +
                    plan->outgoing.list.count +
                    EXTRA_BOXES_PER_MESSAGE * max64(plan->incoming.count, plan->outgoing.count);
    return allocate(&plan->copies, boxes, sizeof *plan->copies);
}

pencil_status plan_create(const PlanKey *key, const Team *team, Plan **plan) {
    Planner planner = {.team = team};
    TRY(allocate(&planner.plan, 1, sizeof *planner.plan));
    planner.plan->key = *key;
    pencil_status status = fill_plan(&planner);
    for (int dim = 0; dim < 3; dim++)
        free(planner.segments[dim]);
    if (status == PENCIL_OK)
        *plan = planner.plan;
    else
        plan_destroy(planner.plan);
    return status;
}

static void free_traffic(Traffic *traffic) {
    free(traffic->list.moves);
    free(traffic->messages);
    free(traffic->parcels);
}

void plan_destroy(Plan *plan) {
    if (!plan)
        return;
    free(plan->reads.moves);
    free(plan->exposed.moves);
    free_traffic(&plan->incoming);
    free_traffic(&plan->outgoing);
    free(plan->neighbours);
    free(plan->copies);
    free(plan);
}
