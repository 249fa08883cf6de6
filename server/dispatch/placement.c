#include "dispatch/placement.h"

#include "base/failure.h"
#include "base/names.h"
#include "geometry/description.h"
#include "request/document.h"

#include <inttypes.h>
#include <stdlib.h>

static bool holds_modes(const pencil_description *field, int dim) {
    return field->basis[dim].kind != PENCIL_BASIS_POINTS;
}

void placement_free(Placement *placement) {
    for (int dim = 0; dim < 3; dim++)
        free(placement->along[dim].values);
    *placement = (Placement){0};
}

const double *placement_coordinates(const Placement *placement, const pencil_description *field,
                                    int dim) {
    const Coordinates *own = &placement->along[dim];
    return own->of_modes == holds_modes(field, dim) ? own->values : NULL;
}

/* `from.count` values, `stride` apart. */
static pencil_status replace(Coordinates *own, Coordinates from, int64_t stride) {
    double *values = malloc((size_t)from.count * sizeof *values);
    if (!values)
        return FAIL_ALLOCATION("the coordinates");
    for (int64_t i = 0; i < from.count; i++)
        values[i] = from.values[i * stride];
    free(own->values);
    *own = from;
    own->values = values;
    return PENCIL_OK;
}

pencil_status placement_set(Placement *placement, const pencil_description *field,
                            const Placement *given, bool declares) {
    for (int dim = 0; dim < 3; dim++) {
        Coordinates from = {given->along[dim].values, given->along[dim].count,
                            holds_modes(field, dim), declares};
        if (from.values && from.count != field->grid.gdims[dim])
            return FAIL_PARAM("coordinates",
                              "coordinates has %" PRId64 " numbers along %s; give one for each of "
                              "the field's %" PRId64 " points",
                              from.count, AXIS_NAMES[dim], field->grid.gdims[dim]);
        if (from.values)
            TRY(replace(&placement->along[dim], from, 1));
    }
    if (given->has_time) {
        placement->time = given->time;
        placement->has_time = true;
        placement->time_is_declared = declares;
    }
    return PENCIL_OK;
}

pencil_status placement_inherit(Placement *placement, const pencil_description *result,
                                const Placement *from, const pencil_description *input,
                                const Slice *taken) {
    int64_t points[3];
    description_points(result, points);
    for (int dim = 0; dim < 3; dim++) {
        Coordinates part = from->along[dim];
        bool is_broadcast = taken->count[dim] > input->grid.gdims[dim];
        if (placement->along[dim].values || !part.values || is_broadcast)
            continue;
        if (taken->count[dim] != input->grid.gdims[dim]) {
            if (!placement_coordinates(from, input, dim))
                continue; /* some of the modes are not the modes of some of the points */
            part.values += taken->start[dim];
            part.count = taken->count[dim];
        }
        if (part.of_modes ? holds_modes(result, dim) && part.count == result->grid.gdims[dim]
                          : part.count == points[dim])
            TRY(replace(&placement->along[dim], part, taken->stride[dim]));
    }
    if (!placement->has_time) {
        placement->time = from->time;
        placement->has_time = from->has_time;
        placement->time_is_declared = from->time_is_declared;
    }
    return PENCIL_OK;
}

Placement placement_declared(const Placement *placement) {
    Placement part = *placement;
    for (int dim = 0; dim < 3; dim++)
        if (!part.along[dim].is_declared)
            part.along[dim] = (Coordinates){0};
    part.has_time = part.time_is_declared;
    return part;
}

json_t *placement_json(const Placement *placement, const pencil_description *field) {
    json_t *members = json_object();
    json_auto_t *lists = json_object();
    for (int dim = 0; dim < 3; dim++) {
        const double *values = placement_coordinates(placement, field, dim);
        if (!values)
            continue;
        json_t *list = json_array();
        for (int64_t i = 0; i < field->grid.gdims[dim]; i++)
            json_array_append_new(list, real_json(values[i]));
        json_object_set_new(lists, AXIS_NAMES[dim], list);
    }
    if (json_object_size(lists) > 0)
        json_object_set(members, "coordinates", lists);
    if (placement->has_time)
        json_object_set_new(members, "time", real_json(placement->time));
    return members;
}
