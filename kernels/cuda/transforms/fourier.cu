/* Fourier transforms by cuFFT, and the table of all that is in this folder. */
#include "cufft.cuh"
#include "entries.cuh"

namespace {

constexpr int64_t MOST_BLOCKS = 4096;

cufftHandle handle_of(const FftPlan *plan) {
    return (cufftHandle)(intptr_t)plan->handle;
}

pencil_status make_plan(FftPlan *plan) {
    const FftShape &shape = plan->shape;
    if (shape.rank == 0)
        return plan_cuda_cosines(plan);
    CufftLayout layout = {};
    layout.rank = shape.rank;
    layout.batch = volume(shape.count);
    for (int i = 0; i < shape.rank; i++) {
        layout.sizes[i] = shape.count[shape.first + shape.rank - 1 - i];
        layout.batch /= layout.sizes[i];
    }
    layout.interleaves = shape.first > 0;
    cufftHandle handle;
    TRY(cufft_plan(layout, cufft_type(shape.is_double, shape.is_real, shape.is_inverse), &handle,
                   &plan->work_bytes));
    plan->handle = (void *)(intptr_t)handle;
    return PENCIL_OK;
}

void destroy(FftPlan *plan) {
    if (plan->shape.rank == 0)
        destroy_cuda_cosines(plan);
    else
        cufft_destroy(handle_of(plan));
}

Grid grid_over(int64_t items) {
    return {min64(ceil_div(items, BLOCK_THREADS), MOST_BLOCKS)};
}

#define FOR_EACH_ITEM(i, items)                                                                    \
    for (int64_t i = (int64_t)blockIdx.x * BLOCK_THREADS + threadIdx.x; i < (items);               \
         i += (int64_t)gridDim.x * BLOCK_THREADS)

template <typename Real> struct ScaleTask {
    Real *values;
    int64_t count;
    Real scale;
};

template <typename Real> struct alignas(16) Chunk { Real lanes[16 / sizeof(Real)]; };

template <typename Real>
__global__ void __launch_bounds__(BLOCK_THREADS) scale_kernel(const ScaleTask<Real> task) {
    constexpr int LANES = 16 / sizeof(Real);
    Chunk<Real> *chunks = (Chunk<Real> *)task.values;
    FOR_EACH_ITEM(i, task.count / LANES) {
        Chunk<Real> chunk = chunks[i];
        for (Real &lane : chunk.lanes)
            lane *= task.scale;
        chunks[i] = chunk;
    }
    FOR_EACH_ITEM(i, task.count % LANES) {
        task.values[task.count - 1 - i] *= task.scale;
    }
}

template <typename Real> struct SymmetryTask {
    Real *values;
    FftShape shape;
};

/* cuFFT's real inverse is defined only where the first and the Nyquist plane are their own
   conjugate mirror images. Taking the mean with that image drops just what NumPy ignores. */
template <typename Real>
__global__ void __launch_bounds__(BLOCK_THREADS) symmetry_kernel(const SymmetryTask<Real> task) {
    const int64_t *count = task.shape.count, row = count[0] / 2 + 1;
    FOR_EACH_ITEM(line, count[1] * count[2]) {
        int64_t j = line % count[1], k = line / count[1];
        int64_t image = (task.shape.rank > 1 ? (count[1] - j) % count[1] : j) +
                        (task.shape.rank > 2 ? (count[2] - k) % count[2] : k) * count[1];
        for (int plane = 0; plane < 2 - count[0] % 2 && line <= image; plane++) {
            Real *a = task.values + 2 * (line * row + plane * (row - 1));
            Real *b = task.values + 2 * (image * row + plane * (row - 1));
            Real re = a[0] / 2 + b[0] / 2, im = a[1] / 2 - b[1] / 2;
            a[0] = b[0] = re;
            a[1] = im;
            b[1] = -im;
        }
    }
}

template <typename Real>
pencil_status transform_as(Stream stream, const FftPlan *plan, const FftArrays *arrays) {
    const FftShape &shape = plan->shape;
    int64_t lines = shape.count[1] * shape.count[2], row = 2 * shape.count[0];
    if (shape.is_real)
        row = shape.is_inverse ? shape.count[0] : 2 * (shape.count[0] / 2 + 1);
    if (shape.is_real && shape.is_inverse)
        TRY(launch(symmetry_kernel<Real>, "symmetry_kernel", stream, grid_over(lines),
                   SymmetryTask<Real>{(Real *)arrays->from, shape}));
    TRY(cufft_run(handle_of(plan), stream, arrays->from, arrays->to,
                  plan->work_bytes > 0 ? arrays->work : NULL, shape.is_inverse));
    if (arrays->scale == 1)
        return PENCIL_OK;
    ScaleTask<Real> task = {(Real *)arrays->to, lines * row, (Real)arrays->scale};
    Grid grid = {min64(ceil_div(task.count * sizeof(Real), 16 * BLOCK_THREADS), MAX_GRID_X)};
    return launch(scale_kernel<Real>, "scale_kernel", stream, grid, task);
}

pencil_status transform(Stream stream, const FftPlan *plan, const FftArrays *arrays) {
    if (plan->shape.rank == 0)
        return run_cuda_cosines(stream, plan, arrays);
    return plan->shape.is_double ? transform_as<double>(stream, plan, arrays)
                                 : transform_as<float>(stream, plan, arrays);
}

} // namespace

const FourierOps CUDA_FOURIER = {"cufft",          load_cufft,      make_plan,
                                 destroy,          transform,       cuda_mode_work_bytes,
                                 cuda_visit_modes, cuda_solve_lines};
