#include "rounds.h"

#include "context.h"
#include "team/pulse.h"

#include <limits.h>

enum {
    HOST_ROUND_BYTES = 8 << 20,
    CPU_CHUNK_BYTES = 1 << 20,     /* stays in the caches */
    STAGED_CHUNK_BYTES = 2 << 20,  /* starts the overlap early, and is worth a turn on the GPU */
    DEVICE_ROUND_BYTES = 64 << 20, /* long enough on NVLink to hide a round's launches */
    SHORTEST_CHUNK_BYTES = 256 << 10,
    LONG_MESSAGE_BYTES = 4 << 20, /* is unpacked past the caches, though its chunks are short */
    FEWEST_PIPELINED_ROUNDS = 4,
    ROUNDS_WITH_WORK = 16, /* the work for one of them overlaps nothing */
};

static int element_bytes(const Rounds *rounds) {
    return rounds->round.plan->key.movement.element_bytes;
}

static PlanesInOrder planes_in_order(const Rounds *rounds) {
    return rounds->round.plan->key.planes_in_order;
}

static int64_t longest_pipelined_chunk(const Rounds *rounds, int64_t most_peers) {
    if (!rounds->round.context->device->is_cuda)
        return min64(CPU_CHUNK_BYTES, HOST_ROUND_BYTES / most_peers);
    return rounds->through_host ? min64(STAGED_CHUNK_BYTES, HOST_ROUND_BYTES / most_peers)
                                : DEVICE_ROUND_BYTES / most_peers;
}

void rounds_divide(Rounds *rounds, bool pipelined, int64_t longest_message, int64_t most_peers) {
    const pencil_context *context = rounds->round.context;
    rounds->through_host = rounds->transport->is_mpi && context->stages_mpi;
    int64_t bytes = context->max_message_bytes;
    if (rounds->transport->has_one_base)
        bytes = min64(bytes, INT_MAX / most_peers - PACKING_ALIGNMENT);
    if (planes_in_order(rounds) != ANY_PLANES) {
        int64_t share = ceil_div(longest_message, ROUNDS_WITH_WORK) * element_bytes(rounds);
        bytes = min64(bytes, max64(share, SHORTEST_CHUNK_BYTES));
    }
    if (pipelined || rounds->through_host) {
        int64_t share = longest_message * element_bytes(rounds) / FEWEST_PIPELINED_ROUNDS;
        bytes = min64(bytes, longest_pipelined_chunk(rounds, most_peers));
        bytes = min64(bytes, max64(share, SHORTEST_CHUNK_BYTES));
    }
    int64_t most = max64(1, bytes / element_bytes(rounds));
    rounds->count = ceil_div(longest_message, most);
    /* Even chunks keep the workspace small, and aligned ones the kernels fast. */
    rounds->chunk =
        min64(most, round_up(ceil_div(longest_message, rounds->count), PACKING_ALIGNMENT));
}

static Traffic *traffic_of(const Rounds *rounds, bool incoming) {
    return incoming ? &rounds->round.plan->incoming : &rounds->round.plan->outgoing;
}

static bool lies_dense(const Rounds *rounds, bool incoming, const Message *message) {
    return message->in_place || (!incoming && rounds->from.is_mirror);
}

static Move move_at(const Rounds *rounds, bool incoming, int index) {
    const Move *move = &traffic_of(rounds, incoming)->list.moves[index];
    return !incoming && rounds->from.is_mirror ? move_from_mirror(rounds->round.plan, move) : *move;
}

static bool is_in_place(const Rounds *rounds, bool incoming, const Message *message) {
    return lies_dense(rounds, incoming, message) &&
           (incoming ? rounds->to : rounds->from).lends_itself;
}

static bool transport_takes_in_place(const Rounds *rounds, bool incoming) {
    if (rounds->transport->is_symmetric)
        return false;
    if (!rounds->transport->has_one_base || rounds->through_host)
        return true;
    const Traffic *traffic = traffic_of(rounds, incoming);
    for (int i = 0; i < traffic->count; i++)
        if (!lies_dense(rounds, incoming, &traffic->messages[i]))
            return false;
    return (incoming ? rounds->to : rounds->from).bytes <= INT_MAX;
}

static void lay_out_slots(Rounds *rounds, bool incoming) {
    (incoming ? &rounds->to : &rounds->from)->lends_itself &=
        transport_takes_in_place(rounds, incoming);
    Traffic *traffic = traffic_of(rounds, incoming);
    for (int i = 0; i < traffic->count; i++) {
        const Message *message = &traffic->messages[i];
        int64_t bytes = round_up(min64(message->elements, rounds->chunk) * element_bytes(rounds),
                                 PACKING_ALIGNMENT);
        traffic->parcels[i].slot_offset = rounds->slot_bytes;
        traffic->parcels[i].pinned_offset = rounds->pinned_slot_bytes;
        rounds->slot_bytes += is_in_place(rounds, incoming, message) ? 0 : bytes;
        rounds->pinned_slot_bytes += bytes;
    }
}

