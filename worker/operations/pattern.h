#ifndef PENCIL_OPERATIONS_PATTERN_H
#define PENCIL_OPERATIONS_PATTERN_H

#include "field.h"

/* Local. Compares any box of this rank's buffer; halo cells should hold their periodic image. */
pencil_status tally_mismatches(const pencil_field *field, Box box, const pencil_pattern *pattern,
                               MismatchTally *tally);

#endif
