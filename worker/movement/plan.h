/* One rank's share of a movement. A plan holds offsets and no addresses, and has the room that a
   run needs, so running it allocates nothing. Planning is local, and takes time in proportion to
   the rank's peers, not to the number of ranks. */
#ifndef PENCIL_PLAN_H
#define PENCIL_PLAN_H

#include "movement.h"
#include "team/team.h"

/* Whose slowest axis messages run along, so that its planes travel one after another. */
typedef enum { ANY_PLANES, SOURCE_PLANES, DESTINATION_PLANES } PlanesInOrder;

enum { MOST_MOVED_FIELDS = 8 };

typedef struct {
    Movement movement;
    int fields;         /* that it moves together; more than one only in a halo update */
    bool reads_node;    /* peers on this node are read directly, not sent to */
    bool sends_to_self; /* even this rank's own boxes go through the transport */
    PlanesInOrder planes_in_order;
} PlanKey;

/* One box, from one rank's buffer to another's. */
typedef struct {
    int peer; /* a node rank in a direct read; otherwise a rank */
    int field;
    const struct Neighbour *neighbour; /* that peer, in a read of another rank */
    int wire_order[3];
    int64_t from_cell[3]; /* counted from the source's first owned point */
    int64_t count[3], from_stride[3], to_stride[3];
    int64_t from_offset, to_offset;
    int64_t packed_offset; /* in this rank's mirror; for a peer's box, from the first of them */
} Move;

typedef struct {
    Move *moves;
    int count, capacity;
} MoveList;

/* All that goes to or comes from one peer: its moves, each dense in its wire order, end to end. */
typedef struct {
    int peer;
    int distance; /* from the sender up to the receiver, around the ranks */
    int first_move, move_count;
    int64_t elements;
    bool in_place;     /* this rank's buffer already has it in that form */
    bool is_cancelled; /* in this run, since its peer is absent */
} Message;

/* One round's part of a message. */
typedef struct {
    char *data;
    int64_t bytes;
    int64_t slot_offset;        /* of its place in a slot of this rank's workspace */
    int64_t pinned_offset;      /* likewise, where it is staged through the host */
    int64_t remote_slot_offset; /* and in the receiver's, for transports that write there */
} Parcel;

/* One direction. Messages are sorted by distance, which spreads the load and lets ranks that serve
   one peer at a time do so without deadlock. */
typedef struct {
    MoveList list;
    Message *messages;
    Parcel *parcels;
    int count;
} Traffic;

/* Another rank with which this one exchanges anything. It is "near" if they do so by reading. */
typedef struct Neighbour {
    int rank, node_rank;          /* the second is -1 unless it is near */
    bool is_read, reads;          /* by this rank, and from it */
    Layout source;                /* its source, if it has this rank's margins */
    int64_t packed_offset;        /* of its first box in this rank's mirror */
    Message *incoming, *outgoing; /* either may be NULL */

    /* Of the present run: see greeting.h. A source that is ready needs no first fence. */
    bool is_greeted, is_absent, is_ready, was_told_ready;
} Neighbour;

typedef struct {
    PlanKey key;
    Layout source;         /* this rank's */
    Neighbour *neighbours; /* the near ones first */
    int neighbour_count, near_count;
    int64_t field_offsets[MOST_MOVED_FIELDS]; /* from the first field's buffer to each one's */
    MoveList reads;                           /* from this rank's own buffer or a mapped one */
    MoveList exposed;                         /* what other ranks read from this one */
    Traffic incoming, outgoing;
    int64_t longest_message;                        /* elements */
    int64_t exposed_packed_bytes, all_packed_bytes; /* a mirror's size */
    BoxCopy *copies;                                /* room for any one launch */
} Plan;

pencil_status plan_create(const PlanKey *key, const Team *team, Plan **plan);
void plan_destroy(Plan *plan);

/* For plan_create(). Finds the neighbours and the source, given the moves, messages and mirror. */
pencil_status plan_list_neighbours(Plan *plan, const Team *team);

/* The same move with its source dense in a mirror, in its wire order. */
Move move_from_mirror(const Plan *plan, const Move *move);

/* The same move from a source with other strides, its offset counting from the first owned point.
 */
Move move_with_strides(const Plan *plan, const Move *move, const int64_t stride[3]);

/* Says how far a field's buffer lies from the first one's, from which all offsets count. */
void plan_place_field(Plan *plan, int field, int64_t offset);

enum { PACKING_ALIGNMENT = 256 };

#endif
