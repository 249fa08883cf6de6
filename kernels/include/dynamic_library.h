/* NCCL, NVSHMEM, cuFFT, NVRTC and FFTW are loaded at run time, not linked, so that one binary also
   starts on machines that lack them. */
#ifndef PENCIL_DEVICE_DYNAMIC_LIBRARY_H
#define PENCIL_DEVICE_DYNAMIC_LIBRARY_H

#include "pencil_types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const char *name;
    void *pointer; /* to the function pointer that receives it */
} Symbol;

/* Looks on the library path, and then in the folder where the build found it, if any. `symbols`
   ends with a NULL name. A failure is PENCIL_UNAVAILABLE. */
pencil_status load_library(const char *soname, const char *built_folder, const Symbol *symbols);

#ifdef __cplusplus
}
#endif
#endif
