#include "operations/domain.h"

#include <math.h>

static bool parse_length(const Form *form, const json_t *value, void *out) {
    (void)form;
    double length = *(double *)out = json_number_value(value);
    return length >= 1e-100 && length <= 1e100;
}

static void describe_length(const Form *form, Phrase *phrase) {
    (void)form;
    phrase_append(phrase, "a positive number, from 1e-100 to 1e100");
}

void read_lengths(Reader *reader, double lengths[3]) {
    static const FormRules RULES = {parse_length, describe_length};
    static const Form LENGTH = {.rules = &RULES, .size = sizeof(double)};
    lengths[0] = lengths[1] = lengths[2] = 2 * M_PI;
    read_key(reader, "lengths", TUPLE(3, &LENGTH), lengths);
}

json_t *lengths_json(const double lengths[3]) {
    return json_pack("[fff]", lengths[0], lengths[1], lengths[2]);
}
