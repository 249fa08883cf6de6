/* A tile has no room for several neighbouring lines that are long. So an FFT of N = A B points is
   made from two short ones (Bailey, 1990), on **strands** of the line:

   1. Each of B strands takes every B-th point. Mode a of strand b is multiplied by the factor
      exp(-2 pi i a b / N), and goes to the place b + B a of a workspace.
   2. Each of A strands takes a run of B places there. Mode k of strand a is the line's a + A k.

   A division follows in that second pass, with the way back and its factors, and a third pass
   undoes the first. None of this needs a GPU. */
#ifndef PENCIL_CUDA_PASSES_STRANDS_H
#define PENCIL_CUDA_PASSES_STRANDS_H

#include "tiling.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { MOST_STRAND_PASSES = 3 };

/* The passes take some of the lines at a time, so that the workspace stays small. */
typedef struct {
    int count;
    int64_t most_lines, work_bytes;
} StrandPasses;

/* Leaves a count of 0 if the lines are better taken whole. The caller frees the tables of the
   tilings that are counted, also after a failure. */
pencil_status strands_choose(const LinePass *pass, GpuTraits gpu, StrandPasses *passes,
                             Tiling tilings[MOST_STRAND_PASSES]);

/* A launch of each pass, for the lines that follow `done` of the run's. Adds them to `done`. */
void strands_tasks(const StrandPasses *passes, const Tiling *tilings, const LineRun *run,
                   int64_t *done, TileTask tasks[MOST_STRAND_PASSES]);

#ifdef __cplusplus
}
#endif
#endif
