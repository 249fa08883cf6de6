/* The host's transforms of a shape whose rank is 0. */
#ifndef PENCIL_HOST_TRANSFORMS_COSINE_H
#define PENCIL_HOST_TRANSFORMS_COSINE_H

#include "fourier.h"

pencil_status plan_cosines(FftPlan *plan);
void destroy_cosines(FftPlan *plan);
void run_cosines(const FftPlan *plan, const FftArrays *arrays);

#endif
