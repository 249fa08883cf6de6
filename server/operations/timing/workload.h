/* What benchmark and autotune share: the keys that describe a workload, and the way that a run
   reports its cases. */
#ifndef PENCILD_WORKLOAD_H
#define PENCILD_WORKLOAD_H

#include "operations/operation.h"

/* Reads `warmup` and `trials` over their defaults. */
void read_rounds(Reader *reader, int *warmup, int *trials);

/* Reads over the defaults that `workload` holds, leaving its grid unresolved. */
void read_workload(Reader *reader, pencil_workload *workload);

/* Reads `backend` into the grid's backend for the workload's kind, which must be final by now. */
void read_workload_backend(Reader *reader, const ClusterFacts *cluster, pencil_workload *workload);

/* Appends to the result's array `list`, and streams it as an event. Takes the reference. */
void report_entry(Run *run, const char *list, const char *event, json_t *entry);

#endif
