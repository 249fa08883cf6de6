/* Totals are an array that each rank adds to on its device, and that is then combined over all
   ranks, so that every rank has the same bits. MPI_Allreduce does not promise that, so the MPI path
   reduces to one rank and broadcasts. NCCL likewise computes each element once. It is not used for
   the extremes of reals, where it may drop a NaN. */
#ifndef PENCIL_TOTALS_H
#define PENCIL_TOTALS_H

#include "script.h"

typedef struct {
    pencil_scalar scalar;
    pencil_reduce_op op;  /* sum, product, minimum or maximum */
    int64_t count;        /* scalars */
    bool steers;          /* later steps depend on them, which only MPI keeps alike after a fault */
    bool are_callers;     /* `on_device` is given, and the host has no use for them */
    bool may_lie_on_host; /* kernels write each just once, and then the host takes them */

    /* Set by totals_reserve(). */
    const Script *script;
    const Operand *on_device, *on_host; /* may be the same */
} Totals;

/* Local. */
pencil_status totals_reserve(Script *script, Totals *totals);

/* Local. Whether they can be combined without leaving the GPU. */
bool totals_stay_on_gpu(const Totals *totals);

/* Collective. The first leaves the result in `on_host`, and waits for it; the second queues it into
   `on_device`. */
void totals_combine_to_host(const Totals *totals, Execution *run);
void totals_combine_on_device(const Totals *totals, Execution *run);

/* Local. Queues a copy from `on_host` to `on_device`. */
pencil_status totals_upload(const Totals *totals, const Execution *run);

/* Steps for totals that the script keeps: zeroing them, and totals_combine_to_host(). */
pencil_status script_clear_totals(Script *script, const Totals *totals);
pencil_status script_combine_totals(Script *script, const Totals *totals);

#endif
