#include "operations/domain.h"

#include <math.h>

static bool parse_length(const json_t *value, void *out) {
    double length = *(double *)out = number_value(value);
    return length >= 1e-100 && length <= 1e100;
}

const Form *const LENGTH = FORM(double, parse_length, "a positive number, from 1e-100 to 1e100");

void read_lengths(Reader *reader, double lengths[3]) {
    lengths[0] = lengths[1] = lengths[2] = 2 * M_PI;
    read_key(reader, "lengths", TUPLE(3, LENGTH), lengths);
}

json_t *lengths_json(const double lengths[3]) {
    return json_pack("[fff]", lengths[0], lengths[1], lengths[2]);
}

static bool parse_axis_lists(const json_t *value, void *out) {
    const json_t **lists = out;
    const char *key;
    json_t *list;
    json_object_foreach((json_t *)value, key, list) {
        int dim = name_index(AXIS_NAMES, key);
        if (dim < 0 || lists[dim] || !(is_list_of_numbers(list) || json_is_null(list)))
            return false;
        lists[dim] = list;
    }
    return json_is_object(value);
}

static const Form *const AXIS_LISTS =
    FORM(json_t *[3], parse_axis_lists,
         "an array of numbers under an axis's name, as in {\"z\": [0, 0.4, 1]}");

void read_axis_lists(Reader *reader, const char *key, const double *lists[3], int64_t counts[3]) {
    const json_t *given[3] = {NULL};
    read_key(reader, key, AXIS_LISTS, given);
    for (int dim = 0; dim < 3 && reader->status == PENCIL_OK; dim++) {
        counts[dim] = (int64_t)list_length(given[dim]);
        reader->status = keep_numbers(reader->kept, given[dim], &lists[dim]);
    }
}

static bool parse_time(const json_t *value, void *out) {
    *(double *)out = number_value(value);
    return is_number(value);
}

void read_placement(Reader *reader, Placement *placement) {
    const double *lists[3] = {NULL};
    int64_t counts[3] = {0};
    read_axis_lists(reader, "coordinates", lists, counts);
    for (int dim = 0; dim < 3; dim++)
        placement->along[dim] = (Coordinates){.values = (double *)lists[dim], .count = counts[dim]};
    placement->has_time =
        read_key(reader, "time", FORM(double, parse_time, "a number"), &placement->time);
}
