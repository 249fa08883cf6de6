/* Lets the node's other ranks read memory that the caller allocated. An export is one whole
   allocation of the caller's, which every peer has mapped and keeps mapped for later calls.

   The caller frees its memory without telling us, and may get the same address again. So an export
   is known by its serial number, which the driver never gives twice, and each call first looks for
   exports that are gone. Freed memory returns to the device once the peers have unmapped it.

   A rank changes its own table at any time, which is "news". Nothing may be read through the tables
   until a vote has shown that no rank has news. */
#ifndef PENCIL_EXPORTS_H
#define PENCIL_EXPORTS_H

#include "queue.h"
#include "team/team.h"

/* A full table refuses instead of evicting: mapping again in every call would cost more than the
   pass that it saves. */
enum { MOST_EXPORTS = 128 };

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
    DETOUR_STRIDES_DIFFER,
    DETOUR_IN_PLACE,
    DETOUR_COUNT
} Detour;

typedef struct {
    char *data;
    int64_t bytes;
} Mapping;

typedef struct {
    enum { EXPORT_UNUSED, EXPORT_NEW, EXPORT_MAPPED, EXPORT_REFUSED } state;
    Allocation allocation;
    uint64_t serial;
} Export;

typedef struct {
    Team *team;
    Queue *queue;
    bool switched_off;
    bool has_dropped; /* an export that the peers still map */
    int slots_used;   /* no slot from here on has held an export, so searches can stop */
    Export own[MOST_EXPORTS];
    Mapping (*peers)[MOST_EXPORTS]; /* by node rank and slot; NULL until first needed */
} Exports;

/* Local. Finds or adds the export that holds these bytes, or says why there can be none. */
Detour exports_find(Exports *exports, const char *data, int64_t bytes, int *slot);

/* Local. Drops the exports that the caller has freed. */
void exports_drop_freed(Exports *exports);

/* Local. */
bool exports_have_news(const Exports *exports);

/* Collective. Peers unmap what was dropped, and map one new export of each rank. One that cannot be
   mapped is refused from then on, which is no failure. */
pencil_status exports_publish(Exports *exports);

/* Collective. Gives back to the device what the caller has freed. */
pencil_status exports_collect(Exports *exports);

/* Collective. Has the peers unmap the export that begins at `data`, or with NULL all. */
pencil_status exports_withdraw(Exports *exports, const char *data);

/* Local, when no rank will read again. */
void exports_close(Exports *exports);

#endif
