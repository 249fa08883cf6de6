/* The source of a line pass's own kernel: phases.cuh, called with the program's numbers. */
#ifndef PENCIL_CUDA_PASSES_SOURCE_H
#define PENCIL_CUDA_PASSES_SOURCE_H

#include "tiling.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Whether divide_in_stage() serves for this phase and the next two. */
bool divides_in_stage(const Tiling *tiling, int phase);

/* The caller frees it, also after a failure. Its kernel is called line_pass. */
pencil_status tiling_source(const Tiling *tiling, char **source);

#ifdef __cplusplus
}
#endif
#endif
