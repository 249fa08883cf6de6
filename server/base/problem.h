/* Failures as clients see them. The server's own refusals extend pencil_status, so one thread-local
   record and one TRY carry both kinds, and one table gives each its HTTP status and stable code. */
#ifndef PENCILD_PROBLEM_H
#define PENCILD_PROBLEM_H

#include "base/failure.h"
#include "base/scope.h"

#include <jansson.h>

enum {
    INVALID_JSON = 32, /* clear of the library's statuses */
    UNAUTHORIZED,
    FOREIGN_HOST,
    FOREIGN_ORIGIN,
    ROUTE_NOT_FOUND,
    GRID_NOT_FOUND,
    FIELD_NOT_FOUND,
    JOB_NOT_FOUND,
    METHOD_NOT_ALLOWED,
    NAME_TAKEN,
    GRID_IN_USE,
    FIELD_CHANGED,
    CANNOT_RESUME,
    BODY_TOO_LARGE,
    BODY_ENCODED,
    RANGE_BEYOND_END,
    UNKNOWN_KEY,
    REPEATED_KEY,
    MISSING_KEY,
    LIMIT_EXCEEDED,
    VERIFY_MISMATCH,
    IDEMPOTENCY_KEY_REUSED,
    INTERRUPTED,
    QUEUE_FULL,
    HISTORY_UNAVAILABLE,
    TOO_MANY_TRANSFERS,
    SHUTTING_DOWN,
    OP_TIMEOUT
};

#define REFUSE(code, param, ...)                                                                   \
    (record_failure((pencil_status)(code), param, __VA_ARGS__), (pencil_status)(code))

#define FAIL_ALLOCATION(what) FAIL(PENCIL_NO_MEMORY, "rank 0 has no memory left for %s", what)

int problem_http_status(pencil_status status);
const char *problem_code(pencil_status status);

/* The RFC 9457 object. */
json_t *problem_json(const pencil_error *error);

#endif
