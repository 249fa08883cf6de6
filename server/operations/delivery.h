/* Arrays of results that pass through rank 0. A delivery puts an array of f64 that rank 0 holds
   into the field `out`, in place of the reply. The array has an index for each kept axis, and
   further ones, such as a spectrum's shells, which run along the other axes in turn. */
#ifndef PENCILD_OPERATIONS_DELIVERY_H
#define PENCILD_OPERATIONS_DELIVERY_H

#include "operations/operation.h"

typedef struct {
    const char *what; /* for a message */
    int64_t count;
    int place; /* in memory: below 0 it is faster than the kept axes, of which x is fastest */
} FurtherIndex;

typedef struct {
    Name out;
    const pencil_description *from; /* whose axes are kept */
    const bool *keep;
    const Field *inputs;
    int input_count;
    FurtherIndex further[3];
    int further_count;
} Consignment;

typedef struct {
    Draft draft;
    Array array;
} Delivery;

/* Does all that can be refused. It is to be closed whatever happens. */
pencil_status delivery_open(Run *run, const Consignment *consignment, Delivery *delivery);

/* Also reports `out`. */
pencil_status delivery_finish(Run *run, Delivery *delivery, const double *values);

static inline void delivery_close(Delivery *delivery) {
    draft_discard(&delivery->draft);
}

/* Memory for a result's values, for the caller to free; or refuses what the host cannot hold. */
pencil_status allocate_result(const Run *run, int64_t bytes, void **values);

/* Runs a command whose values, which are like `result`, are to go in the reply; or refuses too
   many. They lie with the axis `slowest` last, and the others in turn. Unless it fails, the caller
   frees `done->values`. */
pencil_status dispatch_for_reply(Run *run, const pencil_description *result, int slowest,
                                 const Command *command, CommandResult *done);

#endif
