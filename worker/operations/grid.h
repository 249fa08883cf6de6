#ifndef PENCIL_GRID_H
#define PENCIL_GRID_H

#include "pencil_types.h"

uint64_t grid_fingerprint(const pencil_grid_settings *grid);

#endif
