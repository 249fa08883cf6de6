/* What lies beyond the edges of a domain. */
#ifndef PENCIL_BOUNDARY_H
#define PENCIL_BOUNDARY_H

#include "pencil_types.h"

pencil_status boundary_check(const pencil_boundary *boundary);

/* The point of an axis whose value stands at `index`, however far outside that is. A wall gives the
   symmetric point, from which its value is worked out; a constant gives the edge, and ignores it.
 */
int64_t boundary_source(pencil_beyond kind, int64_t index, int64_t points);

#endif
