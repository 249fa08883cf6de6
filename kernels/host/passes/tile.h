/* A tile on the host. Its lines go in bundles, with one line in each lane of a vector, so a slot is
   a whole vector and no phase moves anything between lanes. Where lines are paired, every other
   bundle holds the twins of the one before, in the same cells. */
#ifndef PENCIL_HOST_PASSES_TILE_H
#define PENCIL_HOST_PASSES_TILE_H

#include "arithmetic/passes/program.h"

enum { CACHE_LINE = 64, MOST_TILE_LINES = 128 };

/* Expands X(a, b) for each radix a * b that has a butterfly. A factor is 2, 4 or odd. Larger
   products overflow the registers, and were slower than one more stage. */
/* clang-format off */
#define FOR_EACH_RADIX(X)                                                                          \
    X(2, 1) X(3, 1) X(4, 1) X(5, 1) X(2, 3) X(7, 1) X(4, 2) X(3, 3) X(2, 5) X(11, 1) X(13, 1)      \
    X(17, 1) X(19, 1) X(23, 1) X(29, 1) X(31, 1)
/* clang-format on */
enum { LARGEST_RADIX = 31 };

/* What all tiles of a plan have in common. A stage's `roots` are those of its radix, and then all
   twiddle factors of one butterfly after another. */
typedef struct {
    LineProgram program;
    void *ffts[MOST_PHASES]; /* FFTW's plans, for one line */
    Box box;
    double scale, factor; /* at the store, and in a division or shells */
    int64_t shells, spectra;
} TileWork;

typedef struct {
    int64_t inner, outer; /* from the start of the run's box */
    int64_t lane;
} TileLine;

/* Its cells are the run's workspace. The last of its `count` lines is repeated until the bundles
   are full. */
typedef struct {
    const TileWork *work;
    const LineRun *run;
    TileLine lines[MOST_TILE_LINES];
    int count, bundles;
} HostTile;

/* phases.h, compiled for one precision and one width of vector. Stages need vectors. FFTW takes
   their place where the width is 1. */
typedef struct {
    int width;
    void (*run)(const HostTile *tile);
} TileKernel;

extern const TileKernel SCALAR_F32_TILES, SCALAR_F64_TILES, PORTABLE_F32_TILES, PORTABLE_F64_TILES,
    AVX2_F32_TILES, AVX2_F64_TILES, AVX512_F32_TILES, AVX512_F64_TILES;

#endif
