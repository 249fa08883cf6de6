/* FFTW 3, for lines too long for the stages. Nothing of it is needed to build. */
#ifndef PENCIL_HOST_PASSES_FFTW_H
#define PENCIL_HOST_PASSES_FFTW_H

#include "arithmetic/passes/program.h"

pencil_status load_fftw(char version[32]);

/* For a PHASE_LIBRARY on one line. Planning does not touch the cells, and gives NULL if it fails.
   Each run's cells must be aligned like those. */
void *plan_fftw(const TileShape *shape, const Phase *phase, void *cells);
void run_fftw(const TileShape *shape, const Phase *phase, void *plan, void *cells);
void destroy_fftw(const TileShape *shape, void *plan);

/* FFTW aborts the process when an allocation fails, as under ulimit -v, so ask first. */
pencil_status check_fftw_has_room(int64_t plan_bytes);

#endif
