typedef double Real;
#define WIDTH 1
#include "host/passes/phases.h"

const TileKernel SCALAR_F64_TILES = {WIDTH, run_tile};
