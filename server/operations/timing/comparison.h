/* Compares a run with an earlier one, its baseline. A run is a benchmark or an autotune, given as
   an object with a job's `id`, `op` and `result`. */
#ifndef PENCILD_COMPARISON_H
#define PENCILD_COMPARISON_H

#include "jobs/job.h"
#include "request/reader.h"

/* Gives the default where there is none. */
double read_tolerance(Reader *reader);

/* Gives a new reference, or fails. */
typedef pencil_status (*JobFinder)(void *scheduler, const char *id, Job **job);

/* A job's run, for the caller to release also after a failure. Refuses, naming `key`, a job that
   has not ended or has measured nothing. */
pencil_status find_run(JobFinder find, void *scheduler, const char *key, const char *id,
                       json_t **run);

/* Gives the Comparison of openapi.yaml, and refuses runs that have nothing in common. Only the
   settings of cases decide that, so it also serves to check a run that is still to be timed. */
pencil_status compare_runs(const json_t *baseline, const json_t *run, double tolerance,
                           json_t **comparison);

/* Puts a comparison's verdicts into the result of its run. Refuses if only the best were paired. */
pencil_status add_verdicts(json_t *result, const json_t *comparison);

#endif
