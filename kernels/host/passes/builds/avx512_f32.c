typedef float Real;
#define WIDTH 16
#include "host/passes/phases.h"

const TileKernel AVX512_F32_TILES = {WIDTH, run_tile};
