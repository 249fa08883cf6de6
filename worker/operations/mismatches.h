#ifndef PENCIL_MISMATCHES_H
#define PENCIL_MISMATCHES_H

#include "objects/field.h"

/* Local. Compares any box of this rank's buffer; halo cells should hold their periodic image. */
pencil_status tally_mismatches(const pencil_field *field, Box box, const pencil_pattern *pattern,
                               MismatchTally *tally);

#endif
