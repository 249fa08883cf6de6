#define WIDTH 8
#include "sweeps.h"

void avx512_sweep_lines(const BandedTask *task) {
    sweep_lines(task);
}
