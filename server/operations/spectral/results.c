#include "operations/spectral/results.h"

#include "decomposition.h"
#include "dtype.h"

#include <math.h>
#include <string.h>

#define HALF_SUFFIX ".half"
enum { LONGEST_STEM = MAX_NAME_LENGTH - 12 };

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

static bool same_points(const pencil_grid_settings *a, const pencil_grid_settings *b) {
    return memcmp(a->gdims, b->gdims, sizeof a->gdims) == 0;
}

/* The inverse of a field on G.half goes back to G. */
static bool find_origin(Dispatcher *dispatcher, const Grid *half,
                        const pencil_grid_settings *settings, Grid *origin) {
    Name name = half->name;
    char *suffix = strrchr(name.text, '.');
    if (!suffix || strncmp(suffix, HALF_SUFFIX, strlen(HALF_SUFFIX)) != 0)
        return false;
    *suffix = '\0';
    return catalog_find(&dispatcher->grids, name.text, origin) &&
           same_points(&origin->settings, settings);
}

/* On the first of G.half, G.half2... that is free or has these settings; likewise for G.real. */
static pencil_status draft_on_other_grid(Dispatcher *dispatcher, const Grid *from,
                                         const Field *result, Draft *draft) {
    const pencil_grid_settings *settings = &result->grid.settings;
    bool is_half = scalar_kind(result->settings.dtype.scalar) == 'c';
    Grid grid;
    if (!is_half && find_origin(dispatcher, from, settings, &grid))
        return draft_on_grid(dispatcher, &result->name, &grid, &result->settings, draft);
    for (int number = 1;; number++) {
        /* With a precision of 0, the number 0 prints as nothing. */
        snprintf(grid.name.text, sizeof grid.name.text, "%.*s%s%.0hu", LONGEST_STEM,
                 from->name.text, is_half ? HALF_SUFFIX : ".real",
                 (unsigned short)(number > 1 ? number : 0));
        Name name = grid.name;
        if (!catalog_find(&dispatcher->grids, name.text, &grid)) {
            grid.settings = *settings;
            return draft_with_new_grid(dispatcher, &result->name, &grid, &result->settings, draft);
        }
        if (grid_equal(&grid.settings, settings))
            return draft_on_grid(dispatcher, &result->name, &grid, &result->settings, draft);
    }
}

static pencil_status draft_result(Dispatcher *dispatcher, const Field *field, const Field *result,
                                  Draft *draft) {
    Field out;
    if (catalog_find(&dispatcher->fields, result->name.text, &out) && out.id != field->id) {
        TRY(check_out_fits(&out, "gdims", phrase_triple(out.grid.settings.gdims).text,
                           phrase_triple(result->grid.settings.gdims).text));
        TRY(check_out_fits(&out, "dtype", dtype_name(out.settings.dtype).text,
                           dtype_name(result->settings.dtype).text));
        return draft_on_grid(dispatcher, &out.name, &out.grid, &out.settings, draft);
    }
    if (same_points(&field->grid.settings, &result->grid.settings))
        return draft_on_grid(dispatcher, &result->name, &field->grid, &result->settings, draft);
    return draft_on_other_grid(dispatcher, &field->grid, result, draft);
}

pencil_status produce_result(Dispatcher *dispatcher, const Field *field, const Name *out,
                             Field *result, Command *command, CommandResult *outcome) {
    Draft draft;
    result->name = *out;
    command->field = field->id;
    TRY(draft_result(dispatcher, field, result, &draft));
    draft.field.real_nx = result->real_nx;
    *result = draft.field;
    return draft_produce(dispatcher, &draft, command, outcome);
}
