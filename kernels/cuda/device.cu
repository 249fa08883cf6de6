/* Opens a GPU, and gives it its streams, events and table. Opening loads every kernel and takes
   all scratch memory, so that no later call on a stream allocates or loads. */
#include "cuda_device.cuh"
#include "dynamic_library.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void cuda_discard(cudaError_t error) {
    if (error != cudaSuccess)
        (void)cudaGetLastError();
}

pencil_status cuda_status(cudaError_t error, const char *call) {
    if (error == cudaSuccess)
        return PENCIL_OK;
    cuda_discard(error);
    pencil_status status =
        error == cudaErrorMemoryAllocation ? PENCIL_NO_MEMORY : PENCIL_CUDA_ERROR;
    return FAIL(status, "%s failed: %s (%s)", call, cudaGetErrorString(error),
                cudaGetErrorName(error));
}

/* Through the driver, because cudaSetDevice cannot leave a thread without a GPU, as a new one is,
   nor give it back a context that its owner made. */
static decltype(&cuCtxGetCurrent) get_context;
static decltype(&cuCtxSetCurrent) set_context;

static pencil_status remember_context(CudaDevice *gpu) {
    const Symbol symbols[] = {
        {"cuCtxGetCurrent", &get_context}, {"cuCtxSetCurrent", &set_context}, {}};
    TRY(load_library("libcuda.so.1", NULL, symbols));
    CUresult result = get_context(&gpu->context);
    return result == CUDA_SUCCESS
               ? PENCIL_OK
               : FAIL(PENCIL_CUDA_ERROR, "cuCtxGetCurrent failed with code %d", (int)result);
}

/* If this fails, so does the next call on one of the device's streams, which reports it. */
static CUcontext swap_context(CUcontext wanted) {
    CUcontext current = NULL;
    (void)get_context(&current);
    if (current != wanted)
        (void)set_context(wanted);
    return current;
}

static void *enter(Device *device) {
    return swap_context(static_cast<CudaDevice *>(device)->context);
}

static void leave(void *previous) {
    swap_context((CUcontext)previous);
}

static pencil_status create_stream(Device *, Stream *stream) {
    return CUDA_STATUS(cudaStreamCreateWithFlags, (cudaStream_t *)stream, cudaStreamNonBlocking);
}

static void destroy_stream(Device *, Stream stream) {
    if (stream)
        cuda_discard(cudaStreamDestroy((cudaStream_t)stream));
}

static pencil_status synchronize(Device *, Stream stream) {
    return CUDA_STATUS(cudaStreamSynchronize, (cudaStream_t)stream);
}

static pencil_status is_idle(Device *, Stream stream, bool *idle) {
    DespiteCapture allowed; /* by another thread */
    cudaError_t error = cudaStreamQuery((cudaStream_t)stream);
    *idle = error == cudaSuccess;
    if (error != cudaErrorNotReady)
        return cuda_status(error, "cudaStreamQuery");
    cuda_discard(error);
    return PENCIL_OK;
}

/* Work on an ordinary stream waits for the legacy default stream, but while it has no work, the
   stream counts as idle and waiting for it ends at once. So it is given one byte to write. */
static pencil_status adopt_stream(Device *device, Stream stream) {
    unsigned flags;
    CUDA_TRY(cudaStreamGetFlags, (cudaStream_t)stream, &flags);
    bool is_ready = (flags & cudaStreamNonBlocking) || !stream || stream == cudaStreamLegacy;
    if (!is_ready)
        TRY(is_idle(device, cudaStreamLegacy, &is_ready));
    Scratch *scratch = static_cast<CudaDevice *>(device)->scratch;
    return is_ready ? PENCIL_OK
                    : CUDA_STATUS(cudaMemsetAsync, &scratch->unused, 0, 1, (cudaStream_t)stream);
}

static pencil_status is_capturing(Device *, Stream stream, bool *capturing) {
    cudaStreamCaptureStatus status;
    CUDA_TRY(cudaStreamIsCapturing, (cudaStream_t)stream, &status);
    *capturing = status != cudaStreamCaptureStatusNone;
    return PENCIL_OK;
}

static void destroy_event(Device *, Event event) {
    if (event)
        cuda_discard(cudaEventDestroy((cudaEvent_t)event));
}

static_assert(sizeof(cudaIpcEventHandle_t) == sizeof(ShareHandle));

static pencil_status create_event(Device *device, Event *event, ShareHandle *handle) {
    cudaEvent_t created;
    unsigned flags = cudaEventDisableTiming | (handle ? cudaEventInterprocess : 0);
    CUDA_TRY(cudaEventCreateWithFlags, &created, flags);
    if (handle) {
        cudaIpcEventHandle_t exported;
        pencil_status status = CUDA_STATUS(cudaIpcGetEventHandle, &exported, created);
        if (status != PENCIL_OK) {
            destroy_event(device, created);
            return status;
        }
        memcpy(handle, &exported, sizeof exported);
    }
    *event = created;
    return PENCIL_OK;
}

static pencil_status open_event(Device *, const ShareHandle *handle, Event *event) {
    cudaIpcEventHandle_t exported;
    memcpy(&exported, handle, sizeof exported);
    return CUDA_STATUS(cudaIpcOpenEventHandle, (cudaEvent_t *)event, exported);
}

static pencil_status record_event(Device *, Stream stream, Event event) {
    return CUDA_STATUS(cudaEventRecord, (cudaEvent_t)event, (cudaStream_t)stream);
}

