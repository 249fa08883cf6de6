#define WIDTH 2
#include "sweeps.h"

void portable_sweep_lines(const BandedTask *task) {
    sweep_lines(task);
}
