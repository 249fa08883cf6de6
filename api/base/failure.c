#include "failure.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static _Thread_local pencil_error latest = {.rank = -1};

const pencil_error *pencil_last_error(void) {
    return &latest;
}

void record_failure(pencil_status status, const char *param, const char *format, ...) {
    /* Built aside, since the arguments may point into the previous failure. */
    pencil_error error = {.status = status, .rank = -1, .bytes_needed = -1, .bytes_free = -1};
    snprintf(error.param, sizeof error.param, "%s", param);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    latest = error;
}

void record_no_memory(const char *what, int64_t bytes_needed, int64_t bytes_free) {
    if (bytes_free < 0)
        record_failure(PENCIL_NO_MEMORY, "", "could not allocate %" PRId64 " bytes for %s",
                       bytes_needed, what);
    else
        record_failure(PENCIL_NO_MEMORY, "",
                       "%s needs %" PRId64 " bytes, and %" PRId64
                       " are free; delete fields, or use a smaller grid or more ranks",
                       what, bytes_needed, bytes_free);
    latest.bytes_needed = bytes_needed;
    latest.bytes_free = bytes_free;
}

pencil_status restore_failure(const pencil_error *error) {
    latest = *error;
    return latest.status;
}
