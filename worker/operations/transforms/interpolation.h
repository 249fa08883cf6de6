/* Makes each point of a field from eight of another, by the Taps of its three indices. The two are
   apart, in the same pencils of grids that differ only in size. All of it is local. */
#ifndef PENCIL_OPERATIONS_TRANSFORMS_INTERPOLATION_H
#define PENCIL_OPERATIONS_TRANSFORMS_INTERPOLATION_H

#include "line_pass.h"
#include "script/script.h"

/* Whether each rank needs only its own points, and a few of its next neighbours'. */
bool interpolation_is_near(const pencil_field *from, const pencil_field *to, TableEntry *entry,
                           const void *user);

/* It must be. */
pencil_status script_interpolate(Script *script, const pencil_field *from, const pencil_field *to,
                                 TableEntry *entry, const void *user);

#endif
