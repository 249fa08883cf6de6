typedef float Real;
#define WIDTH 4
#include "host/passes/phases.h"

const TileKernel PORTABLE_F32_TILES = {WIDTH, run_tile};
