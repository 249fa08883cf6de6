/* The domain's size, and positions along its axes: what poisson, spectrum and resample share. */
#ifndef PENCILD_DOMAIN_H
#define PENCILD_DOMAIN_H

#include "request/reader.h"

extern const Form *const LENGTH; /* a double from 1e-100 to 1e100 */

/* Reads `lengths`, which are 2 pi unless given. */
void read_lengths(Reader *reader, double lengths[3]);
json_t *lengths_json(const double lengths[3]);

/* A list of numbers for some axes, as in {"z": [0, 0.5, 1]}; borrowed from the request. */
typedef struct {
    const json_t *lists[3];
    int64_t count[3]; /* 0 without a list */
} AxisLists;

extern const Form *const AXIS_LISTS;

/* The numbers of a list that has been checked, for the caller to free; NULL for an empty one. */
pencil_status list_numbers(const json_t *list, double **numbers);

/* The same for each axis. They are to be freed also after a failure. */
pencil_status axis_lists_numbers(const AxisLists *lists, const double *numbers[3]);
void free_axis_numbers(const double *numbers[3]);

#endif
