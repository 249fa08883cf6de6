/* What a field is, apart from its values: its grid, its settings, and the basis of each axis. */
#ifndef PENCIL_DESCRIPTION_H
#define PENCIL_DESCRIPTION_H

#include "pencil_types.h"

/* Resolves the grid, and checks the settings and the basis. */
pencil_status description_resolve(pencil_description *field, int ranks);

pencil_status basis_check(const pencil_description *field);

/* The points that the field stands for, which are more than its gdims where it has halved modes. */
void description_points(const pencil_description *field, int64_t points[3]);

/* The points of the real field whose transform it is, or 0. */
int64_t description_real_nx(const pencil_description *field);

/* The field once a pattern has replaced its values, which then count as points. But a real field's
   transform stays one, as its odd size suggests. */
pencil_description description_refilled(const pencil_description *field);

/* Refuses a field for a result unless it has the same points and type. `called` begins the
   message. */
pencil_status check_result_fits(const pencil_description *result, const pencil_description *out,
                                const char *called);

#endif
