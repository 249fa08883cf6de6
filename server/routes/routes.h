/* The table of routes. */
#ifndef PENCILD_ROUTES_H
#define PENCILD_ROUTES_H

#include "http/router.h"

/* Ends with a row that has no method. */
extern const Route ROUTES[];

#endif
