/* The rules of poisson. */
#ifndef PENCIL_OPERATIONS_POISSON_H
#define PENCIL_OPERATIONS_POISSON_H

#include "pencil_types.h"

/* Resolves the options. */
pencil_status poisson_result(const pencil_description *from, pencil_poisson_options *options,
                             pencil_description *result);

pencil_status check_walls(const pencil_poisson_options *options);
bool poisson_removes_mean(const pencil_poisson_options *options);

/* The kind whose modes meet an axis's two walls. */
pencil_basis_kind poisson_kind(const pencil_wall walls[2]);

#endif
