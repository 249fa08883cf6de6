/* Combines an array over all ranks, so that every rank has the same bits. MPI_Allreduce does not
   promise that, so the MPI path reduces to one rank and broadcasts. NCCL likewise computes each
   element once. It is not used for the extremes of reals, where it may drop a NaN. */
#ifndef PENCIL_ALLREDUCE_H
#define PENCIL_ALLREDUCE_H

#include "context.h"
#include "transport/transport.h"

typedef struct {
    pencil_context *context;
    pencil_scalar scalar;
    pencil_reduce_op op; /* sum, product, minimum or maximum */
    int64_t count;       /* scalars */
} Combination;

/* Collective. Whether NCCL suits it and has started. */
bool combines_with_nccl(const Combination *combination);

/* Collective, in place. The first is queued, and complete on return if `waits`. */
pencil_status combine_on_device(const Combination *combination, void *data, Stream stream,
                                bool waits);
pencil_status combine_on_host(const Combination *combination, void *data);

#endif
