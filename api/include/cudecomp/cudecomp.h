/* The C interface of NVIDIA's cuDecomp, implemented independently on libpencil. Programs recompile
   against it unchanged; it is not binary compatible.

   Triples are in x, y, z order unless noted, and a NULL triple is all zeros. Any byte but 0 is
   true. A function that fails says why in one line on stderr. Where there is no GPU, buffers are
   host memory, streams are ignored and every call blocks. */
#ifndef CUDECOMP_H
#define CUDECOMP_H

#include "cudecomp_version.h"

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if __has_include(<cuda_runtime.h>)
#include <cuda_runtime.h>
#else
typedef struct CUstream_st *cudaStream_t;
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    CUDECOMP_RESULT_SUCCESS,
    CUDECOMP_RESULT_INVALID_USAGE,
    CUDECOMP_RESULT_NOT_SUPPORTED,
    CUDECOMP_RESULT_INTERNAL_ERROR,
    CUDECOMP_RESULT_CUDA_ERROR,
    CUDECOMP_RESULT_CUTENSOR_ERROR,
    CUDECOMP_RESULT_MPI_ERROR,
    CUDECOMP_RESULT_NCCL_ERROR,
    CUDECOMP_RESULT_NVSHMEM_ERROR,
    CUDECOMP_RESULT_NVML_ERROR
} cudecompResult_t;

typedef enum {
    CUDECOMP_FLOAT = -1,
    CUDECOMP_DOUBLE = -2,
    CUDECOMP_FLOAT_COMPLEX = -3,
    CUDECOMP_DOUBLE_COMPLEX = -4
} cudecompDataType_t;

/* DIRECT is an addition. It reads the memory of peers on the same node, and uses NCCL or MPI for
   the others. MPI_P2P and the halos' MPI, which are the defaults, mean DIRECT too, and tuning gives
   its own number only to a program that passed that in. In the environment, PENCIL_BACKEND=direct
   makes every number mean DIRECT, and PENCIL_BACKEND=literal none but its own. */
typedef enum {
    CUDECOMP_TRANSPOSE_COMM_MPI_P2P = 1,
    CUDECOMP_TRANSPOSE_COMM_MPI_P2P_PL,
    CUDECOMP_TRANSPOSE_COMM_MPI_A2A,
    CUDECOMP_TRANSPOSE_COMM_NCCL,
    CUDECOMP_TRANSPOSE_COMM_NCCL_PL,
    CUDECOMP_TRANSPOSE_COMM_NVSHMEM,
    CUDECOMP_TRANSPOSE_COMM_NVSHMEM_PL,
    CUDECOMP_TRANSPOSE_COMM_NVSHMEM_SM,
    CUDECOMP_TRANSPOSE_COMM_DIRECT
} cudecompTransposeCommBackend_t;

typedef enum {
    CUDECOMP_HALO_COMM_MPI = 1,
    CUDECOMP_HALO_COMM_MPI_BLOCKING,
    CUDECOMP_HALO_COMM_NCCL,
    CUDECOMP_HALO_COMM_NVSHMEM,
    CUDECOMP_HALO_COMM_NVSHMEM_BLOCKING,
    CUDECOMP_HALO_COMM_DIRECT
} cudecompHaloCommBackend_t;

typedef enum {
    CUDECOMP_AUTOTUNE_GRID_TRANSPOSE,
    CUDECOMP_AUTOTUNE_GRID_HALO
} cudecompAutotuneGridMode_t;

typedef enum {
    CUDECOMP_RANK_ORDER_DEFAULT, /* by rows, unless CUDECOMP_USE_COL_MAJOR_RANK_ORDER=1 */
    CUDECOMP_RANK_ORDER_ROW_MAJOR,
    CUDECOMP_RANK_ORDER_COL_MAJOR
} cudecompRankOrder_t;

typedef struct cudecompHandle *cudecompHandle_t;
typedef struct cudecompGridDesc *cudecompGridDesc_t;

