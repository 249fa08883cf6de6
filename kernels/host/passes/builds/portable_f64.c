typedef double Real;
#define WIDTH 2
#include "host/passes/phases.h"

const TileKernel PORTABLE_F64_TILES = {WIDTH, run_tile};
