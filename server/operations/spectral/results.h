/* What fft, poisson and spectrum share. */
#ifndef PENCILD_SPECTRAL_RESULTS_H
#define PENCILD_SPECTRAL_RESULTS_H

#include "operations/operation.h"

/* Reads `lengths`, which are 2 pi unless given. */
void read_lengths(Reader *reader, double lengths[3]);
json_t *lengths_json(const double lengths[3]);

/* Runs a command on `field` whose result has this grid, type and axis, and gives it the name `out`
   only once it is complete. Another field of that name must have the result's points and type, and
   lends it the rest of its settings. `result` is then the new field. */
pencil_status produce_result(Dispatcher *dispatcher, const Field *field, const Name *out,
                             Field *result, Command *command, CommandResult *outcome);

#endif