typedef struct {
    int32_t gdims[3];
    int32_t gdims_dist[3]; /* zeros: gdims */
    int32_t pdims[2];      /* zeros: tune */
    cudecompRankOrder_t rank_order;
    cudecompTransposeCommBackend_t transpose_comm_backend;
    bool transpose_axis_contiguous[3];
    int32_t transpose_mem_order[3][3]; /* per pencil, its axes fastest first; all < 0: unset */
    cudecompHaloCommBackend_t halo_comm_backend;
} cudecompGridDescConfig_t;

/* Arrays of four run over XY, YZ, ZY, YX. */
typedef struct {
    int32_t n_warmup_trials;
    int32_t n_trials;
    cudecompAutotuneGridMode_t grid_mode; /* the traffic that chooses the process grid */
    cudecompDataType_t dtype;
    bool allow_uneven_decompositions;
    bool disable_mpi_backends;
    bool disable_nccl_backends;
    bool disable_nvshmem_backends;
    double skip_threshold; /* drop a candidate if this times its first trial exceeds the best */

    bool autotune_transpose_backend;
    bool transpose_use_inplace_buffers[4];
    double transpose_op_weights[4];
    int32_t transpose_input_halo_extents[4][3];
    int32_t transpose_output_halo_extents[4][3];
    int32_t transpose_input_padding[4][3];
    int32_t transpose_output_padding[4][3];

    bool autotune_halo_backend;
    int32_t halo_extents[3];
    bool halo_periods[3];
    int32_t halo_axis;
    int32_t halo_padding[3];
} cudecompGridDescAutotuneOptions_t;

typedef struct {
    int32_t shape[3]; /* in memory order, with halos and padding */
    int32_t lo[3];    /* in memory order */
    int32_t hi[3];    /* in memory order, inclusive */
    int32_t order[3];
    int32_t halo_extents[3];
    int32_t padding[3];
    int64_t size;
} cudecompPencilInfo_t;

/* Collective, on the caller's current GPU. Several handles may be live. */
cudecompResult_t cudecompInit(cudecompHandle_t *handle, MPI_Comm comm);
cudecompResult_t cudecompInit_F(cudecompHandle_t *handle, MPI_Fint comm);

/* Collective. Also frees the handle's remaining descriptors and memory. */
cudecompResult_t cudecompFinalize(cudecompHandle_t handle);

/* Local. */
cudecompResult_t cudecompGridDescConfigSetDefaults(cudecompGridDescConfig_t *config);
cudecompResult_t
cudecompGridDescAutotuneOptionsSetDefaults(cudecompGridDescAutotuneOptions_t *options);

/* Collective. Tunes what `options`, which may be NULL, asks for, and writes the choice to `config`.
 */
cudecompResult_t cudecompGridDescCreate(cudecompHandle_t handle, cudecompGridDesc_t *grid_desc,
                                        cudecompGridDescConfig_t *config,
                                        const cudecompGridDescAutotuneOptions_t *options);

/* Local. With CUDECOMP_ENABLE_PERFORMANCE_REPORT=1, rank 0 prints the descriptor's calls, as it
   does at exit for one that was never destroyed. */
cudecompResult_t cudecompGridDescDestroy(cudecompHandle_t handle, cudecompGridDesc_t grid_desc);

/* Local. */
cudecompResult_t cudecompGetGridDescConfig(cudecompHandle_t handle, cudecompGridDesc_t grid_desc,
                                           cudecompGridDescConfig_t *config);
cudecompResult_t cudecompGetPencilInfo(cudecompHandle_t handle, cudecompGridDesc_t grid_desc,
                                       cudecompPencilInfo_t *info, int32_t axis,
                                       const int32_t halo_extents[], const int32_t padding[]);

/* Local. -1 beyond an edge that is not periodic. */
cudecompResult_t cudecompGetShiftedRank(cudecompHandle_t handle, cudecompGridDesc_t grid_desc,
                                        int32_t axis, int32_t dim, int32_t displacement,
                                        bool periodic, int32_t *shifted_rank);

