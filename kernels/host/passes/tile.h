/* The load, the store and the phases of one tile on the host, all but FFTW's. */
#ifndef PENCIL_HOST_PASSES_TILE_H
#define PENCIL_HOST_PASSES_TILE_H

#include "arithmetic/passes/program.h"

enum { MOST_TILE_LINES = 64 };

/* What all tiles of a plan have in common. */
typedef struct {
    const LineProgram *program;
    Box box;

    /* In cells, from a line to the next and along one. Complex lines that lie side by side do so in
       the tile too: rows are then copied whole, and FFTW works on several lines at once. */
    int64_t line_step, cell_step;

    /* Unless 0, the pass is one FFT of contiguous lines. The tile then holds its input and its
       output as two arrays without gaps, the second from this byte on, so that each is one long
       copy. */
    int64_t dense_output;
    double scale, factor; /* at the store, and in a division or shells */
    int64_t shells, spectra;
} TileWork;

typedef struct {
    int64_t inner, outer; /* from the start of the run's box */
    int64_t lane;
} TileLine;

/* Its cells are the run's workspace. */
typedef struct {
    const TileWork *work;
    const LineRun *run;
    TileLine lines[MOST_TILE_LINES];
    int count;
} HostTile;

void tile_load(const HostTile *tile);
void tile_run_phase(const HostTile *tile, const Phase *phase);
void tile_store(const HostTile *tile);

#endif
