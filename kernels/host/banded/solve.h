/* sweeps.h, compiled for each set of instructions. They take any phase but BANDED_JOIN. */
#ifndef PENCIL_HOST_BANDED_SOLVE_H
#define PENCIL_HOST_BANDED_SOLVE_H

#include "banded.h"

void portable_sweep_lines(const BandedTask *task);
void avx2_sweep_lines(const BandedTask *task);
void avx512_sweep_lines(const BandedTask *task);

#endif
