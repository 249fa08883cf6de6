#ifndef PENCIL_OPERATIONS_TRANSFORMS_PLANNED_PASS_H
#define PENCIL_OPERATIONS_TRANSFORMS_PLANNED_PASS_H

#include "line_pass.h"
#include "script/lines.h"
#include "script/totals.h"

typedef struct {
    LinePass line; /* its axis and its steps; the rest follows from the fields */
    const Totals *totals;
    const double *shift; /* read at each run */
} Pass;

/* Local. Has the device plan each pass between its step's fields, and makes it that step's work. */
pencil_status plan_line_steps(Script *script, const Pass *passes, LineStep *steps, int count);

#endif
