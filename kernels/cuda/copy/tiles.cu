/* Copies boxes whose fastest axis changes, through tiles in shared memory, by one of three kernels.
   tiles_plan.cu explains the terms. */
#include "tiles_plan.cuh"

namespace {

/* By Method. */
const TileKernel *const KERNELS[] = {&LOCAL_TILE_KERNEL, &LINKED_TILE_KERNEL,
                                     &GATHERED_TILE_KERNEL};

template <int JOBS>
pencil_status launch_tiles(void (*kernel)(Batch<TileJob, JOBS>), Start start, const RunCopy *boxes,
                           int count, Method method) {
    Batch<TileJob, JOBS> batch;
    int64_t shared = plan_tiles(boxes, count, method, batch.jobs, batch.blocks);
    Grid grid = batch.deal(boxes, count);
    return launch(kernel, "the tile copy kernel", batch.start_as(start), grid, batch, shared);
}

template <typename Kernel> pencil_status configure(Kernel kernel, int shared_percent) {
    CUDA_TRY(cudaFuncSetAttribute, kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
             shared_percent);
    return CUDA_STATUS(cudaFuncSetAttribute, kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                       MAX_TILE_SHARED_BYTES);
}

} // namespace

pencil_status copy_tiles(Start start, const RunCopy *boxes, int count) {
    Method method = choose_method(boxes, count);
    const TileKernel *kernel = KERNELS[method];
    return count <= FEW_JOBS ? launch_tiles(kernel->for_few, start, boxes, count, method)
                             : launch_tiles(kernel->for_many, start, boxes, count, method);
}

pencil_status preload_tile_kernel() {
    for (const TileKernel *kernel : KERNELS) {
        TRY(configure(kernel->for_few, kernel->shared_percent));
        TRY(configure(kernel->for_many, kernel->shared_percent));
    }
    return PENCIL_OK;
}
