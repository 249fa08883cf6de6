#include "loop_bodies.h"

const Loops AVX2_LOOPS = {apply, copy, join, guess_bins};
