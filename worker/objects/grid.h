#ifndef PENCIL_GRID_H
#define PENCIL_GRID_H

#include "pencil.h"

uint64_t grid_fingerprint(const pencil_grid_settings *grid);

/* Collective. Fails unless all ranks have these resolved settings, and can run their backends. */
pencil_status grid_agree(pencil_context *context, const pencil_grid_settings *grid);

#endif