static Workspace slots_workspace(const Rounds *rounds) {
    return rounds->transport->is_symmetric ? WORKSPACE_SYMMETRIC_SLOTS : WORKSPACE_SLOTS;
}

void rounds_lay_out(Rounds *rounds, Side from, Side to) {
    rounds->from = from;
    rounds->to = to;
    rounds->slot_bytes = rounds->pinned_slot_bytes = 0;
    lay_out_slots(rounds, false);
    lay_out_slots(rounds, true);
    rounds->slot_bytes = max64(rounds->slot_bytes, rounds->least_slot_bytes);
}

static int64_t slot_count(const Rounds *rounds) {
    return min64(rounds->count, 2);
}

static bool slots_fit_in(const Rounds *rounds, int64_t offered_bytes) {
    return !rounds->transport->is_symmetric &&
           offered_bytes >= slot_count(rounds) * rounds->slot_bytes;
}

pencil_status rounds_prepare(Rounds *rounds, int64_t offered_bytes, Needs *needs, int64_t *taken) {
    if (rounds->transport->is_symmetric) {
        Ballot largest = {{rounds->slot_bytes}};
        TRY(team_vote(&rounds->round.context->team, PENCIL_OK, &largest));
        rounds->slot_bytes = rounds->least_slot_bytes = largest.word[0];
    }
    int64_t bytes = slot_count(rounds) * rounds->slot_bytes;
    *taken = slots_fit_in(rounds, offered_bytes) ? bytes : 0;
    need_at_least(needs, slots_workspace(rounds), bytes - *taken);
    if (rounds->through_host)
        need_at_least(needs, WORKSPACE_PINNED_SLOTS,
                      slot_count(rounds) * rounds->pinned_slot_bytes);
    return PENCIL_OK;
}

static pencil_status find_slots(const Rounds *rounds, Workspace workspace, int64_t slot_bytes,
                                char **slots) {
    const Allocation *room;
    TRY(pool_find_room(&rounds->round.context->pool, workspace, slot_count(rounds) * slot_bytes,
                       false, &room));
    *slots = room->data;
    return PENCIL_OK;
}

pencil_status rounds_take_slots(Rounds *rounds, Mapping offered) {
    rounds->slots = offered.data;
    if (!slots_fit_in(rounds, offered.bytes))
        TRY(find_slots(rounds, slots_workspace(rounds), rounds->slot_bytes, &rounds->slots));
    return rounds->through_host ? find_slots(rounds, WORKSPACE_PINNED_SLOTS,
                                             rounds->pinned_slot_bytes, &rounds->pinned_slots)
                                : PENCIL_OK;
}

pencil_status rounds_begin(Rounds *rounds, Stream stream) {
    Round *round = &rounds->round;
    round->main_stream = stream;
    rounds->state = round->context->links[round->backend->transport].state;
    return rounds->transport->begin ? rounds->transport->begin(rounds->state, round) : PENCIL_OK;
}

/* One message's part in one round. */
typedef struct {
    int64_t first, elements;
    char *device, *pinned;
} Chunk;

static Chunk chunk_of(const Rounds *rounds, bool incoming, int index, int64_t round) {
    const Traffic *traffic = traffic_of(rounds, incoming);
    const Message *message = &traffic->messages[index];
    const Parcel *parcel = &traffic->parcels[index];
    Chunk chunk = {.first = round * rounds->chunk};
    if (!message->is_cancelled)
        chunk.elements = max64(0, min64(rounds->chunk, message->elements - chunk.first));
    if (chunk.elements == 0)
        return chunk;
    if (rounds->through_host)
        chunk.pinned =
            rounds->pinned_slots + round % 2 * rounds->pinned_slot_bytes + parcel->pinned_offset;
    if (is_in_place(rounds, incoming, message)) {
        Move move = move_at(rounds, incoming, message->first_move);
        char *start =
            incoming ? rounds->to.data + move.to_offset : rounds->from.data + move.from_offset;
        chunk.device = start + chunk.first * element_bytes(rounds);
    } else {
        chunk.device = rounds->slots + round % 2 * rounds->slot_bytes + parcel->slot_offset;
    }
    return chunk;
}

