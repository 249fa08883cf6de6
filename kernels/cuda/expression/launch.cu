#include "cuda/cuda_device.cuh"
#include "expression.h"

static pencil_status load(char *) {
    return FAIL(PENCIL_UNAVAILABLE, "this build has no kernels for expressions");
}

static pencil_status prepare(Device *, Evaluation *, int64_t *) {
    return load(NULL);
}

const ExpressionOps CUDA_EXPRESSIONS = {"nvrtc", load, prepare, NULL};