/* Local. In elements; at least 1, and the same on all ranks. */
cudecompResult_t cudecompGetTransposeWorkspaceSize(cudecompHandle_t handle,
                                                   cudecompGridDesc_t grid_desc, int64_t *size);
cudecompResult_t cudecompGetHaloWorkspaceSize(cudecompHandle_t handle, cudecompGridDesc_t grid_desc,
                                              int32_t axis, const int32_t halo_extents[],
                                              int64_t *size);

/* Local. */
cudecompResult_t cudecompGetDataTypeSize(cudecompDataType_t dtype, int64_t *bytes);
const char *cudecompTransposeCommBackendToString(cudecompTransposeCommBackend_t backend);
const char *cudecompHaloCommBackendToString(cudecompHaloCommBackend_t backend);

/* Collective; ranks may ask for different sizes, but not for 0. The memory belongs to the handle.
 */
cudecompResult_t cudecompMalloc(cudecompHandle_t handle, cudecompGridDesc_t grid_desc,
                                void **buffer, size_t bytes);
cudecompResult_t cudecompFree(cudecompHandle_t handle, cudecompGridDesc_t grid_desc, void *buffer);

/* As `work`, has the library allocate what workspace it needs. */
#define CUDECOMP_WORKSPACE_AUTO NULL

/* Collective, and ordered on `stream`. With input == output they work in place; otherwise the
   output's halos and padding are left alone. */
cudecompResult_t cudecompTransposeXToY(cudecompHandle_t handle, cudecompGridDesc_t grid_desc,
                                       void *input, void *output, void *work,
                                       cudecompDataType_t dtype, const int32_t input_halo_extents[],
                                       const int32_t output_halo_extents[],
                                       const int32_t input_padding[],
                                       const int32_t output_padding[], cudaStream_t stream);
cudecompResult_t cudecompTransposeYToZ(cudecompHandle_t handle, cudecompGridDesc_t grid_desc,
                                       void *input, void *output, void *work,
                                       cudecompDataType_t dtype, const int32_t input_halo_extents[],
                                       const int32_t output_halo_extents[],
                                       const int32_t input_padding[],
                                       const int32_t output_padding[], cudaStream_t stream);
cudecompResult_t cudecompTransposeZToY(cudecompHandle_t handle, cudecompGridDesc_t grid_desc,
                                       void *input, void *output, void *work,
                                       cudecompDataType_t dtype, const int32_t input_halo_extents[],
                                       const int32_t output_halo_extents[],
                                       const int32_t input_padding[],
                                       const int32_t output_padding[], cudaStream_t stream);
cudecompResult_t cudecompTransposeYToX(cudecompHandle_t handle, cudecompGridDesc_t grid_desc,
                                       void *input, void *output, void *work,
                                       cudecompDataType_t dtype, const int32_t input_halo_extents[],
                                       const int32_t output_halo_extents[],
                                       const int32_t input_padding[],
                                       const int32_t output_padding[], cudaStream_t stream);

/* Collective, and ordered on `stream`. Updates both halos along `dim` of an X, Y or Z pencil. */
cudecompResult_t cudecompUpdateHalosX(cudecompHandle_t handle, cudecompGridDesc_t grid_desc,
                                      void *input, void *work, cudecompDataType_t dtype,
                                      const int32_t halo_extents[], const bool halo_periods[],
                                      int32_t dim, const int32_t padding[], cudaStream_t stream);
cudecompResult_t cudecompUpdateHalosY(cudecompHandle_t handle, cudecompGridDesc_t grid_desc,
                                      void *input, void *work, cudecompDataType_t dtype,
                                      const int32_t halo_extents[], const bool halo_periods[],
                                      int32_t dim, const int32_t padding[], cudaStream_t stream);
cudecompResult_t cudecompUpdateHalosZ(cudecompHandle_t handle, cudecompGridDesc_t grid_desc,
                                      void *input, void *work, cudecompDataType_t dtype,
                                      const int32_t halo_extents[], const bool halo_periods[],
                                      int32_t dim, const int32_t padding[], cudaStream_t stream);

#ifdef __cplusplus
}
#endif
#endif
