/* Boundary rules in a request. Pure. */
#ifndef PENCILD_REQUEST_BOUNDARY_H
#define PENCILD_REQUEST_BOUNDARY_H

#include "request/forms.h"

/* A pencil_boundary: one rule for all edges, or a triple of rules or [low, high] pairs. A null
   leaves its edges without a rule. */
extern const Form *const BOUNDARY;

#endif
