#include "loop_bodies.h"

const Loops AVX512_LOOPS = {apply, copy, join, guess_bins};
