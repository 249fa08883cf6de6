/* cuFFT, loaded at run time. Its plans own no work area. */
#ifndef PENCIL_CUDA_PASSES_CUFFT_CUH
#define PENCIL_CUDA_PASSES_CUFFT_CUH

#include "device.h"

#include <cufftXt.h>

struct CufftLines {
    long long points; /* of the real line, if there is one */
    long long count;
    long long from_pitch, to_pitch; /* from line to line, in that side's real or complex numbers */
};

pencil_status load_cufft(char version[32]);
cufftType cufft_type(bool is_double, bool is_real, bool is_inverse);

/* A failure leaves no handle. */
pencil_status cufft_plan(CufftLines lines, cufftType type, cufftHandle *handle,
                         int64_t *work_bytes);
void cufft_destroy(cufftHandle handle);

/* `work` is NULL if the plan needs none. */
pencil_status cufft_run(cufftHandle handle, Stream stream, void *from, void *to, void *work,
                        bool is_inverse);

#endif
