/* The keys `coordinates` and `time` of a request. */
#ifndef PENCILD_PLACEMENT_KEYS_H
#define PENCILD_PLACEMENT_KEYS_H

#include "dispatch/placement.h"
#include "operations/domain.h"

typedef struct {
    AxisLists coordinates;
    double time;
    bool has_time;
} PlacementKeys;

void read_placement_keys(Reader *reader, PlacementKeys *keys);

/* The caller frees the placement, also after a failure. */
pencil_status placement_of_keys(const PlacementKeys *keys, Placement *placement);

#endif
