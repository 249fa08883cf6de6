#include "environment.h"

#include "base/failure.h"

#include <stdlib.h>
#include <strings.h>

enum { DEFAULT_START_SECONDS = 60, MOST_START_SECONDS = 86400 };

bool environment_says(const char *name, const char *value) {
    const char *found = getenv(name);
    return found && strcasecmp(found, value) == 0;
}

pencil_status read_start_timeout(double *seconds) {
    *seconds = DEFAULT_START_SECONDS;
    const char *text = getenv("PENCIL_START_TIMEOUT");
    if (!text || !*text)
        return PENCIL_OK;
    char *end;
    double given = strtod(text, &end);
    if (*end != '\0' || !(given > 0 && given <= MOST_START_SECONDS))
        return FAIL_PARAM("PENCIL_START_TIMEOUT",
                          "PENCIL_START_TIMEOUT is \"%.40s\"; give seconds, above 0 and at most %d",
                          text, MOST_START_SECONDS);
    *seconds = given;
    return PENCIL_OK;
}
