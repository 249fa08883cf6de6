/* The rules of solve. Whether a system is singular shows only when the ranks factorise it. */
#ifndef PENCIL_OPERATIONS_SOLVE_H
#define PENCIL_OPERATIONS_SOLVE_H

#include "pencil_types.h"

bool solve_takes_dtype(pencil_dtype dtype);

/* Checks a solve in a field like this, which `param` names. */
pencil_status check_solve(const pencil_description *field, const char *param,
                          const pencil_solve_options *options);

#endif
