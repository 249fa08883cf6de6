#include "dimensions.h"

#include "base/failure.h"
#include "base/names.h"
#include "elements/dtype.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define MISMATCH(param, ...) FAIL_AS(PENCIL_ARRAY_MISMATCH, param, __VA_ARGS__)

/* A role is 'x', 'y', 'z', 't' or 'c', or one of these where the file does not say. */
enum {
    UNNAMED = '-',
    OTHER_NAME = '?',
    OTHER_AXIS = '|' /* it has positions, as a vector's components seldom do */
};

/* An axis's letter as solvers and models dress it: nx, kx, xC, x_face, xt_ocean. */
static char axis_in_name(const char *name) {
    name += name[0] && strchr("nkNK", name[0]);
    char axis = (char)tolower((unsigned char)name[0]);
    if (!axis || !strchr("xyz", axis))
        return 0;
    name += 1 + (name[1] && strchr("cfhmtuvw", tolower((unsigned char)name[1])));
    return (char)(!name[0] || name[0] == '_' ? axis : 0);
}

char role_of_name(const char *name) {
    static const struct {
        char role;
        const char *names[10];
    } KNOWN[] = {
        {'t', {"t", "time", "times", "sim_time", "time_counter", "valid_time", "ocean_time"}},
        {'x', {"lon", "longitude"}},
        {'y', {"lat", "latitude"}},
        {'z', {"depth", "height", "altitude", "lev", "level", "plev"}},
        {'c', {"c", "comp", "component", "components", "lane", "lanes", "vector"}}};
    for (int i = 0; i < COUNT_OF(KNOWN); i++)
        if (name_index(KNOWN[i].names, name) >= 0)
            return KNOWN[i].role;
    return axis_in_name(name);
}

static char role_of(const Dimension *dimension) {
    int role = dimension->mark ? dimension->mark : role_of_name(dimension->name);
    if (!role)
        role = dimension->has_positions ? OTHER_AXIS : dimension->name[0] ? OTHER_NAME : UNNAMED;
    return (char)role;
}

static bool is_axis(char role) {
    return role >= 'x' && role <= 'z';
}

/* Of several, such as a forecast's start and its lead, the first that has more than one step. */
int time_dimension(const Dimensions *dimensions) {
    int found = -1;
    for (int i = 0; i < dimensions->count; i++)
        if (role_of(&dimensions->at[i]) == 't' &&
            (found < 0 || (dimensions->shape[found] == 1 && dimensions->shape[i] > 1)))
            found = i;
    const Dimension *first = &dimensions->at[0];
    if (found < 0 && dimensions->count > 0 && first->is_record && !is_axis(role_of(first)))
        return 0;
    return found;
}

/* A caller may ask for time as x or y, to see a series as a line or a plane. */
static bool lays_time_out(const pencil_file *file, const Dimensions *dimensions, int time) {
    const char *letters = file->array.index_order;
    return !file->has_step && (int)strlen(letters) == dimensions->count &&
           (letters[time] == 'x' || letters[time] == 'y');
}

static pencil_status choose_step(const pencil_file *file, const char *name,
                                 const Dimensions *dimensions, Excerpt *excerpt) {
    int time = time_dimension(dimensions);
    excerpt->time = time >= 0 && !lays_time_out(file, dimensions, time) ? time : -1;
    if (excerpt->time < 0 && file->has_step)
        return FAIL_PARAM("step",
                          "\"%.200s\" has no dimension that is named or marked as time; leave "
                          "step out",
                          name);
    if (excerpt->time < 0)
        return PENCIL_OK;
    int64_t steps = excerpt->steps = dimensions->shape[time];
    int64_t step = file->has_step ? file->step : 0;
    if (file->has_step ? step < -steps || step >= steps : steps > 1)
        return FAIL_PARAM("step",
                          "\"%.150s\" has %" PRId64 " steps along \"%.60s\"; give a step from 0 to "
                          "%" PRId64 ", or -1 for the last",
                          name, steps, dimensions->at[time].name, steps - 1);
    excerpt->step = step < 0 ? step + steps : step;
    return PENCIL_OK;
}

pencil_status choose_excerpt(const pencil_file *file, const char *name,
                             const Dimensions *dimensions, Excerpt *excerpt) {
    *excerpt = (Excerpt){.dataset_dimensions = dimensions->count};
    Phrase shape = phrase_shape(dimensions->count, dimensions->shape);
    for (int i = 0; i < dimensions->count; i++)
        if (dimensions->shape[i] < 1)
            return MISMATCH("dataset", "\"%.100s\" is empty: it has shape %.200s", name,
                            shape.text);
    TRY(choose_step(file, name, dimensions, excerpt));
    int left = dimensions->count - (excerpt->time >= 0);
    for (int i = 0; i < dimensions->count; i++) {
        char role = role_of(&dimensions->at[i]);
        if (i == excerpt->time)
            continue;
        if (role == 't' && dimensions->shape[i] > 1 && excerpt->time >= 0)
            return MISMATCH("dataset",
                            "\"%.100s\" has two dimensions of time, \"%.60s\" and \"%.60s\"", name,
                            dimensions->at[excerpt->time].name, dimensions->at[i].name);
        if (left > MAX_ARRAY_DIMENSIONS && dimensions->shape[i] == 1 && !is_axis(role)) {
            left--;
        } else if (excerpt->dimensions < MAX_ARRAY_DIMENSIONS) {
            excerpt->roles[excerpt->dimensions] = role;
            excerpt->kept[excerpt->dimensions++] = i;
        }
    }
    if (left == 0 && excerpt->time >= 0) /* one step of a series of numbers is one point */
        excerpt->roles[excerpt->dimensions++] = UNNAMED;
    else if (left < 1 || left > MAX_ARRAY_DIMENSIONS)
        return MISMATCH("dataset",
                        "\"%.100s\" has %d dimensions, of shape %.100s; give a dataset of 1 to 3 "
                        "besides time, or 4 with a vector's lanes",
                        name, dimensions->count, shape.text);
    return PENCIL_OK;
}

