/* cuFFT, loaded at run time. Its plans own no work area. */
#ifndef PENCIL_CUDA_TRANSFORMS_CUFFT_CUH
#define PENCIL_CUDA_TRANSFORMS_CUFFT_CUH

#include "device.h"

#include <cufftXt.h>

/* By default the transforms lie end to end. */
struct CufftLayout {
    int rank;
    long long sizes[3], batch; /* slowest first; of the real array, if there is one */
    bool interleaves;          /* of rank 1: the same point of all transforms lies together */
    bool is_padded;            /* a real row takes as much room as its modes, to work in place */
};

pencil_status load_cufft(char version[32]);
cufftType cufft_type(bool is_double, bool is_real, bool is_inverse);

/* A failure leaves no handle. */
pencil_status cufft_plan(CufftLayout layout, cufftType type, cufftHandle *handle,
                         int64_t *work_bytes);
void cufft_destroy(cufftHandle handle);

/* `work` is NULL if the plan needs none. */
pencil_status cufft_run(cufftHandle handle, Stream stream, void *from, void *to, void *work,
                        bool is_inverse);

#endif
