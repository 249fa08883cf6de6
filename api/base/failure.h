/* Records why a call failed, for pencil_last_error(). Clean-up code never records, so the first
   cause survives. */
#ifndef PENCIL_FAILURE_H
#define PENCIL_FAILURE_H

#include "pencil_types.h"

#ifdef __cplusplus
extern "C" {
#endif

void record_failure(pencil_status status, const char *param, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void record_no_memory(const char *what, int64_t bytes_needed, int64_t bytes_free);

/* Makes `error` the calling thread's latest, and returns its status. */
pencil_status restore_failure(const pencil_error *error);

/* Macros, so that compilers and analysers see that the value is never PENCIL_OK. */
#define FAIL(status, ...) (record_failure(status, "", __VA_ARGS__), status)
#define FAIL_AS(status, param, ...) (record_failure(status, param, __VA_ARGS__), status)
#define FAIL_PARAM(param, ...) (record_failure(PENCIL_INVALID, param, __VA_ARGS__), PENCIL_INVALID)
#define FAIL_NO_MEMORY(what, needed, free) (record_no_memory(what, needed, free), PENCIL_NO_MEMORY)

#define TRY(call)                                                                                  \
    do {                                                                                           \
        pencil_status tried = (call);                                                              \
        if (tried != PENCIL_OK)                                                                    \
            return tried;                                                                          \
    } while (0)

#ifdef __cplusplus
}
#endif
#endif
