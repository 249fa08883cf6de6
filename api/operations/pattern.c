#include "pattern.h"

#include "base/failure.h"
#include "geometry/description.h"

pencil_status check_pattern(const pencil_pattern *pattern) {
    if ((unsigned)pattern->kind > PENCIL_PATTERN_CONSTANT)
        return FAIL_PARAM("pattern", "pattern must be index, random or constant");
    return PENCIL_OK;
}

pencil_status fill_result(const pencil_description *field, const pencil_pattern *pattern,
                          pencil_description *result) {
    TRY(check_pattern(pattern));
    *result = description_refilled(field);
    return PENCIL_OK;
}
