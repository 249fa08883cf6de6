/* The rules of autotune. */
#ifndef PENCIL_OPERATIONS_AUTOTUNE_H
#define PENCIL_OPERATIONS_AUTOTUNE_H

#include "pencil_types.h"

/* Takes an unresolved grid. */
pencil_status check_tuning(const pencil_tuning *tuning, int ranks);

#endif
