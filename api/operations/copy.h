/* The rules of copy. */
#ifndef PENCIL_OPERATIONS_COPY_H
#define PENCIL_OPERATIONS_COPY_H

#include "geometry/slice.h"
#include "pencil_types.h"

/* Lanes must agree; a real scalar may become complex, but not the reverse. */
pencil_status check_copy(const pencil_grid_settings *from_grid, pencil_dtype from,
                         const pencil_grid_settings *to_grid, pencil_dtype to,
                         const pencil_copy_box *box);

/* Modes keep their numbers only if the slice has them all. Halved ones also do if it leaves out the
   highest, and are then those of fewer points. */
pencil_basis basis_of_slice(const pencil_description *from, const Slice *slice, int dim);

/* What a copy takes, and where it puts it. A stride is 1 or more. */
typedef struct {
    pencil_copy_box box;
    int64_t stride[3];
} StridedBox;

/* `to` as the copy leaves it, and the points of `from` that it takes. */
pencil_status copy_result(const pencil_description *from, const pencil_description *to,
                          const StridedBox *copied, Slice *slice, pencil_description *result);

#endif
