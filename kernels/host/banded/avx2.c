#define WIDTH 4
#include "sweeps.h"

void avx2_sweep_lines(const BandedTask *task) {
    sweep_lines(task);
}
