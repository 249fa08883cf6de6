#ifndef PENCIL_CUDA_TABLED_TABLED_CUH
#define PENCIL_CUDA_TABLED_TABLED_CUH

#include "tabled.h"

pencil_status cuda_interpolate(Stream stream, const Interpolation *task);
pencil_status cuda_add_product(Stream stream, const Product *task);

#endif
