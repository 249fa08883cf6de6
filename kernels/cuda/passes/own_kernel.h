/* A kernel that NVRTC has compiled for one line pass. Only the driver can load code in every
   version of CUDA 12. */
#ifndef PENCIL_CUDA_PASSES_OWN_KERNEL_H
#define PENCIL_CUDA_PASSES_OWN_KERNEL_H

#include "strands.h"

#include <cuda.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { MOST_OWN_KERNELS = MOST_PASSES * (int)MOST_STRAND_PASSES /* of an operation */ };

typedef struct {
    CUmodule module;
    CUfunction function;
} OwnKernel;

/* Compiles several side by side, so that opening them is quick. Failures show only then. */
void own_kernels_compile(const Tiling *const *tilings, int count, int architecture);

/* Afterwards it is to be closed, whatever happened. */
pencil_status own_kernel_open(const Tiling *tiling, int architecture, OwnKernel *kernel);
void own_kernel_close(OwnKernel *kernel);

pencil_status own_kernel_launch(const OwnKernel *kernel, const Tiling *tiling, Stream stream,
                                TileTask *task);

#ifdef __cplusplus
}
#endif
#endif
