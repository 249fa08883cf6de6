/* The size of the domain, which poisson and spectrum share. */
#ifndef PENCILD_DOMAIN_H
#define PENCILD_DOMAIN_H

#include "request/reader.h"

/* Reads `lengths`, which are 2 pi unless given. */
void read_lengths(Reader *reader, double lengths[3]);
json_t *lengths_json(const double lengths[3]);

#endif
