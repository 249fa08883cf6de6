/* All that the HTTP layer is given by the program above it, and what it counts in return. */
#ifndef PENCILD_SITE_H
#define PENCILD_SITE_H

#include "http/access.h"
#include "http/connections.h"

typedef struct Route Route;
typedef struct Service Service;

typedef struct {
    const Route *routes; /* ends with a row that has no method */
    Service *service;    /* only passed on to their handlers */
    const Access *access;
    const Options *options;
    uint32_t id; /* the first part of each request's id */

    Connections connections;
    _Atomic int64_t requests_begun, requests_open;
} Site;

#endif
