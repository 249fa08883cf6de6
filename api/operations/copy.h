/* The rules of copy. */
#ifndef PENCIL_OPERATIONS_COPY_H
#define PENCIL_OPERATIONS_COPY_H

#include "geometry/slice.h"
#include "pencil_types.h"

/* Modes keep their numbers only if the slice has them all. Halved ones also do if it leaves out the
   highest, and are then those of fewer points. */
pencil_basis basis_of_slice(const pencil_description *from, const Slice *slice, int dim);

/* What a copy takes, and where it puts it. A stride is 1 or more. */
typedef struct {
    Slice slice;
    int64_t out_start[3];
} Copy;

/* `to` as the copy leaves it. Lanes must agree; a real scalar may become complex, but not the
   reverse. Afterwards the stride is 1 wherever at most one point is taken. */
pencil_status copy_result(const pencil_description *from, const pencil_description *to, Copy *copy,
                          pencil_description *result);

#endif
