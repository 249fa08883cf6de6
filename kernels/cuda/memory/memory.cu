/* Device memory that other processes map through CUDA IPC, and pinned host memory. */
#include "cuda/cuda_device.cuh"
#include "dynamic_library.h"
#include "system/numa.h"

#include <string.h>

static_assert(sizeof(cudaIpcMemHandle_t) == sizeof(ShareHandle));

/* On Grace Hopper a GPU's memory is a NUMA node, in which Linux caches files until the room is
   needed. cudaMemGetInfo counts those as used. */
static int64_t reclaimable_bytes() {
#if CUDART_VERSION >= 12020
    int ordinal = 0, kind = cudaDeviceNumaConfigNone, node = -1;
    cuda_discard(cudaGetDevice(&ordinal));
    cuda_discard(cudaDeviceGetAttribute(&kind, cudaDevAttrNumaConfig, ordinal));
    if (kind == cudaDeviceNumaConfigNumaNode) {
        cuda_discard(cudaDeviceGetAttribute(&node, cudaDevAttrNumaId, ordinal));
        return numa_cached_bytes("", node);
    }
#endif
    return 0;
}

pencil_status cuda_free_bytes(Device *, int64_t *bytes) {
    DespiteCapture allowed;
    size_t available, total;
    CUDA_TRY(cudaMemGetInfo, &available, &total);
    *bytes = min64((int64_t)available + reclaimable_bytes(), (int64_t)total);
    return PENCIL_OK;
}

static pencil_status allocate_pinned(int64_t bytes, void **data) {
    cudaError_t error = cudaHostAlloc(data, bytes, cudaHostAllocPortable | cudaHostAllocMapped);
    if (error != cudaErrorMemoryAllocation)
        return cuda_status(error, "cudaHostAlloc");
    cuda_discard(error);
    return FAIL_NO_MEMORY("pinned host memory (cudaHostAlloc)", bytes, -1);
}

static pencil_status allocate_shareable(Device *device, int64_t bytes, void **data) {
    cudaError_t error =
        cudaMalloc(data, (size_t)ceil_div(bytes, IPC_BLOCK_BYTES) * IPC_BLOCK_BYTES);
    if (error != cudaErrorMemoryAllocation)
        return cuda_status(error, "cudaMalloc");
    cuda_discard(error);
    int64_t available;
    TRY(cuda_free_bytes(device, &available));
    return FAIL_NO_MEMORY("GPU memory (cudaMalloc)", bytes, available);
}

pencil_status cuda_allocate(Device *device, AllocationKind kind, int64_t bytes, Allocation *out) {
    DespiteCapture allowed;
    *out = {};
    void *data;
    int64_t taken = max64(bytes, 1); /* an empty pencil has an address too */
    TRY(kind == ALLOCATE_PINNED ? allocate_pinned(taken, &data)
                                : allocate_shareable(device, taken, &data));
    *out = {(char *)data, bytes, kind, 0};
    return PENCIL_OK;
}

void cuda_release(Device *, Allocation *allocation) {
    if (allocation->data)
        cuda_discard(allocation->kind == ALLOCATE_PINNED ? cudaFreeHost(allocation->data)
                                                         : cudaFree(allocation->data));
    *allocation = {};
}

pencil_status cuda_share(Device *, const Allocation *allocation, ShareHandle *handle) {
    if (allocation->kind == ALLOCATE_PINNED)
        return FAIL(PENCIL_UNAVAILABLE, "CUDA cannot share pinned host memory between processes");
    DespiteCapture allowed;
    cudaIpcMemHandle_t exported;
    CUDA_TRY(cudaIpcGetMemHandle, &exported, allocation->data);
    memcpy(handle, &exported, sizeof exported);
    return PENCIL_OK;
}

pencil_status cuda_map(Device *, const ShareHandle *handle, int64_t, char **data) {
    DespiteCapture allowed;
    cudaIpcMemHandle_t exported;
    memcpy(&exported, handle, sizeof exported);
    void *mapped;
    cudaError_t error = cudaIpcOpenMemHandle(&mapped, exported, cudaIpcMemLazyEnablePeerAccess);
    if (error == cudaErrorAlreadyMapped) {
        cuda_discard(error);
        return FAIL(PENCIL_UNAVAILABLE,
                    "CUDA has a peer's address already mapped, as a CUDA-aware MPI leaves it after "
                    "the memory is freed; with UCX, set UCX_CUDA_IPC_CACHE=n");
    }
    TRY(cuda_status(error, "cudaIpcOpenMemHandle"));
    *data = (char *)mapped;
    return PENCIL_OK;
}

void cuda_unmap(Device *, char *data, int64_t) {
    if (data)
        cuda_discard(cudaIpcCloseMemHandle(data));
}

/* The runtime has no call that gives an allocation's extent or serial number. */
pencil_status load_pointer_query(CudaDevice *gpu) {
    const Symbol symbols[] = {{"cuPointerGetAttributes", &gpu->query_pointer}, {}};
    return load_library("libcuda.so.1", NULL, symbols);
}

Provenance cuda_trace(Device *device, const void *data) {
    CUpointer_attribute asked[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        CU_POINTER_ATTRIBUTE_BUFFER_ID,        CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE};
    unsigned type = 0, is_managed = 0, is_shareable = 0;
    Provenance found = {};
    void *answers[] = {&type,         &is_managed,  &found.allocation.data, &found.allocation.bytes,
                       &found.serial, &is_shareable};
    CUresult result = static_cast<CudaDevice *>(device)->query_pointer(
        sizeof asked / sizeof *asked, asked, answers, (CUdeviceptr)data);
    if (result != CUDA_SUCCESS)
        found.origin = ORIGIN_UNSHAREABLE;
    else if (is_managed)
        found.origin = ORIGIN_MANAGED;
    else if (type == CU_MEMORYTYPE_DEVICE)
        found.origin = is_shareable ? ORIGIN_SHAREABLE : ORIGIN_UNSHAREABLE;
    return found;
}
