/* The variables that docs/backends.md and docs/library.md list. */
#ifndef PENCIL_ENVIRONMENT_H
#define PENCIL_ENVIRONMENT_H

#include "pencil_types.h"

bool environment_says(const char *name, const char *value);

/* PENCIL_START_TIMEOUT: how long a library may take to start, or to reach a peer. */
pencil_status read_start_timeout(double *seconds);

/* Likewise PENCIL_WAIT_TIMEOUT, for another rank to make the same call. */
pencil_status read_wait_timeout(double *seconds);

#endif
