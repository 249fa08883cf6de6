/* The rules of fill and verify. */
#ifndef PENCIL_OPERATIONS_PATTERN_H
#define PENCIL_OPERATIONS_PATTERN_H

#include "pencil_types.h"

pencil_status check_pattern(const pencil_pattern *pattern);
pencil_status fill_result(const pencil_description *field, const pencil_pattern *pattern,
                          pencil_description *result);

#endif
