/* The domain's size, and positions along its axes, as requests give them. */
#ifndef PENCILD_DOMAIN_H
#define PENCILD_DOMAIN_H

#include "dispatch/placement.h"
#include "request/reader.h"

extern const Form *const LENGTH; /* a double from 1e-100 to 1e100 */

/* Reads `lengths`, which are 2 pi unless given. */
void read_lengths(Reader *reader, double lengths[3]);
json_t *lengths_json(const double lengths[3]);

/* Reads a list of numbers for some axes, as in {"z": [0, 0.5, 1]}. The others get NULL and 0. */
void read_axis_lists(Reader *reader, const char *key, const double *lists[3], int64_t counts[3]);

/* Reads `coordinates` and `time`. The placement borrows its values from the reader's `kept`. */
void read_placement(Reader *reader, Placement *placement);

#endif
