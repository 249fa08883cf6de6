typedef double Real;
#define WIDTH 8
#include "host/passes/phases.h"

const TileKernel AVX512_F64_TILES = {WIDTH, run_tile};
