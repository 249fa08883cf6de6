#include "loop_bodies.h"

const Loops PORTABLE_LOOPS = {apply, copy, join, guess_bins};
