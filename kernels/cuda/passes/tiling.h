/* How a line pass is laid out on a GPU: its tiles and its launches.
   None of it needs one. */
#ifndef PENCIL_CUDA_PASSES_TILING_H
#define PENCIL_CUDA_PASSES_TILING_H

#include "arithmetic/passes/program.h"
#include "task.h"

#ifdef __cplusplus
extern "C" {
#endif

#define FOR_EACH_BUILT_RADIX(X) X(2) X(3) X(4) X(5) X(6) X(7) X(8)

enum { BUILT_THREADS = 256 };

typedef enum {
    TILES_COMPILED, /* by NVRTC, for this program */
    TILES_BUILT,    /* the kernel that takes any program */
    TILES_IN_WORK   /* in the workspace, with cuFFT: the lines are too long for shared memory */
} TileKind;

typedef struct {
    int shared_bytes; /* that a block can have */
    int multiprocessors;
    bool can_compile;
} GpuTraits;

typedef struct {
    TileKind kind;
    LineProgram program;
    BlockShape block;
    int resident_blocks; /* on a multiprocessor */
    int shared_percent;  /* of its most, that those need */
    int64_t tile_bytes;  /* with all else that a block has in shared memory */
    int64_t most_blocks; /* of a launch with shells, or with tiles in the workspace */
    int64_t most_copies; /* of the shells' totals */
    Box box;
    TileTask task; /* as far as all runs have it in common */
} Tiling;

/* The caller frees the program's tables, also after a failure. */
pencil_status tiling_choose(const LinePass *pass, GpuTraits gpu, Tiling *tiling);

/* A launch can number only so many lines. This gives the one that follows `done` of the run's, and
   says how many those are afterwards. The task still lacks its tables. */
TileTask tiling_task(const Tiling *tiling, const LineRun *run, int64_t *done);

/* How many copies of the totals a launch adds to. */
int64_t task_copies(const TileTask *task);

#ifdef __cplusplus
}
#endif
#endif
