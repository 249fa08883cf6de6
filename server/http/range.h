/* The header Range. Pure. */
#ifndef PENCILD_RANGE_H
#define PENCILD_RANGE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t first, end; /* none lies in the body unless first < end */
    bool is_rest;       /* written `bytes=N-`, as by a client that resumes */
} ByteRange;

/* False where the whole body is to be sent: for no header, a malformed one, or several ranges. */
bool range_parse(const char *header, int64_t length, ByteRange *range);

#endif
