typedef double Real;
#define WIDTH 4
#include "host/passes/phases.h"

const TileKernel AVX2_F64_TILES = {WIDTH, run_tile};
