#include "request/results.h"

#include "base/decimal.h"
#include "base/names.h"
#include "elements/dtype.h"
#include "request/document.h"
#include "request/element.h"

void results_nest(Results *results, int64_t length, int64_t stride) {
    results->length[results->depth] = length;
    results->stride[results->depth++] = stride;
}

void results_nest_axes(Results *results, const bool keep[3], const int64_t points[3],
                       int64_t stride) {
    for (int dim = 0; dim < 3; dim++)
        if (keep[dim]) {
            results_nest(results, points[dim], stride);
            stride *= points[dim];
        }
}

// NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST_RESULT
static char *write_level(char *out, const Results *results, int level, const char *values) {
    if (level == results->depth)
        return results->wholeness ? decimal_signed(out, (int64_t) * (const double *)values)
                                  : scalar_write(out, results->dtype.scalar, values);
    *out++ = '[';
    for (int64_t i = 0; i < results->length[level]; i++) {
        *out = ',';
        out = write_level(out + (i > 0), results, level + 1, values + i * results->stride[level]);
    }
    *out = ']';
    return out + 1;
}

static Results with_lanes_nested(Results results) {
    results.dtype = dtype_as_lanes(results.dtype);
    if (results.dtype.lanes > 1)
        results_nest(&results, results.dtype.lanes, scalar_bytes(results.dtype.scalar));
    return results;
}

size_t results_room(Results results) {
    results = with_lanes_nested(results);
    int64_t room = LONGEST_DECIMAL;
    for (int level = results.depth - 1; level >= 0; level--)
        room = results.length[level] * (room + 1) + 2;
    return (size_t)room;
}

char *results_write(char *out, Results results) {
    results = with_lanes_nested(results);
    return write_level(out, &results, 0, results.values);
}

static char *write_all(char *out, const void *results) {
    return results_write(out, *(const Results *)results);
}

json_t *results_json(Results results) {
    return literal_written(results_room(results), write_all, &results);
}

Results results_list(const double *values, int64_t count, Wholeness wholeness) {
    return (Results){values, {PENCIL_F64, 1}, wholeness, 1, {count}, {sizeof *values}};
}

json_t *axes_json(const bool axes[3]) {
    json_t *names = json_array();
    for (int dim = 0; dim < 3; dim++)
        if (axes[dim])
            json_array_append_new(names, json_string(AXIS_NAMES[dim]));
    return names;
}
