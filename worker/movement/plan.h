/* One rank's share of a movement. A plan holds offsets and no addresses, and has the room that a
   run needs, so running it allocates nothing. Planning is local, and takes time in proportion to
   the rank's peers, not to the number of ranks. */
#ifndef PENCIL_PLAN_H
#define PENCIL_PLAN_H

#include "movement.h"
#include "team/team.h"

/* Whose slowest axis messages run along, so that its planes travel one after another. */
typedef enum { ANY_PLANES, SOURCE_PLANES, DESTINATION_PLANES } PlanesInOrder;

typedef struct {
    Movement movement;
    bool reads_node;    /* peers on this node are read directly, not sent to */
    bool sends_to_self; /* even this rank's own boxes go through the transport */
    PlanesInOrder planes_in_order;
} PlanKey;

/* One box, from one rank's buffer to another's. */
typedef struct {
    int peer; /* a node rank in a direct read; otherwise a rank */
    int wire_order[3];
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
    bool in_place; /* this rank's buffer already has it in that form */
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

typedef struct {
    PlanKey key;
    MoveList reads;   /* from this rank's own buffer or a mapped one */
    MoveList exposed; /* what other ranks read from this one */
    Traffic incoming, outgoing;
    int64_t longest_message;                        /* elements */
    int64_t exposed_packed_bytes, all_packed_bytes; /* a mirror's size */
    BoxCopy *copies;                                /* room for any one launch */
} Plan;

pencil_status plan_create(const PlanKey *key, const Team *team, Plan **plan);
void plan_destroy(Plan *plan);

/* The same move with its source dense in a mirror, in its wire order. */
Move move_from_mirror(const Plan *plan, const Move *move);

enum { PACKING_ALIGNMENT = 256 };

#endif
