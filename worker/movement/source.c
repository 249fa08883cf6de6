#include "source.h"

#include <string.h>

static bool operands_overlap(const Source *source) {
    const Operand *first = source->operands->from, *second = &source->operands->to;
    uintptr_t from = (uintptr_t)first->data, to = (uintptr_t)second->data;
    return !source->plan->key.movement.fills_halos && from && to && from < to + second->bytes &&
           to < from + first->bytes;
}

/* In place on a slab, a rank often has all of its result already. */
static bool changes_nothing(const Source *source) {
    const Plan *plan = source->plan;
    const Operands *operands = source->operands;
    if (plan->reads.count != 1 || !operands->to.data ||
        plan->exposed.count + plan->incoming.count + plan->outgoing.count > 0)
        return false;
    const Move *move = plan->reads.moves;
    return move->peer == source->context->team.node_rank &&
           operands->from->data + move->from_offset == operands->to.data + move->to_offset &&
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
        [DETOUR_IN_PLACE] = "it is in place",
    };
    return REASONS[detour];
}

static void show_buffer(Source *source, int field, const Buffer *buffer, const char *data) {
    source->starts[field] = (Whereabouts){buffer->id, data - buffer->allocation.data};
    source->slots[field] = -1;
}

static void show_export(Source *source, int field, int slot, const char *data) {
    const Export *entry = &source->context->pool.exports.own[slot];
    source->starts[field] = (Whereabouts){-1 - slot, data - entry->allocation.data};
    source->slots[field] = slot;
}

/* Makes this memory what peers read for a field, or says why they cannot. */
static Detour show(Source *source, int field, const Operand *memory) {
    Pool *pool = &source->context->pool;
    if (memory->on_host)
        return DETOUR_HOST_MEMORY;
    const Buffer *buffer =
        memory->buffer ? memory->buffer : pool_lent_buffer(pool, memory->data, memory->bytes);
    if (buffer) {
        show_buffer(source, field, buffer, memory->data);
        return DETOUR_NONE;
    }
    int slot = 0;
    Detour detour = exports_find(&pool->exports, memory->data, memory->bytes, &slot);
    if (detour == DETOUR_NONE)
        show_export(source, field, slot, memory->data);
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
    return thin_rows >= FEWEST_THIN_ROWS &&
           plan->exposed_packed_bytes / plan->key.fields <= source_bytes / SMALL_PART;
}

int64_t source_mirror_bytes(const Source *source) {
    return source->overlaps ? source->plan->all_packed_bytes : source->plan->exposed_packed_bytes;
}

static bool is_read(const Source *source) {
    return source->plan->exposed.count > 0;
}

/* In the caller's workspace if it fits there and peers can read it. */
static void place_mirror(Source *source) {
    int64_t bytes = source_mirror_bytes(source);
    Operand offered = {.data = source->offered.data, .bytes = bytes};
    memset(source->slots, -1, sizeof source->slots);
    source->needs_pool = source->offered.bytes < bytes ||
                         (is_read(source) && show(source, 0, &offered) != DETOUR_NONE);
    if (!source->needs_pool && bytes > 0) {
        source->mirror = offered.data;
        source->offered = (Mapping){offered.data + bytes, source->offered.bytes - bytes};
    }
}

Source source_examine(pencil_context *context, Plan *plan, const Operands *operands,
                      bool lacks_room) {
    Source source = {
        .context = context, .plan = plan, .operands = operands, .offered = context->offered};
    source.rests = changes_nothing(&source);
    source.overlaps = !source.rests && operands_overlap(&source);
    if (source.overlaps)
        source.detour = DETOUR_IN_PLACE;
    else if (context->peers_are_remote && !lacks_room &&
             exposes_thin_face(plan, operands->from->bytes))
        source.detour = DETOUR_THIN_FACE;
    for (int field = 0; field < plan->key.fields && is_read(&source) && !source.detour; field++)
        source.detour = show(&source, field, &operands->from[field]);
    if (source.detour != DETOUR_NONE)
        place_mirror(&source);
    return source;
}

pencil_status source_take_pool(Source *source, bool is_captured) {
    Pool *pool = &source->context->pool;
    if (!source->needs_pool)
        return PENCIL_OK;
    const Buffer *pooled = pool->workspaces[WORKSPACE_MIRROR];
    bool is_unmapped = is_read(source) && !(pooled && pooled->peers);
    const Allocation *room;
    TRY(pool_find_room(pool, WORKSPACE_MIRROR, source_mirror_bytes(source),
                       is_captured || is_unmapped, &room));
    source->mirror = room->data;
    int slot = 0;
    if (pooled && room == &pooled->allocation)
        show_buffer(source, 0, pooled, room->data);
    else if (is_read(source) && exports_find_own(&pool->exports, room, &slot) != DETOUR_NONE)
        return FAIL(PENCIL_SYSTEM_ERROR, "this rank's peers cannot map its workspace");
    else if (is_read(source))
        show_export(source, 0, slot, room->data);
    return PENCIL_OK;
}

Location source_location(const Source *source, const Neighbour *reader) {
    const Plan *plan = source->plan;
    Location location = {.is_packed = source->detour != DETOUR_NONE};
    memcpy(location.stride, plan->source.stride, sizeof location.stride);
    for (int field = 0; field < plan->key.fields; field++) {
        location.fields[field] = source->starts[location.is_packed ? 0 : field];
        location.fields[field].offset +=
            location.is_packed ? reader->packed_offset : plan->source.origin;
    }
    return location;
}

static const Buffer *buffer_by_id(const Source *source, int field, int64_t id) {
    const Pool *pool = &source->context->pool;
    const Buffer *own = source->operands->from[field].buffer,
                 *mirror = pool->workspaces[WORKSPACE_MIRROR];
    if (own && own->id == id)
        return own;
    if (mirror && mirror->id == id)
        return mirror;
    const Buffer *lent = pool->lent;
    while (lent && lent->id != id)
        lent = lent->next;
    return lent;
}

/* Gives a move the strides of the peer that it reads, and returns what its offset counts from. */
static const char *locate(const Source *source, Move *move) {
    const Location *theirs = &source->context->locations[move->peer];
    Whereabouts start = theirs->fields[move->field];
    const Mapping *mapping =
        start.id < 0 ? &source->context->pool.exports.peers[move->peer].mappings[-1 - start.id]
                     : &buffer_by_id(source, move->field, start.id)->peers[move->peer];
    *move = theirs->is_packed ? move_from_mirror(source->plan, move)
                              : move_with_strides(source->plan, move, theirs->stride);
    return mapping->data + start.offset;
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
    const Operand *from = source->operands->from;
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

int source_list_reads(const Source *source) {
    const Plan *plan = source->plan;
    const Operand *own = source->operands->from;
    int count = 0;
    for (int i = 0; i < plan->reads.count && !source->rests; i++) {
        Move move = plan->reads.moves[i];
        const char *from = source->overlaps ? source->mirror : own->data;
        bool is_remote = !source->overlaps && own->on_host;
        if (move.peer != source->context->team.node_rank) {
            if (move.neighbour->is_absent)
                continue;
            from = locate(source, &move);
            is_remote = source->context->peers_are_remote;
        } else if (source->overlaps) {
            move = move_from_mirror(plan, &move);
        }
        plan->copies[count++] = copy_of(&move, from, is_remote, source->operands->to.data);
    }
    return count;
}

pencil_status source_read_boxes(const Source *source, Stream stream) {
    return launch(source, stream, source_list_reads(source));
}
