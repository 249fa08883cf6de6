/* One axis divided among a row or a column of ranks. Parts may be empty. */
#ifndef PENCIL_SPLIT_H
#define PENCIL_SPLIT_H

#include "pencil_types.h"

typedef struct {
    int64_t origin, points;
    int64_t shared; /* the points that are divided; the last part that has any takes the rest */
    int parts;
    pencil_remainder remainder;
} Split;

/* Also defined for part == parts, where it is the end of the axis. */
int64_t split_start(const Split *split, int part);
int64_t split_count(const Split *split, int part);
int64_t split_largest(const Split *split);

/* The part that holds `point`, which must lie on the axis. */
int split_owner(const Split *split, int64_t point);

#endif
