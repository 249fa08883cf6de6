/* A field's modes along some axes, for operations that do not show them to the caller. */
#ifndef PENCIL_OPERATIONS_TRANSFORMS_MODES_H
#define PENCIL_OPERATIONS_TRANSFORMS_MODES_H

#include "passes.h"

typedef struct {
    Passes passes; /* unscaled, along those of the axes that held points, which may be none */
    double gain;   /* of those and their inverses together */
    pencil_basis basis[3];
    int64_t points[3];
} Modes;

/* Local. `kinds` is 0 for an axis to leave as it is. */
Modes modes_of(const pencil_field *field, const pencil_basis_kind kinds[3]);

#endif
