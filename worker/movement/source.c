#include "source.h"

#include "fence.h"

#include <string.h>

static bool operands_overlap(const Source *source) {
    uintptr_t from = (uintptr_t)source->from.data, to = (uintptr_t)source->to.data;
    return !source->plan->key.movement.fills_halos && from && to && from < to + source->to.bytes &&
           to < from + source->from.bytes;
}

/* In place on a slab, a rank often has all of its result already. */
static bool changes_nothing(const Source *source) {
    const Plan *plan = source->plan;
    if (plan->reads.count != 1 || !source->to.data ||
        plan->exposed.count + plan->incoming.count + plan->outgoing.count > 0)
        return false;
    const Move *move = plan->reads.moves;
    return move->peer == source->context->team.node_rank &&
           source->from.data + move->from_offset == source->to.data + move->to_offset &&
           memcmp(move->from_stride, move->to_stride, sizeof move->to_stride) == 0;
}

const char *detour_reason(Detour detour) {
    static const char *const REASONS[DETOUR_COUNT] = {
        [DETOUR_NONE] = "",
        [DETOUR_THIN_FACE] = "a thin face crosses a link faster when it is packed",
        [DETOUR_TABLE_FULL] = "too many other allocations are mapped already",
        [DETOUR_MAPPING_FAILED] = "a peer failed to map the input",
        [DETOUR_UNSHAREABLE] = "the input is stream-ordered or other memory that CUDA cannot share",
        [DETOUR_MANAGED] = "the input is managed memory, which peers cannot map",
        [DETOUR_HOST_MEMORY] = "the input is host memory, which peers cannot map",
        [DETOUR_SWITCHED_OFF] = "PENCIL_CALLER_MAPPING is off",
        [DETOUR_STRIDES_DIFFER] = "the ranks differ in the input's halos or padding",
        [DETOUR_IN_PLACE] = "it is in place",
    };
    return REASONS[detour];
}

static Readable readable_buffer(const Buffer *buffer) {
    return (Readable){buffer->id, buffer->allocation.data};
}

static Detour find_readable(pencil_context *context, const Operand *memory, Readable *readable) {
    if (memory->on_host)
        return DETOUR_HOST_MEMORY;
    const Buffer *buffer = memory->buffer
                               ? memory->buffer
                               : pool_lent_buffer(&context->pool, memory->data, memory->bytes);
    if (buffer) {
        *readable = readable_buffer(buffer);
        return DETOUR_NONE;
    }
    Exports *exports = &context->pool.exports;
    int slot = 0;
    Detour detour = exports_find(exports, memory->data, memory->bytes, &slot);
    if (detour == DETOUR_NONE)
        *readable = (Readable){-1 - slot, exports->own[slot].allocation.data};
    return detour;
}

/* A link takes about as long for a few bytes as for a whole line. So where peers would fetch many
   short rows, as from a halo's face across the fastest axis, their owner packs them first. That is
   left to small parts of a pencil, so that a transpose still needs no workspace. */
static bool exposes_thin_face(const Plan *plan, int64_t source_bytes) {
    enum { LONGEST_THIN_ROW = 64, FEWEST_THIN_ROWS = 1 << 14, SMALL_PART = 8 };
    int64_t thin_rows = 0;
    for (int i = 0; i < plan->exposed.count; i++) {
        const Move *move = &plan->exposed.moves[i];
        int along = move->wire_order[0], across = move->wire_order[1];
        int64_t row_bytes = move->count[along] * plan->key.movement.element_bytes;
        if (row_bytes <= LONGEST_THIN_ROW && move->from_stride[across] >= 2 * row_bytes)
            thin_rows += volume(move->count) / move->count[along];
    }
    return thin_rows >= FEWEST_THIN_ROWS && plan->exposed_packed_bytes <= source_bytes / SMALL_PART;
}

int64_t source_mirror_bytes(const Source *source) {
    return source->overlaps ? source->plan->all_packed_bytes : source->plan->exposed_packed_bytes;
}

/* In the caller's workspace if it fits there and peers can read it, or else in the pool's. */
static void place_mirror(Source *source, bool is_read) {
    int64_t bytes = source_mirror_bytes(source);
    Operand offered = {.data = source->offered.data, .bytes = bytes};
    source->needs_pool =
        source->offered.bytes < bytes ||
        (is_read && find_readable(source->context, &offered, &source->readable) != DETOUR_NONE);
    const Buffer *pooled = source->context->pool.workspaces[WORKSPACE_MIRROR];
    if (source->needs_pool && pooled) {
        source->readable = readable_buffer(pooled);
        source->mirror = pooled->allocation.data;
    } else if (!source->needs_pool && bytes > 0) {
        source->mirror = offered.data;
        source->offered = (Mapping){offered.data + bytes, source->offered.bytes - bytes};
    }
}

