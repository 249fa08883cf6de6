/* Each rank reduces its pencil on the device into its part of the whole result, which holds the
   identity elsewhere. One allreduce then serves every choice of axes, ranks and empty pencils. */
#ifndef PENCIL_REDUCER_H
#define PENCIL_REDUCER_H

#include "operations/allreduce.h"
#include "operations/expression/evaluator.h"

typedef struct {
    const pencil_field *field; /* with an evaluator, perhaps only an outline */
    Evaluator *evaluator;      /* gives the values in its place; may be NULL */
    double scale;              /* of those values, in a norm */
    const pencil_reduction *reduction;
    pencil_context *context;
    Cells totals; /* the whole result, on the device */
    int64_t bytes;
    char *values; /* the same on the host */
    Buffer *workspace, *pinned;
    Combination combination;
    bool uses_nccl;
    bool stays_on_gpu; /* neither the caller nor MPI needs `values` */
} Reducer;

/* Collective, in this order. The caller releases the two buffers. */
pencil_status reducer_prepare(Reducer *reducer, bool returns_values);
pencil_status reducer_compute(const Reducer *reducer);

/* Collective, for norms of f64: takes those again whose squares may have left its range. */
pencil_status reducer_mend_norms(Reducer *reducer);

/* These only queue their work. The first copies the whole result. */
pencil_status reducer_copy(const Reducer *reducer, void *to, const void *from);
pencil_status reducer_store(const Reducer *reducer, const pencil_field *to);

#endif
