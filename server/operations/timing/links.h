/* The benchmark whose workload is "links". */
#ifndef PENCILD_LINKS_H
#define PENCILD_LINKS_H

#include "operations/operation.h"

/* Reports `links`, `ranks` and `slow`. */
pencil_status run_links(Run *run, const pencil_link_options *options);

/* A heading, a row for each link, and one for each rank as a link to itself. */
void print_links_csv(FILE *out, const json_t *result);

#endif
