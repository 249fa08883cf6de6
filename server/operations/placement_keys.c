#include "operations/placement_keys.h"

static bool parse_time(const json_t *value, void *out) {
    *(double *)out = number_value(value);
    return is_number(value);
}

void read_placement_keys(Reader *reader, PlacementKeys *keys) {
    read_key(reader, "coordinates", AXIS_LISTS, &keys->coordinates);
    keys->has_time = read_key(reader, "time", FORM(double, parse_time, "a number"), &keys->time);
}

pencil_status placement_of_keys(const PlacementKeys *keys, Placement *placement) {
    *placement = (Placement){.time = keys->time, .has_time = keys->has_time};
    for (int dim = 0; dim < 3; dim++) {
        Coordinates *along = &placement->along[dim];
        along->count = keys->coordinates.count[dim];
        TRY(list_numbers(keys->coordinates.lists[dim], &along->values));
    }
    return PENCIL_OK;
}
