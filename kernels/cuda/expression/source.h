/* Writes the CUDA source of an evaluation's kernels: the constants that kernels.cuh asks for, and a
   line for each step of the program. It is made of numbers and of this file's own words alone.
   Sizes, addresses and the program's `numbers` are not in it, so it also serves as the key of a
   cache. */
#ifndef PENCIL_CUDA_EXPRESSION_SOURCE_H
#define PENCIL_CUDA_EXPRESSION_SOURCE_H

#include "walk.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The caller frees the text. */
pencil_status kernel_source(const Evaluation *evaluation, const Walk *walk, char **text);

#ifdef __cplusplus
}
#endif
#endif