/* Between `part` of a move, in this rank's buffer, and the same elements densely at `wire`. */
static BoxCopy wire_copy(const Rounds *rounds, bool incoming, const Move *move, Box part,
                         char *wire) {
    char *cells =
        incoming ? rounds->to.data + move->to_offset : rounds->from.data + move->from_offset;
    const int64_t *stride = incoming ? move->to_stride : move->from_stride;
    int64_t wire_stride = element_bytes(rounds);
    int64_t message_bytes = rounds->count * rounds->chunk * wire_stride;
    BoxCopy copy = {.is_remote = !incoming && rounds->from.is_remote,
                    .is_one_of_many = incoming && message_bytes >= LONG_MESSAGE_BYTES};
    for (int i = 0; i < 3; i++) {
        int dim = move->wire_order[i];
        cells += part.start[dim] * stride[dim];
        copy.count[dim] = part.count[dim];
        copy.from_stride[dim] = incoming ? wire_stride : stride[dim];
        copy.to_stride[dim] = incoming ? stride[dim] : wire_stride;
        wire_stride *= part.count[dim];
    }
    copy.from = incoming ? wire : cells;
    copy.to = incoming ? cells : wire;
    return copy;
}

static int add_chunk_copies(const Rounds *rounds, bool incoming, const Message *message,
                            Chunk chunk, BoxCopy *copies) {
    int count = 0, index = message->first_move;
    Move move = move_at(rounds, incoming, index);
    while (chunk.elements > 0) {
        for (; chunk.first >= volume(move.count); move = move_at(rounds, incoming, ++index))
            chunk.first -= volume(move.count);
        Box whole = {.count = {move.count[0], move.count[1], move.count[2]}};
        Box part = box_next_run(whole, move.wire_order, chunk.first, chunk.elements);
        copies[count++] = wire_copy(rounds, incoming, &move, part, chunk.device);
        chunk.first += volume(part.count);
        chunk.elements -= volume(part.count);
        chunk.device += volume(part.count) * element_bytes(rounds);
    }
    return count;
}

/* Packs or unpacks one round, in one launch. */
static pencil_status copy_chunks(const Rounds *rounds, bool incoming, int64_t round) {
    const Traffic *traffic = traffic_of(rounds, incoming);
    BoxCopy *copies = rounds->round.plan->copies;
    int count = 0;
    for (int i = 0; i < traffic->count; i++)
        if (!is_in_place(rounds, incoming, &traffic->messages[i]))
            count += add_chunk_copies(rounds, incoming, &traffic->messages[i],
                                      chunk_of(rounds, incoming, i, round), copies + count);
    return DEVICE_CALL(rounds->round.context, copy_boxes, rounds->round.main_stream, copies, count,
                       element_bytes(rounds));
}

static pencil_status stage_chunks(const Rounds *rounds, bool incoming, int64_t round) {
    for (int i = 0; rounds->through_host && i < traffic_of(rounds, incoming)->count; i++) {
        Chunk chunk = chunk_of(rounds, incoming, i, round);
        if (chunk.elements > 0)
            TRY(DEVICE_CALL(rounds->round.context, copy_bytes, rounds->round.main_stream,
                            incoming ? chunk.device : chunk.pinned,
                            incoming ? chunk.pinned : chunk.device,
                            chunk.elements * element_bytes(rounds)));
    }
    return PENCIL_OK;
}

static pencil_status pack(const Rounds *rounds, int64_t round) {
    TRY(copy_chunks(rounds, false, round));
    return stage_chunks(rounds, false, round);
}

static pencil_status unpack(const Rounds *rounds, int64_t round) {
    TRY(stage_chunks(rounds, true, round));
    return copy_chunks(rounds, true, round);
}

static pencil_status join_streams(pencil_context *context, Event event, Stream earlier,
                                  Stream later) {
    TRY(DEVICE_CALL(context, record_event, earlier, event));
    return DEVICE_CALL(context, await_event, later, event);
}

/* The main stream so far has packed this round, and emptied the slot that it will receive in. */
static void start_round(Rounds *rounds, int64_t index, Outcome *outcome) {
    Round *round = &rounds->round;
    pencil_context *context = round->context;
    for (int incoming = 0; incoming < 2; incoming++) {
        Traffic *traffic = traffic_of(rounds, incoming);
        for (int i = 0; i < traffic->count; i++) {
            Chunk chunk = chunk_of(rounds, incoming, i, index);
            traffic->parcels[i].data = rounds->through_host ? chunk.pinned : chunk.device;
            traffic->parcels[i].bytes = chunk.elements * element_bytes(rounds);
        }
    }
    if (rounds->transport->is_symmetric)
        round->slot = rounds->slots + index % 2 * rounds->slot_bytes;
    outcome_note(outcome,
                 rounds->transport->is_mpi
                     ? DEVICE_CALL(context, synchronize, round->main_stream)
                     : join_streams(context, context->packed, round->main_stream, round->stream));
    if (rounds->transport->start)
        outcome_note(outcome, rounds->transport->start(rounds->state, round));
}

