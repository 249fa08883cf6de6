#include "operations/domain.h"

#include <math.h>
#include <stdlib.h>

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
    AxisLists *lists = out;
    const char *key;
    json_t *list;
    json_object_foreach((json_t *)value, key, list) {
        int dim = name_index(AXIS_NAMES, key);
        if (dim < 0 || lists->lists[dim] || !(is_list_of_numbers(list) || json_is_null(list)))
            return false;
        lists->lists[dim] = list;
        lists->count[dim] = (int64_t)list_length(list);
    }
    return json_is_object(value);
}

const Form *const AXIS_LISTS =
    FORM(AxisLists, parse_axis_lists,
         "an array of numbers under an axis's name, as in {\"z\": [0, 0.4, 1]}");

pencil_status list_numbers(const json_t *list, double **numbers) {
    size_t count = list_length(list);
    *numbers = count > 0 ? malloc(count * sizeof **numbers) : NULL;
    for (size_t i = 0; *numbers && i < count; i++)
        (*numbers)[i] = number_value(list_item(list, i));
    return *numbers || count == 0 ? PENCIL_OK : FAIL_ALLOCATION("a list of numbers");
}

pencil_status axis_lists_numbers(const AxisLists *lists, const double *numbers[3]) {
    for (int dim = 0; dim < 3; dim++)
        TRY(list_numbers(lists->lists[dim], (double **)&numbers[dim]));
    return PENCIL_OK;
}

void free_axis_numbers(const double *numbers[3]) {
    for (int dim = 0; dim < 3; dim++)
        free((void *)numbers[dim]);
}
