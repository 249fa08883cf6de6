typedef float Real;
#define WIDTH 8
#include "host/passes/phases.h"

const TileKernel AVX2_F32_TILES = {WIDTH, run_tile};
