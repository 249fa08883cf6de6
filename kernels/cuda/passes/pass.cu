/* Plans and runs line passes on a GPU, in strands or in one of the ways that tiling.h lists. */
#include "built_kernels.cuh"
#include "cuda/cuda_device.cuh"
#include "cuda/expression/compiler.h"
#include "cuda/tabled/tabled.cuh"
#include "cufft.cuh"
#include "own_kernel.h"

#include <stdlib.h>

namespace {

constexpr int64_t WORK_ALIGNMENT = 256;

/* The workspace holds the copies of the shells' totals, then any tiles, and then cuFFT's area. */
struct GpuPlan : LinePlan {
    const Device *device;
    Tiling tilings[MOST_STRAND_PASSES]; /* only the first, without strands */
    OwnKernel kernels[MOST_STRAND_PASSES];
    StrandPasses strands;
    cufftHandle ffts[2];
    int fft_count;
    bool has_no_tiles; /* cuFFT takes the arrays as they are */
    int64_t tiles_start, cufft_start;
};

int tiling_count(const GpuPlan *plan) {
    return (int)max64(1, plan->strands.count);
}

pencil_status find_traits(const LinePass *pass, GpuTraits *gpu) {
    int ordinal;
    CUDA_TRY(cudaGetDevice, &ordinal);
    CUDA_TRY(cudaDeviceGetAttribute, &gpu->shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin,
             ordinal);
    CUDA_TRY(cudaDeviceGetAttribute, &gpu->multiprocessors, cudaDevAttrMultiProcessorCount,
             ordinal);
    char version[32];
    gpu->can_compile = pass->is_large && compiler_load(version) == PENCIL_OK;
    return PENCIL_OK;
}

pencil_status upload_tables(Tiling *tiling) {
    const LineProgram &program = tiling->program;
    char *tables;
    const cudaError_t error = cudaMalloc(&tables, round_up(program.table_bytes, TABLE_UNIT));
    if (error == cudaErrorMemoryAllocation) {
        cuda_discard(error);
        return FAIL_NO_MEMORY("an FFT's plan", program.table_bytes, -1);
    }
    TRY(cuda_status(error, "cudaMalloc"));
    tiling->task.tables = tables;
    CUDA_TRY(cudaMemcpyAsync, tables, program.tables, program.table_bytes, cudaMemcpyHostToDevice,
             cudaStreamPerThread);
    return CUDA_STATUS(cudaStreamSynchronize, cudaStreamPerThread);
}

int64_t cell_bytes_of(const Cells &cells) {
    return cells.dtype.lanes * (cells.dtype.scalar == PENCIL_F64 ? 8 : 4);
}

/* In cells; 0 unless the lines are contiguous and evenly spaced. Across lines cuFFT is slower than
   it is with tiles. */
long long pitch_of(const Cells &cells, const LineProgram &program) {
    const int64_t *count = cells.box.count, *stride = cells.stride, bytes = cell_bytes_of(cells);
    const int inner = program.inner, outer = program.outer;
    const int64_t pitch = count[inner] > 1   ? stride[inner]
                          : count[outer] > 1 ? stride[outer]
                                             : count[program.axis] * bytes;
    const bool is_even = count[outer] == 1 || stride[outer] == count[inner] * pitch;
    return stride[program.axis] == bytes && pitch % bytes == 0 && is_even ? pitch / bytes : 0;
}

CufftLines lines_in_arrays(const LinePass *pass, const LineProgram &program) {
    const int64_t *count = pass->from.box.count;
    return {program.phases[0].count, count[program.inner] * count[program.outer],
            pitch_of(pass->from, program), pitch_of(pass->to, program)};
}

CufftLines lines_in_tiles(const Tiling &tiling, const Phase &phase) {
    const TileShape &shape = tiling.program.shape;
    const long long pitch = shape.pitch;
    return {phase.count, tiling.most_blocks * shape.lines,
            pitch << (phase.is_real && !phase.is_backward),
            pitch << (phase.is_real && phase.is_backward)};
}

/* A real inverse would spoil its input, and scaling takes cells without gaps. */
bool needs_no_tiles(const LinePass *pass, const Tiling &tiling) {
    const LineProgram &program = tiling.program;
    const Phase &phase = program.phases[0];
    const CufftLines lines = lines_in_arrays(pass, program);
    return pass->is_steady && program.phase_count == 1 && phase.kind == PHASE_LIBRARY &&
           !(phase.is_real && phase.is_backward) && lines.from_pitch > 0 && lines.to_pitch > 0 &&
           (tiling.task.scale == 1 || lines.to_pitch == pass->to.box.count[program.axis]);
}

pencil_status plan_library(const LinePass *pass, GpuPlan *plan) {
    const Tiling &tiling = *plan->tilings;
    const LineProgram &program = tiling.program;
    plan->has_no_tiles = needs_no_tiles(pass, tiling);
    plan->tiles_start = round_up(plan->work_bytes, WORK_ALIGNMENT);
    plan->work_bytes = plan->cufft_start =
        plan->has_no_tiles
            ? 0
            : round_up(plan->tiles_start + tiling.most_blocks * tiling.tile_bytes, WORK_ALIGNMENT);
    for (const Phase *phase = program.phases; phase < program.phases + program.phase_count;
         phase++) {
        if (phase->kind != PHASE_LIBRARY)
            continue;
        char version[32];
        int64_t bytes;
        TRY(load_cufft(version));
        TRY(cufft_plan(plan->has_no_tiles ? lines_in_arrays(pass, program)
                                          : lines_in_tiles(tiling, *phase),
                       cufft_type(program.shape.is_double, phase->is_real, phase->is_backward),
                       &plan->ffts[plan->fft_count], &bytes));
        plan->fft_count++;
        plan->work_bytes = max64(plan->work_bytes, plan->cufft_start + bytes);
    }
    return PENCIL_OK;
}

pencil_status plan_pass(const Device *device, const LinePass *pass, LinePlan **made) {
    GpuPlan *plan = (GpuPlan *)calloc(1, sizeof *plan);
    *made = plan;
    if (!plan)
        return FAIL_NO_MEMORY("an FFT's plan", sizeof *plan, -1);
    plan->device = device;
    Tiling *tiling = plan->tilings;
    GpuTraits gpu;
    TRY(find_traits(pass, &gpu));
    TRY(strands_choose(pass, gpu, &plan->strands, plan->tilings));
    TRY(plan->strands.count == 0 ? tiling_choose(pass, {}, gpu, tiling) : PENCIL_OK);
    for (int i = 0; i < tiling_count(plan); i++) {
        TRY(upload_tables(&plan->tilings[i]));
        plan->held_bytes += plan->tilings[i].program.table_bytes;
    }
    plan->held_bytes = max64(plan->held_bytes, line_plan_bytes(pass));
    plan->work_bytes = plan->strands.work_bytes;
    if (tiling->most_copies > 1)
        plan->work_bytes = tiling->most_copies * tiling->task.copy_size * sizeof(double);
    if (tiling->kind == TILES_BUILT)
        return allow_built_tiles(tiling->program.shape.is_double, gpu.shared_bytes);
    return tiling->kind == TILES_IN_WORK ? plan_library(pass, plan) : PENCIL_OK;
}

pencil_status plan_passes(Device *device, const LinePass *passes, int count, LinePlan **plans) {
    const int architecture = static_cast<CudaDevice *>(device)->architecture;
    const Tiling *tilings[MOST_OWN_KERNELS];
    OwnKernel *kernels[MOST_OWN_KERNELS];
    int compiled = 0;
    for (int i = 0; i < count; i++) {
        TRY(plan_pass(device, &passes[i], &plans[i]));
        GpuPlan *plan = static_cast<GpuPlan *>(plans[i]);
        for (int j = 0; j < tiling_count(plan) && plan->tilings[j].kind == TILES_COMPILED; j++) {
            tilings[compiled] = &plan->tilings[j];
            kernels[compiled++] = &plan->kernels[j];
        }
    }
    if (compiled > 1)
        own_kernels_compile(tilings, compiled, architecture);
    for (int i = 0; i < compiled; i++)
        TRY(own_kernel_open(tilings[i], architecture, kernels[i]));
    return PENCIL_OK;
}

void destroy_pass(LinePlan *made) {
    GpuPlan *plan = static_cast<GpuPlan *>(made);
    if (!plan)
        return;
    for (int i = 0; i < plan->fft_count; i++)
        cufft_destroy(plan->ffts[i]);
    for (int i = 0; i < tiling_count(plan); i++) {
        own_kernel_close(&plan->kernels[i]);
        cuda_discard(cudaFree((void *)plan->tilings[i].task.tables));
        free(plan->tilings[i].program.tables);
    }
    free(plan);
}

pencil_status run_library(Stream stream, const GpuPlan *plan, const LineRun *run, int fft,
                          const Phase &phase, const char *from, char *to) {
    char *work = plan->work_bytes > plan->cufft_start ? run->work + plan->cufft_start : NULL;
    return cufft_run(plan->ffts[fft], stream, (void *)from, to, work, phase.is_backward);
}

pencil_status run_in_work(Stream stream, const GpuPlan *plan, const LineRun *run,
                          const TileTask &task, uint32_t turn) {
    const LineProgram &program = plan->tilings->program;
    const int64_t cell_bytes = program.shape.is_double ? 16 : 8;
    char *tiles = run->work + plan->tiles_start;
    TRY(launch_work_phase(plan->tilings, stream, task, turn, -1, tiles));
    for (int i = 0, fft = 0; i < program.phase_count; i++) {
        const Phase &phase = program.phases[i];
        TRY(phase.kind == PHASE_LIBRARY
                ? run_library(stream, plan, run, fft++, phase, tiles + phase.start * cell_bytes,
                              tiles + phase.to * cell_bytes)
                : launch_work_phase(plan->tilings, stream, task, turn, i, tiles));
    }
    return program.shape.to.count == 0
               ? PENCIL_OK
               : launch_work_phase(plan->tilings, stream, task, turn, program.phase_count, tiles);
}

pencil_status launch_task(Stream stream, const GpuPlan *plan, const LineRun *run, TileTask *task) {
    if (plan->tilings->kind == TILES_COMPILED)
        return own_kernel_launch(plan->kernels, plan->tilings, stream, task);
    if (plan->tilings->kind == TILES_BUILT)
        return launch_built_tiles(plan->tilings, early_start(plan->device, stream), *task);
    for (uint32_t turn = 0; turn < task->turns; turn++)
        TRY(run_in_work(stream, plan, run, *task, turn));
    return PENCIL_OK;
}

pencil_status run_strands(Stream stream, const GpuPlan *plan, const LineRun *run, int64_t *done) {
    TileTask tasks[MOST_STRAND_PASSES];
    strands_tasks(&plan->strands, plan->tilings, run, done, tasks);
    for (int i = 0; i < plan->strands.count; i++)
        TRY(own_kernel_launch(&plan->kernels[i], &plan->tilings[i], stream, &tasks[i]));
    return PENCIL_OK;
}

pencil_status run_lines(Stream stream, const GpuPlan *plan, const LineRun *run, int64_t *done) {
    TileTask task = tiling_task(plan->tilings, run,
                                tiling_next_lines(plan->tilings, run, MOST_LAUNCHED_LINES, done));
    const int64_t copies = task_copies(&task);
    if (copies > 1) {
        task.totals = (double *)run->work;
        CUDA_TRY(cudaMemsetAsync, task.totals, 0, copies * task.copy_size * sizeof(double),
                 (cudaStream_t)stream);
    }
    TRY(launch_task(stream, plan, run, &task));
    return copies > 1 ? add_copies(stream, task, run->totals) : PENCIL_OK;
}

pencil_status run_pass(Stream stream, const LinePlan *made, const LineRun *run) {
    const GpuPlan *plan = static_cast<const GpuPlan *>(made);
    const Tiling &tiling = *plan->tilings;
    if (plan->has_no_tiles) {
        TRY(run_library(stream, plan, run, 0, tiling.program.phases[0], run->from->pieces->data,
                        run->to->data));
        return tiling.task.scale == 1 ? PENCIL_OK : scale_cells(stream, run->to, tiling.task.scale);
    }
    const int64_t *count = run->from->box.count;
    for (int64_t done = 0; done < count[tiling.program.inner] * count[tiling.program.outer];)
        TRY((plan->strands.count > 0 ? run_strands : run_lines)(stream, plan, run, &done));
    return PENCIL_OK;
}

} // namespace

const FourierOps CUDA_FOURIER = {"cufft",  load_cufft,       plan_passes,      destroy_pass,
                                 run_pass, cuda_interpolate, cuda_add_product, cuda_solve_lines};
