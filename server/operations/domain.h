/* The domain's size, and positions along its axes: what poisson, spectrum and resample share. */
#ifndef PENCILD_DOMAIN_H
#define PENCILD_DOMAIN_H

#include "command.h"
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

/* `numbers` points at the lists within the payload. The caller sets its options, and frees it. */
pencil_status axis_lists_payload(const AxisLists *lists, ListsPayload **payload,
                                 const double *numbers[3]);

#endif