Source source_examine(pencil_context *context, const Plan *plan, Operand from, Operand to,
                      bool strides_differ, bool lacks_room) {
    Source source = {
        .context = context, .plan = plan, .from = from, .to = to, .offered = context->offered};
    bool is_read = plan->exposed.count > 0;
    source.rests = changes_nothing(&source);
    source.overlaps = !source.rests && operands_overlap(&source);
    if (source.overlaps)
        source.detour = DETOUR_IN_PLACE;
    else if (is_read && strides_differ)
        source.detour = DETOUR_STRIDES_DIFFER;
    else if (context->peers_are_remote && !lacks_room && exposes_thin_face(plan, from.bytes))
        source.detour = DETOUR_THIN_FACE;
    else if (is_read)
        source.detour = find_readable(context, &from, &source.readable);
    if (source.detour != DETOUR_NONE)
        place_mirror(&source, is_read);
    return source;
}

static const Buffer *buffer_by_id(const Source *source, int64_t id) {
    const Pool *pool = &source->context->pool;
    const Buffer *own = source->from.buffer, *mirror = pool->workspaces[WORKSPACE_MIRROR];
    if (own && own->id == id)
        return own;
    if (mirror && mirror->id == id)
        return mirror;
    const Buffer *lent = pool->lent;
    while (lent && lent->id != id)
        lent = lent->next;
    return lent;
}

static const char *peer_address(const Source *source, int peer, const Location *theirs) {
    const Mapping *mapping = theirs->id < 0
                                 ? &source->context->pool.exports.peers[peer][-1 - theirs->id]
                                 : &buffer_by_id(source, theirs->id)->peers[peer];
    return mapping->data + theirs->offset;
}

static pencil_status exchange_locations(const Source *source) {
    Team *team = &source->context->team;
    Location *heard = source->context->locations, *told = heard + team->node_size;
    const MoveList *exposed = &source->plan->exposed;
    /* Backwards, so that each peer is left with the place of its first box. */
    for (int i = exposed->count - 1; i >= 0; i--) {
        const Move *move = &exposed->moves[i];
        const char *start =
            source->detour ? source->mirror + move->packed_offset : source->from.data;
        told[move->peer] = (Location){source->readable.id, start - source->readable.data,
                                      source->detour != DETOUR_NONE};
    }
    MPI_Request request;
    TRY(MPI_CALL(MPI_Ialltoall, told, sizeof *told, MPI_BYTE, heard, sizeof *heard, MPI_BYTE,
                 team->node, &request));
    return team_wait(team, 1, &request);
}

pencil_status source_locate_peers(const Source *source, bool any_mirrors) {
    const Operand *from = &source->from;
    if (!from->buffer || any_mirrors)
        return exchange_locations(source);
    for (int peer = 0; peer < source->context->team.node_size; peer++)
        source->context->locations[peer] = (Location){from->buffer->id, from->offset, false};
    return PENCIL_OK;
}

static BoxCopy copy_of(const Move *move, const char *from, bool is_remote, char *to) {
    BoxCopy copy = {
        .from = from + move->from_offset, .to = to + move->to_offset, .is_remote = is_remote};
    memcpy(copy.count, move->count, sizeof copy.count);
    memcpy(copy.from_stride, move->from_stride, sizeof copy.from_stride);
    memcpy(copy.to_stride, move->to_stride, sizeof copy.to_stride);
    return copy;
}

static pencil_status launch(const Source *source, Stream stream, int count) {
    return DEVICE_CALL(source->context, copy_boxes, stream, source->plan->copies, count,
                       source->plan->key.movement.element_bytes);
}

/* Those of `list` that have this peer, or with -1 all. */
static int add_packing(const Source *source, const MoveList *list, int peer, int count) {
    const Operand *from = &source->from;
    for (int i = 0; i < list->count; i++) {
        if (peer >= 0 && list->moves[i].peer != peer)
            continue;
        Move packing = list->moves[i], packed = move_from_mirror(source->plan, &packing);
        packing.to_offset = packed.from_offset;
        memcpy(packing.to_stride, packed.from_stride, sizeof packing.to_stride);
        source->plan->copies[count++] =
            copy_of(&packing, from->data, from->on_host, source->mirror);
    }
    return count;
}

pencil_status source_fill_mirror(const Source *source, Stream stream) {
    if (source->detour == DETOUR_NONE)
        return PENCIL_OK;
    int count = add_packing(source, &source->plan->exposed, -1, 0);
    if (source->overlaps) {
        count = add_packing(source, &source->plan->reads, source->context->team.node_rank, count);
        count = add_packing(source, &source->plan->outgoing.list, -1, count);
    }
    return launch(source, stream, count);
}

pencil_status source_read_boxes(const Source *source, Stream stream) {
    const MoveList *reads = &source->plan->reads;
    int count = source->rests ? 0 : reads->count;
    for (int i = 0; i < count; i++) {
        Move move = reads->moves[i];
        const char *from = source->overlaps ? source->mirror : source->from.data;
        bool is_packed = source->overlaps;
        bool is_remote = !source->overlaps && source->from.on_host;
        if (move.peer != source->context->team.node_rank) {
            const Location *theirs = &source->context->locations[move.peer];
            from = peer_address(source, move.peer, theirs);
            is_packed = theirs->is_packed;
            is_remote = source->context->peers_are_remote;
        }
        if (is_packed)
            move = move_from_mirror(source->plan, &move);
        source->plan->copies[i] = copy_of(&move, from, is_remote, source->to.data);
    }
    return launch(source, stream, count);
}
