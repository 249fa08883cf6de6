/* A thread for each position. */
#include "arithmetic/sampling.h"
#include "cuda/cuda_device.cuh"

namespace {

/* From compute_100 on, nvcc 13.0 often crashes while it follows the pointers to the boundary's
   rules back to the kernel's parameter. This hides where they come from. */
__device__ __forceinline__ const SampleTask *untraced(const SampleTask *task) {
#if __CUDA_ARCH__ >= 1000
    asm("" : "+l"(task));
#endif
    return task;
}

__global__ void __launch_bounds__(BLOCK_THREADS)
    sample_kernel(const __grid_constant__ SampleTask task) {
    const int64_t *count = task.positions.box.count;
    int64_t number = (int64_t)blockIdx.x * BLOCK_THREADS + threadIdx.x;
    if (number >= count[0] * count[1] * count[2])
        return;
    if (unsigned long long fault = sample_one(untraced(&task), number))
        atomicMax((unsigned long long *)task.fault, fault);
}

} // namespace

pencil_status cuda_sample(Device *, Stream stream, const SampleTask *task) {
    int64_t blocks = ceil_div(volume(task->positions.box.count), BLOCK_THREADS);
    return blocks > 0 ? launch(sample_kernel, "the sample kernel", stream, {blocks}, *task)
                      : PENCIL_OK;
}

pencil_status preload_sample_kernel() {
    return preload(sample_kernel);
}
