/* The rules of compute. */
#ifndef PENCIL_OPERATIONS_COMPUTE_H
#define PENCIL_OPERATIONS_COMPUTE_H

#include "expression/formula.h"
#include "geometry/slice.h"

/* The first field that has all these points, or NULL. */
const Input *formula_full_input(const Formula *formula, const int64_t points[3]);

/* The field that the formula would make: on `grid`, which may be NULL, or else laid out like the
   first field of full size, or else on a default grid. */
pencil_status formula_result(const Formula *formula, const pencil_grid_settings *grid, int ranks,
                             pencil_description *result);

/* `out` as it is once it holds the formula's values. `param` names what chose its points. */
pencil_status compute_result(const Formula *formula, const pencil_description *out,
                             const char *param, pencil_description *result);

/* The field that would hold a box of such `values`. Of its grid, only gdims is set. */
pencil_status compute_box_result(const pencil_description *values, const pencil_slice *box,
                                 Slice *taken, pencil_description *result);

/* As compute_result(), for the `box` that compute_box_result() described. */
pencil_status compute_box_into(const Formula *formula, const pencil_description *box,
                               const pencil_description *out, pencil_description *result);

/* What the program costs at each point, roughly, in additions. */
static inline int64_t program_cost(const Program *program) {
    int64_t cost = 1;
    for (int i = 0; i < program->step_count; i++)
        cost += program->steps[i].op > OP_SQRT ? 48 : 1;
    return cost;
}

/* So many additions take a rank about a tenth of a second. */
static inline int64_t moment_of_work(bool is_cuda) {
    return INT64_C(1) << (is_cuda ? 40 : 29);
}

#endif
