/* The CUDA device's state, and the entries of DeviceOps that live outside device.cu. */
#ifndef PENCIL_CUDA_DEVICE_CUH
#define PENCIL_CUDA_DEVICE_CUH

#include "fourier.h"
#include "launch.cuh"

#include <cuda.h>

constexpr int64_t REDUCE_PARTIALS = 1 << 18;

/* cudaMalloc packs smaller requests into shared blocks of this size, and IPC maps whole blocks.
   Allocations that own their blocks can be mapped, unmapped and freed independently. */
constexpr int64_t IPC_BLOCK_BYTES = 2 << 20;

/* Device memory that kernels need, taken when the device opens. */
struct Scratch {
    uint64_t partials[REDUCE_PARTIALS];
    unsigned long long tally[2];
    char unused; /* see adopt_stream() */
};

struct CudaDevice : Device {
    CUcontext context;
    int architecture;            /* 90 for sm_90 */
    bool starts_early;           /* see Start */
    struct KernelCache *kernels; /* of expressions; NULL until the first */
    struct ExchangeCache *exchanges;
    Scratch *scratch;
    cudaEvent_t partials_free; /* makes reductions on different streams take turns */
    decltype(&cuPointerGetAttributes) query_pointer;
};

/* While a stream is being captured, CUDA forbids allocating and mapping unless a thread asks. */
struct DespiteCapture {
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;

    DespiteCapture() {
        cuda_discard(cudaThreadExchangeStreamCaptureMode(&mode));
    }
    ~DespiteCapture() {
        cuda_discard(cudaThreadExchangeStreamCaptureMode(&mode));
    }
};

inline Start early_start(const Device *device, Stream stream) {
    return {stream, static_cast<const CudaDevice *>(device)->starts_early};
}

pencil_status cuda_free_bytes(Device *device, int64_t *bytes);
pencil_status cuda_allocate(Device *device, AllocationKind kind, int64_t bytes, Allocation *out);
void cuda_release(Device *device, Allocation *allocation);
pencil_status cuda_share(Device *device, const Allocation *allocation, ShareHandle *handle);
pencil_status cuda_map(Device *device, const ShareHandle *handle, int64_t bytes, char **data);
void cuda_unmap(Device *device, char *data, int64_t bytes);
Provenance cuda_trace(Device *device, const void *data);
pencil_status load_pointer_query(CudaDevice *gpu);

pencil_status cuda_meet(Device *device, Stream stream, const Meeting *meeting);
pencil_status cuda_exchange(Device *device, Stream stream, const Exchange *exchange);
pencil_status exchanges_open(CudaDevice *gpu);
void exchanges_close(CudaDevice *gpu);
pencil_status cuda_copy_boxes(Device *device, Stream stream, const BoxCopy *boxes, int count,
                              int element_bytes);
pencil_status cuda_convert(Device *device, Stream stream, const Cells *from, const Cells *to);
pencil_status cuda_fill(Device *device, Stream stream, const Cells *cells,
                        const GridPattern *pattern);
pencil_status cuda_verify(Device *device, Stream stream, const Cells *cells,
                          const GridPattern *pattern, MismatchTally *tally);
pencil_status cuda_reduce(Device *device, Stream stream, const Cells *cells, pencil_reduce_op op,
                          double scale, const bool keep[3], const Cells *totals);
pencil_status cuda_sample(Device *device, Stream stream, const SampleTask *task);
pencil_status cuda_finish_totals(Device *device, Stream stream, double *totals, int64_t count,
                                 pencil_reduce_op op, int64_t terms, bool *is_extreme);

extern const FourierOps CUDA_FOURIER;
extern const ExpressionOps CUDA_EXPRESSIONS;
void compiled_kernels_clear(CudaDevice *gpu);

pencil_status preload_meet_kernel(CudaDevice *gpu);
pencil_status preload_row_kernel();
pencil_status preload_tile_kernel();
pencil_status preload_convert_kernel();
pencil_status preload_sample_kernel();
pencil_status preload_pattern_kernels();
pencil_status preload_reduce_kernel();

#endif
