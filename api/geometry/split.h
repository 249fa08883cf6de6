/* One axis divided among a row or a column of ranks. Parts may be empty. */
#ifndef PENCIL_SPLIT_H
#define PENCIL_SPLIT_H

#include "pencil_types.h"

/* Evenly spaced points of an axis. */
typedef struct {
    int64_t start, stride, count;
} Selection;

int64_t selected_before(const Selection *selection, int64_t point);

typedef struct {
    int64_t origin, points;
    int64_t shared; /* the points that are divided; the last part that has any takes the rest */
    int parts;
    pencil_remainder remainder;
    /* Unless it is all zeros, the parts have only these of their points, numbered from 0. */
    Selection selection;
} Split;

/* Also defined for part == parts, where it is the end of the axis. */
int64_t split_start(const Split *split, int part);
int64_t split_count(const Split *split, int part);
int64_t split_largest(const Split *split); /* with a selection, a bound */

/* The part that holds `point`, which must lie on the axis. */
int split_owner(const Split *split, int64_t point);

#endif
