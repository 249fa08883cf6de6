#include "operations/placement_keys.h"

static bool parse_time(const Form *form, const json_t *value, void *out) {
    (void)form;
    *(double *)out = number_value(value);
    return is_number(value);
}

static void describe_time(const Form *form, Phrase *phrase) {
    (void)form;
    phrase_append(phrase, "a number");
}

void read_placement_keys(Reader *reader, PlacementKeys *keys) {
    static const FormRules TIME_RULES = {parse_time, describe_time};
    static const Form TIME = {.rules = &TIME_RULES, .size = sizeof(double)};
    read_key(reader, "coordinates", AXIS_LISTS, &keys->coordinates);
    keys->has_time = read_key(reader, "time", &TIME, &keys->time);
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
