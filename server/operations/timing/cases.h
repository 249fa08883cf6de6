/* Timed cases as JSON and as CSV. Pure. */
#ifndef PENCILD_CASES_H
#define PENCILD_CASES_H

#include "pencil_types.h"

#include <jansson.h>
#include <stdio.h>

/* A workload's settings as plain keys. Its `backend` is the one that was asked for. */
json_t *workload_json(const pencil_workload *workload);

/* Those and the timings. Its `backend` is the one that moved the data. */
json_t *case_json(const pencil_case *timed);

/* A parsed value, or nothing for NULL. Arrays become 64x64x32, or words with spaces between. */
void print_cell(FILE *out, const json_t *value);

/* A heading, and a row for each of the result's `cases`. Cells hold only numbers and the service's
   own words, so none needs quoting or can be taken for a formula. */
void print_cases_csv(FILE *out, const json_t *result);

#endif