static void finish_round(Rounds *rounds, Outcome *outcome) {
    Round *round = &rounds->round;
    if (rounds->transport->finish)
        outcome_note(outcome, rounds->transport->finish(rounds->state, round));
    if (!rounds->transport->is_mpi)
        outcome_note(outcome, join_streams(round->context, round->context->moved, round->stream,
                                           round->main_stream));
    pulse_note_work(round->context->team.pulse);
}

/* How many parts of the destination are complete, once so many rounds have been unpacked. */
static int64_t parts_arrived(const Rounds *rounds, int64_t unpacked) {
    const Traffic *traffic = traffic_of(rounds, true);
    int slowest = rounds->round.plan->key.movement.to.order[2];
    int64_t complete = INT64_MAX;
    for (const Message *message = traffic->messages; message < traffic->messages + traffic->count;
         message++) {
        int64_t arrived = unpacked * rounds->chunk;
        for (int i = 0; i < message->move_count; i++) {
            const Move *move = &traffic->list.moves[message->first_move + i];
            int64_t elements = volume(move->count),
                    planes = max64(arrived, 0) / (elements / move->count[slowest]);
            if (arrived < elements)
                complete = min64(complete, move->to_offset + planes * move->to_stride[slowest]);
            arrived -= elements;
        }
    }
    return min64(rounds->work->parts, complete / rounds->work->part_bytes);
}

/* How many parts of the source must have been made, for so many rounds to be packed. */
static int64_t parts_needed(const Rounds *rounds, int64_t packed) {
    const Traffic *traffic = traffic_of(rounds, false);
    int slowest = rounds->round.plan->key.movement.from.order[2];
    int64_t needed = 0;
    for (const Message *message = traffic->messages; message < traffic->messages + traffic->count;
         message++) {
        int64_t left = packed * rounds->chunk;
        for (int i = 0; i < message->move_count && left > 0; i++) {
            const Move *move = &traffic->list.moves[message->first_move + i];
            int64_t elements = volume(move->count),
                    last_plane = (min64(left, elements) - 1) / (elements / move->count[slowest]);
            int64_t offset = move->from_offset + last_plane * move->from_stride[slowest];
            needed = max64(needed, offset / rounds->work->part_bytes + 1);
            left -= elements;
        }
    }
    return needed;
}

/* MPI may move data only while it is being called, so it is called between any two pieces of work
   that should overlap a round. True if that is known to have arrived. */
static bool poll_round(const Rounds *rounds, Outcome *outcome) {
    bool arrived = false;
    if (planes_in_order(rounds) != ANY_PLANES && rounds->transport->poll)
        outcome_note(outcome, rounds->transport->poll(rounds->state, &arrived));
    return arrived;
}

static void queue_next_part(Rounds *rounds, Outcome *outcome) {
    outcome_note(outcome, rounds->work->queue(rounds->work->user, rounds->parts_queued++,
                                              rounds->round.main_stream));
}

/* Packs a round, after making what it takes of the source while the one before travels. */
static void make_and_pack(Rounds *rounds, int64_t index, Outcome *outcome) {
    bool has_work = planes_in_order(rounds) == SOURCE_PLANES && rounds->work->parts > 0;
    int64_t needed = has_work ? parts_needed(rounds, index + 1) : 0;
    while (rounds->parts_queued < needed) {
        queue_next_part(rounds, outcome);
        if (index > 0)
            poll_round(rounds, outcome);
    }
    outcome_note(outcome, pack(rounds, index));
}

/* Queues the parts that earlier rounds have completed, for as long as this one travels. */
static void work_on_arrivals(Rounds *rounds, int64_t index, Outcome *outcome) {
    bool has_work = planes_in_order(rounds) == DESTINATION_PLANES && rounds->work->parts > 0;
    int64_t ready = has_work ? parts_arrived(rounds, index) : 0;
    while (rounds->parts_queued < ready && !poll_round(rounds, outcome))
        queue_next_part(rounds, outcome);
}

void rounds_start(Rounds *rounds, Outcome *outcome) {
    make_and_pack(rounds, 0, outcome);
    start_round(rounds, 0, outcome);
}

void rounds_finish(Rounds *rounds, Outcome *outcome) {
    for (int64_t index = 0; index < rounds->count; index++) {
        if (index > 0) {
            start_round(rounds, index, outcome);
            poll_round(rounds, outcome);
            outcome_note(outcome, unpack(rounds, index - 1));
        }
        poll_round(rounds, outcome);
        if (index + 1 < rounds->count)
            make_and_pack(rounds, index + 1, outcome);
        work_on_arrivals(rounds, index, outcome);
        finish_round(rounds, outcome);
    }
    outcome_note(outcome, unpack(rounds, rounds->count - 1));
}
