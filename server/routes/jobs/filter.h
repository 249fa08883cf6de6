/* The query parameters that choose jobs. Pure, but for a look at the clock. */
#ifndef PENCILD_FILTER_H
#define PENCILD_FILTER_H

#include "jobs/history.h"
#include "request/reader.h"

typedef struct {
    JobFilter terms; /* which point into the members below */
    Name before, id;
} Filter;

/* `op`, `state` and `before`, which is a time, or any name to compare the ids with. */
void read_filter(Reader *reader, Filter *filter);

/* The same with `id`, made so that a slip deletes nothing: `before` or `id` must be there, and
   `before` must be a job's id or a time that has passed. */
void read_deletion_filter(Reader *reader, Filter *filter);

#endif
