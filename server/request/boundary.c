#include "request/boundary.h"

static bool parse_rule(const json_t *value, pencil_rule *rule) {
    static const char *const WORDS[] = {"periodic", "symmetric", "reflect", "edge", NULL};
    const json_t *wall = json_object_size(value) == 1 ? json_object_get(value, "wall") : NULL;
    int word = json_is_string(value) ? name_index(WORDS, json_string_value(value)) : -1;
    *rule = (pencil_rule){0};
    if (is_number(value))
        *rule = (pencil_rule){PENCIL_BEYOND_CONSTANT, number_value(value)};
    else if (is_number(wall))
        *rule = (pencil_rule){PENCIL_BEYOND_WALL, number_value(wall)};
    else if (word >= 0)
        rule->kind = PENCIL_BEYOND_PERIODIC + word;
    return rule->kind != PENCIL_BEYOND_UNSET || json_is_null(value);
}

/* Item `index` of an array of `length`, or the value that stands for them all. */
static const json_t *item_or_all(const json_t *value, size_t length, int index) {
    return json_array_size(value) == length ? json_array_get(value, (size_t)index) : value;
}

static bool parse_boundary(const json_t *value, void *out) {
    pencil_boundary *boundary = out;
    bool is_valid = json_array_size(value) != 2;
    for (int dim = 0; dim < 3; dim++)
        for (int side = 0; side < 2; side++)
            is_valid = is_valid && parse_rule(item_or_all(item_or_all(value, 3, dim), 2, side),
                                              &boundary->rules[dim][side]);
    return is_valid;
}

const Form *const BOUNDARY =
    FORM(pencil_boundary, parse_boundary,
         "periodic, symmetric, reflect, edge, a number or {\"wall\": number}; or "
         "an array of 3 for x, y and z, each one of those or a [low, high] pair");
