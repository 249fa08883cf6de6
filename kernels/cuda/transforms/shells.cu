/* MODES_BIN, adding in a fixed order, so that the same modes give the same bits.

   A row is the cells that differ along axis 0 only. Rows are cut into chunks of 32 cells, none of
   which crosses the row's peak. Along a chunk the shell then only rises or only falls, so the
   threads of a warp that share a shell are neighbours. They add up their energies with shuffles,
   and the first of them adds the sum to the shell.

   No two warps add to the same number. A group is the cells that feed the same spectra, and its
   warps share its chunks out among them. Each has a copy of the spectra, and a second kernel adds
   the copies. Counts of modes are whole numbers, whose sum does not depend on the order, so they
   use atomics. */
#include "arithmetic/transforms/modes.h"
#include "entries.cuh"

namespace {

constexpr int WARP = 32, BLOCK_WARPS = BLOCK_THREADS / WARP;
constexpr unsigned WHOLE_WARP = 0xffffffff;
/* On each multiprocessor; and about the warps that a large GPU then runs at once. */
constexpr int RESIDENT_BLOCKS = 3;
constexpr int64_t WANTED_WARPS = 128 * RESIDENT_BLOCKS * BLOCK_WARPS;
constexpr int64_t FEWEST_WARP_CHUNKS = 8, MOST_COPIES_BYTES = 64 << 20;
constexpr int64_t SHELL_SHARED_BYTES = BLOCK_WARPS * sizeof(double) + sizeof(unsigned);
constexpr int64_t MOST_SHARED_BYTES = 48 << 10;

/* Along axis 0 these count chunks. On each axis either `groups` or `span` is 1. */
struct Binning {
    ModeTask task;
    int64_t row;                   /* its cells, once it is folded */
    int64_t rising, rising_chunks; /* of a row, up to its peak */
    int64_t groups[3], span[3];    /* a group's extent */
    int along, across;             /* axes 1 and 2, the longer span first */
    int64_t copies, copy_size;
    double *first_copy;
    int width;      /* of add_copies_kernel() */
    bool is_shared; /* a warp's copy lies in shared memory until it is complete */
};

Binning plan_binning(const ModeTask &task) {
    const Box &box = task.cells.box;
    Binning plan = {};
    plan.task = task;
    plan.along =
        (task.bin.step[2] ? 1 : box.count[2]) > (task.bin.step[1] ? 1 : box.count[1]) ? 2 : 1;
    plan.across = 3 - plan.along;
    /* A cell brings its images along two axes at most. */
    plan.task.bin.mirrors[0] &= !task.bin.mirrors[plan.across];
    plan.row = folded_count(&plan.task, 0);
    plan.rising = max64(0, min64(plan.row, task.bin.peak[0] + 1 - box.start[0]));
    plan.rising_chunks = ceil_div(plan.rising, WARP);
    int64_t chunks = plan.rising_chunks + ceil_div(plan.row - plan.rising, WARP);
    for (int dim = 0; dim < 3; dim++) {
        int64_t count = dim == 0 ? chunks : folded_count(&task, dim);
        plan.groups[dim] = task.bin.step[dim] ? count : 1;
        plan.span[dim] = task.bin.step[dim] ? 1 : count;
    }
    plan.copy_size = task.bin.shells * task.bin.spectra;
    int64_t most = min64(volume(plan.span) / FEWEST_WARP_CHUNKS,
                         MOST_COPIES_BYTES / (plan.copy_size * (int64_t)sizeof(double)));
    plan.copies = max64(1, min64(most, WANTED_WARPS / volume(plan.groups)));
    /* The warps of a row's chunks then pass through the same rows together. */
    if (plan.copies > plan.span[0])
        plan.copies -= plan.copies % plan.span[0];
    plan.first_copy = plan.copies > 1 ? (double *)task.work : task.bin.energy;
    plan.width = plan.copies > BLOCK_THREADS ? 4 : WARP;
    plan.is_shared = !task.bin.step[0] &&
                     task.bin.shells * SHELL_SHARED_BYTES <= MOST_SHARED_BYTES &&
                     volume(plan.span) / plan.copies < UINT32_MAX / (16 * BLOCK_THREADS);
    return plan;
}

/* Where a warp adds its energies, and its counts unless those go straight to the task's. */
struct Tally {
    double *energy;
    unsigned *modes;
};

/* `is_live` is false past the chunk's end. With `is_alone`, each thread has a spectrum to itself.
 */
__device__ void add_chunk(const ModeTask &task, Tally tally, ShellShare share, bool is_live,
                          bool is_alone) {
    int lane = threadIdx.x % WARP, shell = is_live ? share.shell : -1;
    bool is_first = __shfl_up_sync(WHOLE_WARP, shell, 1) != shell || lane == 0 || is_alone;
    unsigned later_firsts = __ballot_sync(WHOLE_WARP, is_first) >> lane >> 1;
    int rest = later_firsts ? __ffs(later_firsts) : WARP - lane; /* of this shell, from here on */
    unsigned modes = share.modes;
    for (int step = 1; __any_sync(WHOLE_WARP, is_live && step < rest); step *= 2) {
        double further = __shfl_down_sync(WHOLE_WARP, share.energy, step);
        unsigned further_modes = __shfl_down_sync(WHOLE_WARP, modes, step);
        if (step < rest) {
            share.energy += further;
            modes += further_modes;
        }
    }
    if (is_first && is_live) {
        tally.energy[shell] += share.energy;
        if (modes > 0 && tally.modes)
            atomicAdd(&tally.modes[shell], modes);
        else if (modes > 0)
            atomicAdd(&task.bin.modes[shell], (double)modes);
    }
    __syncwarp();
}

/* One chunk of `rows` rows, from at[1] and at[2] on. */
template <typename Cell>
__device__ void add_rows(const Binning &plan, double *copy, Tally tally, int64_t chunk, int64_t j,
                         int64_t k, int64_t rows) {
    const ModeTask &task = plan.task;
    bool rises = chunk < plan.rising_chunks, is_alone = task.bin.step[0] != 0;
    int64_t first = rises ? chunk * WARP : plan.rising + (chunk - plan.rising_chunks) * WARP;
    int64_t i = first + threadIdx.x % WARP;
    bool is_live = i < (rises ? plan.rising : plan.row);
    const int64_t at[3] = {is_live ? i : first, j, k};
    const int start = (int)(plan.along == 1 ? j : k), end = start + (int)rows;
    const int64_t across = plan.along == 1 ? k : j;
    const ShellEntry line = shell_line(&task, MODE_ENTRY(ShellEntry, &task, 0, at[0]),
                                       MODE_ENTRY(ShellEntry, &task, plan.across, across));
    const int64_t other_image =
        image_offset(&task, 0, at[0]) + image_offset(&task, plan.across, across);
    if (!plan.is_shared)
        tally.energy = copy + shell_base(&task, at);
    /* The next row is on its way while this one is added. */
    const char *address = mode_address(&task.cells, at);
    Images next =
        images_load(address, Cell::dtype(), image_offset(&task, plan.along, start), other_image);
    ShellEntry entry = MODE_ENTRY(ShellEntry, &task, plan.along, start);
#pragma unroll 1
    for (int row = start; row < end; row++) {
        const ShellEntry cell = entry;
        const Folded folded = images_fold(next);
        address += task.cells.stride[plan.along];
        if (row + 1 < end) {
            entry = MODE_ENTRY(ShellEntry, &task, plan.along, row + 1);
            next = images_load(address, Cell::dtype(), image_offset(&task, plan.along, row + 1),
                               other_image);
        }
        add_chunk(task, tally, shell_share(&task, line, cell, folded), is_live, is_alone);
    }
}

template <typename Cell> __device__ void run_warp(const Binning &plan, int64_t warp, Tally tally) {
    int64_t copy = warp % plan.copies, group = warp / plan.copies;
    const int64_t origin[3] = {group % plan.groups[0], group / plan.groups[0] % plan.groups[1],
                               group / plan.groups[0] / plan.groups[1]};
    double *spectra = plan.first_copy + copy * plan.copy_size;
    int64_t length = plan.span[plan.along], width = plan.span[plan.across];
    int64_t total = plan.span[0] * length * width, end = total * (copy + 1) / plan.copies;
    for (int64_t next = total * copy / plan.copies; next < end;) {
        int64_t along = next % length, across = next / length % width;
        int64_t rows = min(length - along, end - next);
        add_rows<Cell>(plan, spectra, tally, origin[0] + next / length / width,
                       origin[1] + (plan.along == 1 ? along : across),
                       origin[2] + (plan.along == 2 ? along : across), rows);
        next += rows;
    }
    spectra += shell_base(&plan.task, origin);
    for (int shell = threadIdx.x % WARP; plan.is_shared && shell < plan.task.bin.shells;
         shell += WARP)
        spectra[shell] += tally.energy[shell];
}

template <typename Cell>
__global__ void __launch_bounds__(BLOCK_THREADS, RESIDENT_BLOCKS)
    bin_kernel(const __grid_constant__ Binning plan) {
    extern __shared__ double shared[];
    int shells = plan.is_shared ? (int)plan.task.bin.shells : 0;
    unsigned *modes = (unsigned *)(shared + BLOCK_WARPS * shells);
    for (int i = threadIdx.x; i < BLOCK_WARPS * shells; i += BLOCK_THREADS)
        shared[i] = 0;
    for (int i = threadIdx.x; i < shells; i += BLOCK_THREADS)
        modes[i] = 0;
    __syncthreads();
    int64_t warp = (int64_t)blockIdx.x * BLOCK_WARPS + threadIdx.x / WARP;
    if (warp < plan.copies * plan.groups[0] * plan.groups[1] * plan.groups[2])
        run_warp<Cell>(plan, warp,
                       {shared + threadIdx.x / WARP * shells, plan.is_shared ? modes : NULL});
    __syncthreads();
    for (int i = threadIdx.x; i < shells; i += BLOCK_THREADS)
        if (modes[i] > 0)
            atomicAdd(&plan.task.bin.modes[i], (double)modes[i]);
}

/* A block takes `width` neighbouring shells, and each such row of its threads some of the copies.
 */
__global__ void __launch_bounds__(BLOCK_THREADS)
    add_copies_kernel(const __grid_constant__ Binning plan) {
    __shared__ double sums[BLOCK_THREADS];
    const int me = threadIdx.x, width = plan.width;
    int64_t shell = (int64_t)blockIdx.x * width + me % width;
    double sum = 0;
#pragma unroll 32
    for (int64_t copy = me / width; copy < plan.copies; copy += BLOCK_THREADS / width)
        sum += plan.first_copy[copy * plan.copy_size + min(shell, plan.copy_size - 1)];
    sums[me] = sum;
    for (int half = BLOCK_THREADS / 2; half >= width; half /= 2) {
        __syncthreads();
        if (me < half)
            sums[me] += sums[me + half];
    }
    if (me < width && shell < plan.copy_size)
        plan.task.bin.energy[shell] += sums[me];
}

} // namespace

int64_t shell_work_bytes(const ModeTask &task) {
    const Binning plan = plan_binning(task);
    return plan.copies > 1 ? plan.copies * plan.copy_size * sizeof(double) : 0;
}

pencil_status bin_shells(Stream stream, const ModeTask &task) {
    const Binning plan = plan_binning(task);
    if (plan.copies > 1)
        CUDA_TRY(cudaMemsetAsync, task.work, 0, shell_work_bytes(task), (cudaStream_t)stream);
    TRY(with_cell_type(task.cells.dtype, [&](auto cell) {
        return launch(bin_kernel<decltype(cell)>, "bin_kernel", stream,
                      {ceil_div(plan.copies * volume(plan.groups), BLOCK_WARPS)}, plan,
                      plan.is_shared ? task.bin.shells * SHELL_SHARED_BYTES : 0);
    }));
    if (plan.copies == 1)
        return PENCIL_OK;
    return launch(add_copies_kernel, "add_copies_kernel", stream,
                  {ceil_div(plan.copy_size, plan.width)}, plan);
}
