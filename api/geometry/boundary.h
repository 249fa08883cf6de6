/* What lies beyond the edges of a domain, for C and CUDA C++ alike. */
#ifndef PENCIL_BOUNDARY_H
#define PENCIL_BOUNDARY_H

#include "basis_kinds.h"

pencil_status boundary_check(const pencil_boundary *boundary);

MODE_FUNCTION int64_t index_wrapped(int64_t index, int64_t period) {
    int64_t rest = index % period;
    return rest < 0 ? rest + period : rest;
}

/* The point of an axis whose value stands at `index`, however far outside that is. A wall gives the
   symmetric point, from which its value is worked out; a constant gives the edge, and ignores it.
 */
MODE_FUNCTION int64_t boundary_source(pencil_beyond kind, int64_t index, int64_t points) {
    if (kind == PENCIL_BEYOND_PERIODIC)
        return index_wrapped(index, points);
    if (kind == PENCIL_BEYOND_SYMMETRIC || kind == PENCIL_BEYOND_WALL) {
        int64_t at = index_wrapped(index, 2 * points);
        return at < points ? at : 2 * points - 1 - at;
    }
    if (kind == PENCIL_BEYOND_REFLECT && points > 1) {
        int64_t at = index_wrapped(index, 2 * points - 2);
        return at < points ? at : 2 * points - 2 - at;
    }
    return index < 0 ? 0 : index < points ? index : points - 1;
}

#endif
