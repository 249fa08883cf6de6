/* What compute does, for operations that go on from there. */
#ifndef PENCIL_OPERATIONS_COMPUTING_H
#define PENCIL_OPERATIONS_COMPUTING_H

#include "expression/evaluator.h"

/* Local. Adds the steps that write the values to the script's output. */
pencil_status script_compute(Script *script, const Evaluator *evaluator);

#endif
