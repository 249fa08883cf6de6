/* Converts between element types, in the order of the destination's memory. */
#include "cuda/cuda_device.cuh"
#include "lane_walk.cuh"

namespace {

struct ConvertTask {
    LaneWalk walk;
    Memory from, to;
};

__global__ void __launch_bounds__(BLOCK_THREADS)
    convert_kernel(const __grid_constant__ ConvertTask task) {
    const LaneWalk &walk = task.walk;
    Path path = find_path(walk);
    const char *from = task.from.first_lane(path);
    char *to = task.to.first_lane(path);
    pencil_scalar from_scalar = task.from.dtype.scalar, to_scalar = task.to.dtype.scalar;
#pragma unroll 1
    for (int i = 0; i < path.cells; i++) {
        uint64_t bits = 0;
        if (path.lane < task.from.dtype.lanes)
            bits = lane_convert(from_scalar, to_scalar, lane_load(from_scalar, from));
        lane_store(to_scalar, to, bits);
        from += walk.step * task.from.stride[walk.along];
        to += walk.step * task.to.stride[walk.along];
    }
}

} // namespace

pencil_status cuda_convert(Device *, Stream stream, const Cells *from, const Cells *to) {
    if (volume(to->box.count) == 0)
        return PENCIL_OK;
    ConvertTask task;
    int64_t blocks = plan_walk(*to, task.walk);
    task.from = memory_of(*from, task.walk);
    task.to = memory_of(*to, task.walk);
    return launch(convert_kernel, "the convert kernel", stream, {blocks}, task);
}

pencil_status preload_convert_kernel() {
    return preload(convert_kernel);
}
