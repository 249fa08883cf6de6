/* The rules of reduce. */
#ifndef PENCIL_OPERATIONS_REDUCE_H
#define PENCIL_OPERATIONS_REDUCE_H

#include "pencil_types.h"

pencil_status check_reduction(pencil_dtype dtype, const pencil_reduction *reduction);

/* Of the result's grid, only gdims is set. `listed` is the length of a list of expressions, or 0.
 */
pencil_status reduce_result(const pencil_description *from, const pencil_reduction *reduction,
                            int listed, pencil_description *result);

/* The points of the result: gdims on the kept axes and 1 on the others, or ranks x 1 x 1. A list
   runs along the first axis that this leaves free. */
void reduction_shape(const pencil_grid_settings *grid, const pencil_reduction *reduction,
                     int listed, int64_t shape[3]);
int reduction_list_axis(const pencil_reduction *reduction);

#endif