static pencil_status await_event(Device *, Stream stream, Event event) {
    return CUDA_STATUS(cudaStreamWaitEvent, (cudaStream_t)stream, (cudaEvent_t)event, 0);
}

static pencil_status copy_bytes(Device *, Stream stream, void *to, const void *from,
                                int64_t bytes) {
    if (bytes == 0)
        return PENCIL_OK;
    return CUDA_STATUS(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault, (cudaStream_t)stream);
}

static pencil_status set_bytes(Device *, Stream stream, void *to, int value, int64_t bytes) {
    if (bytes == 0)
        return PENCIL_OK;
    return CUDA_STATUS(cudaMemsetAsync, to, value, bytes, (cudaStream_t)stream);
}

static void close_device(Device *device) {
    CudaDevice *gpu = static_cast<CudaDevice *>(device);
    if (!gpu)
        return;
    compiled_kernels_clear(gpu);
    exchanges_close(gpu);
    destroy_event(gpu, gpu->partials_free);
    if (gpu->scratch)
        cuda_discard(cudaFree(gpu->scratch));
    free(gpu);
}

static const DeviceOps CUDA_OPS = {
    .close = close_device,
    .enter = enter,
    .leave = leave,
    .free_bytes = cuda_free_bytes,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .share = cuda_share,
    .map = cuda_map,
    .unmap = cuda_unmap,
    .trace = cuda_trace,
    .create_stream = create_stream,
    .destroy_stream = destroy_stream,
    .synchronize = synchronize,
    .is_idle = is_idle,
    .adopt_stream = adopt_stream,
    .is_capturing = is_capturing,
    .meet = cuda_meet,
    .exchange = cuda_exchange,
    .create_event = create_event,
    .open_event = open_event,
    .destroy_event = destroy_event,
    .record_event = record_event,
    .await_event = await_event,
    .copy_bytes = copy_bytes,
    .set_bytes = set_bytes,
    .copy_boxes = cuda_copy_boxes,
    .convert = cuda_convert,
    .fill = cuda_fill,
    .verify = cuda_verify,
    .reduce = cuda_reduce,
    .sample = cuda_sample,
    .finish_totals = cuda_finish_totals,
};

static pencil_status describe(CudaDevice *device, int ordinal) {
    cudaDeviceProp properties;
    int runtime, driver;
    CUDA_TRY(cudaGetDeviceProperties, &properties, ordinal);
    CUDA_TRY(cudaRuntimeGetVersion, &runtime);
    CUDA_TRY(cudaDriverGetVersion, &driver);
    device->architecture = 10 * properties.major + properties.minor;
    snprintf(device->name, sizeof device->name, "%.95s", properties.name);
    snprintf(device->version, sizeof device->version, "runtime %d.%d, driver %d.%d", runtime / 1000,
             runtime % 1000 / 10, driver / 1000, driver % 1000 / 10);
    for (size_t i = 0; i < sizeof properties.uuid.bytes; i++)
        snprintf(device->identity + 2 * i, 3, "%02x", (unsigned char)properties.uuid.bytes[i]);
    return PENCIL_OK;
}

static pencil_status prepare(CudaDevice *gpu, int ordinal) {
    gpu->ops = &CUDA_OPS;
    gpu->fourier = &CUDA_FOURIER;
    gpu->expressions = &CUDA_EXPRESSIONS;
    gpu->block_bytes = IPC_BLOCK_BYTES;
    gpu->is_cuda = true;
    TRY(describe(gpu, ordinal));
    TRY(load_pointer_query(gpu));
    TRY(preload_meet_kernel(gpu));
    TRY(preload_row_kernel());
    TRY(preload_tile_kernel());
    TRY(preload_convert_kernel());
    TRY(preload_sample_kernel());
    TRY(preload_pattern_kernels());
    TRY(preload_reduce_kernel());
    CUDA_TRY(cudaMalloc, &gpu->scratch, sizeof(Scratch));
    TRY(remember_context(gpu));
    TRY(exchanges_open(gpu));
    return CUDA_STATUS(cudaEventCreateWithFlags, &gpu->partials_free, cudaEventDisableTiming);
}

pencil_status cuda_device_count(int *count) {
    cudaError_t error = cudaGetDeviceCount(count);
    if (error == cudaSuccess)
        return PENCIL_OK;
    cuda_discard(error);
    *count = 0;
    int driver = 0;
    cuda_discard(cudaDriverGetVersion(&driver));
    if (driver == 0)
        return FAIL(PENCIL_UNAVAILABLE, "no NVIDIA driver is installed");
    return FAIL(PENCIL_UNAVAILABLE, "no usable GPU: cudaGetDeviceCount failed: %s",
                cudaGetErrorString(error));
}

pencil_status cuda_device_open(int ordinal, Device **device) {
    *device = NULL;
    int count;
    TRY(cuda_device_count(&count));
    if (ordinal < -1 || ordinal >= count)
        return FAIL(PENCIL_INVALID, "there is no GPU %d; this process sees %d", ordinal, count);
    if (ordinal == -1)
        CUDA_TRY(cudaGetDevice, &ordinal);
    else
        CUDA_TRY(cudaSetDevice, ordinal);
    CudaDevice *gpu = (CudaDevice *)calloc(1, sizeof *gpu);
    if (!gpu)
        return FAIL_NO_MEMORY("the CUDA device", sizeof *gpu, -1);
    pencil_status status = prepare(gpu, ordinal);
    if (status == PENCIL_OK)
        *device = gpu;
    else
        close_device(gpu);
    return status;
}
