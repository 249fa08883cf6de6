/* Lets the node's other ranks read memory that the pool does not share. An export is one whole
   allocation, usually the caller's. A peer maps it when it first needs to, and keeps it mapped.

   The caller frees its memory without telling us, and may get the same address again. So an export
   is known by its serial number, which the driver never gives twice, and each call first looks for
   exports that are gone. Freed memory returns to the device once the peers have unmapped it.

   A rank changes its own table at any time. Whenever it greets a peer it adds its "news" for that
   one, so this takes no other rank. Functions are local unless they say otherwise. */
#ifndef PENCIL_EXPORTS_H
#define PENCIL_EXPORTS_H

#include "queue.h"
#include "team/team.h"

/* A full table refuses instead of evicting: mapping again in every call would cost more than the
   pass that it saves. The slots beyond the caller's are for the library's own memory. */
enum { MOST_EXPORTS = 128, EXPORT_SLOTS = MOST_EXPORTS + 64 };

/* Why a source is copied before it is read, if it is. Ranks report the highest. */
typedef enum {
    DETOUR_NONE,
    DETOUR_THIN_FACE,
    DETOUR_TABLE_FULL,
    DETOUR_MAPPING_FAILED,
    DETOUR_UNSHAREABLE,
    DETOUR_MANAGED,
    DETOUR_HOST_MEMORY,
    DETOUR_SWITCHED_OFF,
    DETOUR_IN_PLACE,
    DETOUR_COUNT
} Detour;

typedef struct {
    char *data;
    int64_t bytes;
} Mapping;

typedef struct {
    enum { EXPORT_UNUSED, EXPORT_SHARED, EXPORT_REFUSED } state;
    Allocation allocation;
    uint64_t serial;
    ShareHandle handle;
} Export;

typedef struct {
    uint64_t bits[EXPORT_SLOTS / 64];
} SlotSet;

typedef struct {
    SlotSet keeps;               /* of those that the peer has mapped */
    int64_t new_slot, new_bytes; /* no bytes: nothing new */
    ShareHandle handle;
    int64_t refusal; /* 1 more than the slot that the peer offered last, if it cannot be mapped */
} News;

/* What lies between this rank and one peer. */
typedef struct {
    SlotSet given, mapped; /* this rank's exports there, and that one's here */
    SlotSet on_offer;      /* given in the present greeting */
    int64_t refusal;
    Mapping mappings[EXPORT_SLOTS];
} ExportPeer;

typedef struct {
    Team *team;
    Queue *queue;
    bool switched_off;
    bool has_dropped; /* an export that peers may still map */
    int slots_used;   /* no slot of the caller's from here on has held an export */
    Export own[EXPORT_SLOTS];
    ExportPeer *peers; /* by node rank */
    SlotSet *told;     /* room for two sets for each of them */
    struct StaleMapping *stale;
} Exports;

/* Collective, once `team` and `queue` are set. After a failure it is still to be closed. */
pencil_status exports_open(Exports *exports);

/* When no rank will read again. */
void exports_close(Exports *exports);

/* Finds or adds the export that holds these bytes of the caller's, or says why there can be none.
 */
Detour exports_find(Exports *exports, const char *data, int64_t bytes, int *slot);

/* The same for an allocation of the library's, which must be withdrawn before it is released. */
Detour exports_find_own(Exports *exports, const Allocation *allocation, int *slot);

/* Drops the exports that the caller has freed. */
void exports_drop_freed(Exports *exports);

/* Whether a peer lacks any of `slots`, of which those below 0 are none; and the news for it, which
   offers the first that it does. */
bool exports_lack(const Exports *exports, int peer, const int *slots, int count);
News exports_tell(Exports *exports, int peer, const int *slots, int count);

/* Acts on a peer's news. An export that it refuses is never offered again. Unmapping would end the
   capture of a graph, so it is then left for later. */
void exports_hear(Exports *exports, int peer, const News *news, bool is_captured);

/* Ends a greeting. One that was broken off may have left offers unanswered. */
void exports_conclude(Exports *exports, int peer, bool was_broken_off);

/* Collective. Gives back to the device what the caller has freed. */
pencil_status exports_collect(Exports *exports);

/* Collective. Has the peers unmap the export that begins at `data`, or with NULL all. */
pencil_status exports_withdraw(Exports *exports, const char *data);

/* Collective. The same for all of the library's own. */
pencil_status exports_withdraw_own(Exports *exports);

#endif
