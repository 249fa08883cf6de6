/* Stands where nccl.c would, in a build without NCCL. */
#include "context.h"
#include "nccl_allreduce.h"
#include "transport.h"

static pencil_status probe_nccl(pencil_context *context, char version[32]) {
    version[0] = '\0';
    if (!context->device->is_cuda)
        return FAIL(PENCIL_UNAVAILABLE, "NCCL needs GPUs, and the ranks run on CPUs");
    return FAIL(PENCIL_UNAVAILABLE, "this build did not find NCCL; set NCCL_ROOT and rebuild");
}

pencil_status nccl_allreduce(void *state, void *data, int64_t count, pencil_scalar scalar,
                             pencil_reduce_op op, Stream stream) {
    (void)state, (void)data, (void)count, (void)scalar, (void)op, (void)stream;
    return FAIL(PENCIL_UNAVAILABLE, "this build has no NCCL");
}

const Transport NCCL_TRANSPORT = {.probe = probe_nccl};
