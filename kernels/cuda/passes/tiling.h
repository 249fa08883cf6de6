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

Radices tiling_radices(TileKind kind);

/* The caller frees the program's tables, also after a failure. */
pencil_status tiling_choose(const LinePass *pass, Strands strands, GpuTraits gpu, Tiling *tiling);

enum { MOST_LAUNCHED_LINES = 1 << 24 };

/* At most `limit` of the run's lines, those that follow `done` of them. Adds them to `done`. */
Box tiling_next_lines(const Tiling *tiling, const LineRun *run, int64_t limit, int64_t *done);

/* The launch for some of the run's lines. */
TileTask tiling_task(const Tiling *tiling, const LineRun *run, Box part);

/* How many copies of the totals a launch adds to. */
int64_t task_copies(const TileTask *task);

#ifdef __cplusplus
}
#endif
#endif