static int count_among(const char *roles, const char *wanted) {
    int count = 0;
    for (; *roles; roles++)
        count += strchr(wanted, *roles) != NULL;
    return count;
}

/* How surely an index that no axis has claimed holds the lanes. */
typedef enum { NOT_LANES, COULD_BE_LANES, LOOKS_LIKE_LANES, IS_SINGLE, NAMED_AS_LANES } Likeness;

static Likeness likeness(const ArrayHeader *header, char role, int index) {
    int64_t length = header->shape[index];
    if (is_axis(role) || length > 16 ||
        !dtype_is_valid((pencil_dtype){header->scalar, (int)length}))
        return NOT_LANES;
    if (role == 'c')
        return NAMED_AS_LANES;
    if (role == UNNAMED && length > 1)
        return NAMED_AS_LANES;
    if (length == 1)
        return IS_SINGLE;
    return role == OTHER_NAME && length <= 3 ? LOOKS_LIKE_LANES : COULD_BE_LANES;
}

/* One of four indices must hold the lanes. */
static pencil_status place_fourth(const ArrayHeader *header, const char *roles, int *lanes) {
    Likeness best = NOT_LANES;
    int equals = 0;
    for (int i = 0; i < header->dimensions; i++) {
        Likeness own = likeness(header, roles[i], i) + (roles[i] == 'c');
        if (is_axis(roles[i]) || own < best)
            continue;
        equals = own == best ? equals + 1 : 1;
        *lanes = equals == 1 ? i : *lanes;
        best = own;
    }
    if (equals == 1 || best == NOT_LANES || best == IS_SINGLE)
        return PENCIL_OK;
    return MISMATCH("index_order",
                    "the array has shape %s, and its dimensions' names do not say which holds the "
                    "lanes; give index_order",
                    phrase_shape(header->dimensions, header->shape).text);
}

/* Of fewer indices, one holds the lanes only if it is named so, or is all that the axes leave. */
static int place_leftover(const ArrayHeader *header, const char *roles, bool *is_guess) {
    bool is_only_one = count_among(roles, "xyz") == header->dimensions - 1;
    for (int i = 0; i < header->dimensions; i++) {
        Likeness own = likeness(header, roles[i], i);
        *is_guess = own == LOOKS_LIKE_LANES;
        if ((own == NAMED_AS_LANES || *is_guess) && (is_only_one || roles[i] == 'c'))
            return i;
    }
    *is_guess = false;
    return -1;
}

/* The other indices take the axes that are free, the last of them the lowest. */
static Indexing fill_letters(const char *roles, int lanes) {
    Indexing indexing = {""};
    char next = 'x';
    for (int i = (int)strlen(roles) - 1; i >= 0; i--) {
        while (strchr(roles, next))
            next++;
        indexing.letters[i] = (char)(i == lanes ? 'c' : is_axis(roles[i]) ? roles[i] : next++);
    }
    return indexing;
}

pencil_status indexing_of_roles(const Excerpt *excerpt, const ArrayHeader *header,
                                const int64_t *gdims, Indexing *indexing, Phrase *warning) {
    *indexing = (Indexing){""};
    char roles[sizeof excerpt->roles];
    memcpy(roles, excerpt->roles, sizeof roles);
    for (int i = 0; roles[i]; i++) /* an axis that two claim is neither's */
        if (is_axis(roles[i]) && count_among(excerpt->roles, (char[]){roles[i], 0}) > 1)
            roles[i] = OTHER_NAME;
    if (count_among(roles, "xyz") == 0 && (header->dimensions == 1 || !strchr(roles, 'c')))
        return PENCIL_OK;
    int lanes = -1;
    bool is_guess = false;
    if (header->dimensions == MAX_ARRAY_DIMENSIONS)
        TRY(place_fourth(header, roles, &lanes));
    else
        lanes = place_leftover(header, roles, &is_guess);
    *indexing = fill_letters(roles, lanes);
    if (!is_guess)
        return PENCIL_OK;
    Indexing as_axis = fill_letters(roles, -1);
    if (gdims && gdims[as_axis.letters[lanes] - 'x'] > 1)
        *indexing = as_axis;
    if (!gdims)
        phrase_append(warning,
                      "The array of shape %s was read as %" PRId64 " lanes, indexed %s; if that "
                      "dimension is an axis, give index_order %s.",
                      phrase_shape(header->dimensions, header->shape).text, header->shape[lanes],
                      indexing->letters, as_axis.letters);
    return PENCIL_OK;
}
