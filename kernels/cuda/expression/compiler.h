/* NVRTC, loaded at run time. It needs no GPU and no files: the kernels' headers are in the binary.
 */
#ifndef PENCIL_CUDA_EXPRESSION_COMPILER_H
#define PENCIL_CUDA_EXPRESSION_COMPILER_H

#include "pencil_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* As ExpressionOps.load. */
pencil_status compiler_load(char version[32]);

/* Gives what cuModuleLoadData takes. The caller frees it, also after a failure. An `architecture`
 * of 90 is sm_90. */
pencil_status compiler_run(const char *source, int architecture, char **image);

#ifdef __cplusplus
}
#endif
#endif
