/* A field's placement: where its points lie, and at what time. Only rank 0 knows it.

   A transformed axis keeps the coordinates of its points, dormant: no client sees them, and the
   inverse brings them back. So read coordinates with placement_coordinates(). */
#ifndef PENCILD_PLACEMENT_H
#define PENCILD_PLACEMENT_H

#include "geometry/slice.h"

#include <jansson.h>

typedef struct {
    double *values; /* NULL where the axis has none */
    int64_t count;
    bool of_modes;    /* given for an axis that held modes, as wavenumbers might be */
    bool is_declared; /* see placement_set() */
} Coordinates;

/* All zero is an empty one. It owns the values, unless it is part of a Field. */
typedef struct {
    Coordinates along[3];
    double time;
    bool has_time, time_is_declared;
} Placement;

/* Leaves it empty. */
void placement_free(Placement *placement);

/* One for each index of the field along the axis, or NULL. */
const double *placement_coordinates(const Placement *placement, const pencil_description *field,
                                    int dim);

/* Copies what `given` has over what the field had; of its axes only `values` and `count` are read.
   Refuses a wrong count. What is declared belongs to the field rather than to its values, and so
   outlasts a result that brings nothing in its place. */
pencil_status placement_set(Placement *placement, const pencil_description *field,
                            const Placement *given, bool declares);

/* Fills in what a result still lacks from one of its inputs. `taken` is the part of the input that
   the result holds, with a count of 0 along an axis whose points it does not keep. */
pencil_status placement_inherit(Placement *placement, const pencil_description *result,
                                const Placement *from, const pencil_description *input,
                                const Slice *taken);

/* Its declared part, which borrows from it. */
Placement placement_declared(const Placement *placement);

/* The members `coordinates` and `time`, where it has them. */
json_t *placement_json(const Placement *placement, const pencil_description *field);

#endif
