typedef float Real;
#define WIDTH 1
#include "host/passes/phases.h"

const TileKernel SCALAR_F32_TILES = {WIDTH, run_tile};
