/* The parts of CUDA_FOURIER that have files of their own. */
#ifndef PENCIL_CUDA_TRANSFORMS_ENTRIES_CUH
#define PENCIL_CUDA_TRANSFORMS_ENTRIES_CUH

#include "cuda/cuda_device.cuh"

/* For a shape whose rank is 0. */
pencil_status plan_cuda_cosines(FftPlan *plan);
void destroy_cuda_cosines(FftPlan *plan);
pencil_status run_cuda_cosines(Stream stream, const FftPlan *plan, const FftArrays *arrays);

int64_t cuda_mode_work_bytes(const ModeTask *task);
pencil_status cuda_visit_modes(Stream stream, const ModeTask *task);

/* MODES_BIN, of a task that is in order and not empty. */
int64_t shell_work_bytes(const ModeTask &task);
pencil_status bin_shells(Stream stream, const ModeTask &task);

/* A cell's type as a template argument. */
template <pencil_scalar SCALAR, int LANES> struct CellType {
    static __device__ pencil_dtype dtype() {
        return {SCALAR, LANES};
    }
};

template <typename Function> pencil_status with_cell_type(pencil_dtype dtype, Function function) {
    if (dtype.scalar == PENCIL_F64)
        return dtype.lanes == 2 ? function(CellType<PENCIL_F64, 2>())
                                : function(CellType<PENCIL_F64, 1>());
    return dtype.lanes == 2 ? function(CellType<PENCIL_F32, 2>())
                            : function(CellType<PENCIL_F32, 1>());
}

#endif
