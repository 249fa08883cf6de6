/* The rules of fft. */
#ifndef PENCIL_OPERATIONS_FFT_H
#define PENCIL_OPERATIONS_FFT_H

#include "transforms.h"

pencil_status check_fft_options(const pencil_fft_options *options);

/* Resolves the options into `fft`. */
pencil_status fft_result(const pencil_description *from, const pencil_fft_options *options,
                         Fft *fft, pencil_description *result);

#endif
