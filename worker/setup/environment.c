#include "environment.h"

#include "base/failure.h"

#include <stdlib.h>
#include <strings.h>

enum { DEFAULT_START_SECONDS = 60, DEFAULT_WAIT_SECONDS = 3600 };
enum { MOST_START_SECONDS = 86400, MOST_WAIT_SECONDS = 1000000000 };

bool environment_says(const char *name, const char *value) {
    const char *found = getenv(name);
    return found && strcasecmp(found, value) == 0;
}

static pencil_status read_seconds(const char *name, double fallback, int most, double *seconds) {
    *seconds = fallback;
    const char *text = getenv(name);
    if (!text || !*text)
        return PENCIL_OK;
    char *end;
    double given = strtod(text, &end);
    if (*end != '\0' || !(given > 0 && given <= most))
        return FAIL_PARAM(name, "%s is \"%.40s\"; give seconds, above 0 and at most %d", name, text,
                          most);
    *seconds = given;
    return PENCIL_OK;
}

pencil_status read_start_timeout(double *seconds) {
    return read_seconds("PENCIL_START_TIMEOUT", DEFAULT_START_SECONDS, MOST_START_SECONDS, seconds);
}

pencil_status read_wait_timeout(double *seconds) {
    return read_seconds("PENCIL_WAIT_TIMEOUT", DEFAULT_WAIT_SECONDS, MOST_WAIT_SECONDS, seconds);
}
