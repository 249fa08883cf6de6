/* The kernels of line passes that nvcc builds, which take any program. */
#ifndef PENCIL_CUDA_PASSES_BUILT_KERNELS_CUH
#define PENCIL_CUDA_PASSES_BUILT_KERNELS_CUH

#include "cuda/launch.cuh"
#include "tiling.h"

/* Lets blocks have that much shared memory. */
pencil_status allow_built_tiles(bool is_double, int shared_bytes);

/* For TILES_BUILT. */
pencil_status launch_built_tiles(const Tiling *tiling, Start start, const TileTask &task);

/* For TILES_IN_WORK: one phase of one turn. The load comes before the first and the store after the
   last, and are numbered so. */
pencil_status launch_work_phase(const Tiling *tiling, Stream stream, const TileTask &task,
                                uint32_t turn, int phase, char *tiles);

/* Adds the copies that `task` has made to `totals`, in a fixed order. */
pencil_status add_copies(Stream stream, const TileTask &task, double *totals);

pencil_status scale_cells(Stream stream, const Cells *cells, double scale);

#endif
