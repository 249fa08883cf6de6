/* Runs programs on a GPU: finds the kernels in the cache or else compiles them, and launches them
   for each zone. Only the driver can load code in every version of CUDA 12. */
#include "compiler.h"
#include "cuda/cuda_device.cuh"
#include "dynamic_library.h"
#include "source.h"

#include <stdlib.h>
#include <string.h>

struct CompiledKernel {
    char *source; /* the key; NULL in an unused entry */
    Walk walk;
    CUmodule module;
    CUfunction evaluate, join_slices;
    int64_t last_use;
    int holders;
};

#define FOR_EACH_DRIVER_CALL(X)                                                                    \
    X(cuGetErrorName)                                                                              \
    X(cuModuleLoadData)                                                                            \
    X(cuModuleGetFunction)                                                                         \
    X(cuFuncSetAttribute)                                                                          \
    X(cuModuleUnload)                                                                              \
    X(cuLaunchKernel)

struct KernelCache {
    CompiledKernel kernels[MOST_COMPILED_PROGRAMS];
    int64_t uses;
#define MEMBER(name) decltype(::name) *name;
    FOR_EACH_DRIVER_CALL(MEMBER)
#undef MEMBER
};

namespace {

pencil_status driver_status(const KernelCache *cache, CUresult result, const char *call) {
    if (result == CUDA_SUCCESS)
        return PENCIL_OK;
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return FAIL_NO_MEMORY("an expression's kernel", -1, -1);
    const char *name = NULL;
    (void)cache->cuGetErrorName(result, &name);
    return FAIL(PENCIL_CUDA_ERROR, "%s failed: %s", call, name ? name : "an unknown error");
}

#define DRIVER_STATUS(cache, name, ...) driver_status(cache, (cache)->name(__VA_ARGS__), #name)

pencil_status open_cache(CudaDevice *gpu) {
    if (!gpu->kernels)
        gpu->kernels = (KernelCache *)calloc(1, sizeof *gpu->kernels);
    if (!gpu->kernels)
        return FAIL_NO_MEMORY("the cache of kernels", sizeof *gpu->kernels, -1);
#define SYMBOL(name) {#name, &gpu->kernels->name},
    const Symbol symbols[] = {FOR_EACH_DRIVER_CALL(SYMBOL){}};
#undef SYMBOL
    return gpu->kernels->cuLaunchKernel ? PENCIL_OK : load_library("libcuda.so.1", NULL, symbols);
}

void forget(const KernelCache *cache, CompiledKernel *kernel) {
    if (kernel->module) {
        cuda_discard(cudaDeviceSynchronize()); /* it may still run on a caller's stream */
        (void)cache->cuModuleUnload(kernel->module);
    }
    free(kernel->source);
    *kernel = {};
}

pencil_status build(const CudaDevice *gpu, const char *source, SinkKind sink,
                    CompiledKernel *kernel) {
    const KernelCache *cache = gpu->kernels;
    char *image;
    pencil_status status = compiler_run(source, gpu->architecture, &image);
    if (status == PENCIL_OK)
        status = DRIVER_STATUS(cache, cuModuleLoadData, &kernel->module, image);
    free(image);
    TRY(status);
    if (sink == SINK_REDUCE)
        TRY(DRIVER_STATUS(cache, cuModuleGetFunction, &kernel->join_slices, kernel->module,
                          "join_slices"));
    TRY(DRIVER_STATUS(cache, cuModuleGetFunction, &kernel->evaluate, kernel->module, "evaluate"));
    return kernel->walk.crews == 1 ? PENCIL_OK
                                   : DRIVER_STATUS(cache, cuFuncSetAttribute, kernel->evaluate,
                                                   CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                                   walk_shared_room(&kernel->walk));
}

/* The entry with this source, or else the free one that has gone unused for longest. */
CompiledKernel *look_up(KernelCache *cache, const char *source, bool *is_found) {
    CompiledKernel *oldest = NULL;
    for (CompiledKernel &kernel : cache->kernels) {
        *is_found = kernel.source && strcmp(kernel.source, source) == 0;
        if (*is_found)
            return &kernel;
        if (kernel.holders == 0 && (!oldest || kernel.last_use < oldest->last_use))
            oldest = &kernel;
    }
    return oldest;
}

pencil_status find_kernel(CudaDevice *gpu, Evaluation *evaluation, const Walk &walk) {
    TRY(open_cache(gpu));
    char *source;
    TRY(kernel_source(evaluation, &walk, &source));
    bool is_found;
    CompiledKernel *kernel = look_up(gpu->kernels, source, &is_found);
    if (is_found) {
        free(source);
    } else {
        forget(gpu->kernels, kernel);
        kernel->source = source;
        kernel->walk = walk;
        pencil_status status = build(gpu, source, evaluation->sink.kind, kernel);
        if (status != PENCIL_OK) {
            forget(gpu->kernels, kernel);
            return status;
        }
    }
    kernel->last_use = ++gpu->kernels->uses;
    kernel->holders++;
    evaluation->kernel = kernel;
    return PENCIL_OK;
}

pencil_status measure_gpu(GpuSize *size) {
    int ordinal;
    CUDA_TRY(cudaGetDevice, &ordinal);
    CUDA_TRY(cudaDeviceGetAttribute, &size->processors, cudaDevAttrMultiProcessorCount, ordinal);
    return CUDA_STATUS(cudaDeviceGetAttribute, &size->shared_bytes,
                       cudaDevAttrMaxSharedMemoryPerBlockOptin, ordinal);
}

bool has_partials(const Evaluation *evaluation, const Bricks &zone) {
    return evaluation->sink.kind == SINK_REDUCE && zone.slices > 1;
}

pencil_status check_part(const Evaluation *evaluation, const Walk &walk, const Box &box,
                         int64_t *scratch_bytes) {
    Bricks part = walk_bricks(evaluation, &walk, &box);
    if (part.targets * part.slices > MAX_GRID_X)
        return FAIL(PENCIL_INVALID,
                    "the expression would need %lld blocks, more than CUDA allows; use more ranks",
                    (long long)(part.targets * part.slices));
    int64_t partials = has_partials(evaluation, part) ? part.slices * part.totals : 0;
    *scratch_bytes =
        max64(*scratch_bytes, partials * evaluation->program->result_count * sizeof(double));
    return PENCIL_OK;
}

pencil_status prepare(Device *device, Evaluation *evaluation, int64_t *scratch_bytes) {
    *scratch_bytes = 0;
    if (evaluation->zone_count == 0)
        return PENCIL_OK;
    GpuSize size;
    TRY(measure_gpu(&size));
    Walk walk = walk_choose(evaluation, size);
    for (int i = 0; i < evaluation->zone_count; i++) {
        Box whole = evaluation->zones[i].box, part;
        for (int64_t done = 0; done < volume(whole.count); done += volume(part.count)) {
            part = evaluation_part(evaluation, whole, done);
            TRY(check_part(evaluation, walk, part, scratch_bytes));
        }
    }
    return find_kernel(static_cast<CudaDevice *>(device), evaluation, walk);
}

void release(Evaluation *evaluation) {
    if (evaluation->kernel)
        ((CompiledKernel *)evaluation->kernel)->holders--;
}

pencil_status launch_kernel(const KernelCache *cache, CUfunction kernel, int64_t blocks, int crews,
                            Stream stream, ExpressionTask *task) {
    static_assert(sizeof *task <= MAX_PARAMETER_BYTES);
    void *arguments[] = {task};
    return DRIVER_STATUS(cache, cuLaunchKernel, kernel, (unsigned)blocks, 1, 1, TILE_THREADS, crews,
                         1, task->zone.shared_bytes, (CUstream)stream, arguments, NULL);
}

pencil_status run(Device *device, Stream stream, const Evaluation *evaluation, const Zone *zone) {
    const KernelCache *cache = static_cast<CudaDevice *>(device)->kernels;
    const CompiledKernel *kernel = (const CompiledKernel *)evaluation->kernel;
    ExpressionTask task = walk_task(evaluation, &kernel->walk, zone);
    const Bricks &bricks = task.zone;
    TRY(launch_kernel(cache, kernel->evaluate, bricks.blocks, kernel->walk.crews, stream, &task));
    if (!has_partials(evaluation, bricks))
        return PENCIL_OK;
    return launch_kernel(cache, kernel->join_slices, ceil_div(bricks.totals, bricks.totals_across),
                         1, stream, &task);
}

} // namespace

void compiled_kernels_clear(CudaDevice *gpu) {
    for (int i = 0; gpu->kernels && i < MOST_COMPILED_PROGRAMS; i++)
        forget(gpu->kernels, &gpu->kernels->kernels[i]);
    free(gpu->kernels);
}

const ExpressionOps CUDA_EXPRESSIONS = {"nvrtc", compiler_load, prepare, release, run};
