/* Cosine transforms along one dimension, in a single pass over memory. */
#ifndef PENCIL_CUDA_TRANSFORMS_COSINE_TILES_CUH
#define PENCIL_CUDA_TRANSFORMS_COSINE_TILES_CUH

#include "arithmetic/transforms/cosine.h"
#include "tile_fft.cuh"

struct TiledPass {
    CosineAxis axis;
    TileFft fft;
    int64_t lines;
    int64_t
        inner; /* reals from one point of a line to the next, and so the lines that interleave */
    int most_shared_bytes;
    int64_t work_bytes;
};

/* Leaves `fits` false unless the line's length is even, has no prime factor above 7, and is short
   enough for shared memory. */
pencil_status plan_tiled_pass(const FftShape &shape, int dim, TiledPass *pass, bool *fits);

pencil_status run_tiled_pass(Stream stream, const TiledPass &pass, bool is_double,
                             const FftArrays &arrays);

#endif
