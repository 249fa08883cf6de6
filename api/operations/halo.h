/* The rules of a halo update. */
#ifndef PENCIL_OPERATIONS_HALO_H
#define PENCIL_OPERATIONS_HALO_H

#include "pencil_types.h"

/* How often a periodic halo may wrap around the whole domain. */
#define MAX_HALO_WRAPS 1024

pencil_status check_halo(const pencil_grid_settings *grid, const pencil_field_settings *field,
                         const pencil_halo_options *options);

/* Refuses a field, the one at `index`, that cannot be updated along with the first. */
pencil_status check_halo_companion(const pencil_description *first, const pencil_description *other,
                                   int index);

#endif
