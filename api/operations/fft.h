/* The rules of fft. */
#ifndef PENCIL_OPERATIONS_FFT_H
#define PENCIL_OPERATIONS_FFT_H

#include "transforms.h"

pencil_status check_fft_options(const pencil_fft_options *options);

/* Resolves the options into `fft`. */
pencil_status fft_result(const pencil_description *from, const pencil_fft_options *options,
                         Fft *fft, pencil_description *result);

/* Halved modes lack the conjugates, which lie at the opposite wavenumbers of every other Fourier
   axis. So x cannot be inverted without those axes. If they are to stay modes, `fft` inverts them
   too, and this is the transform that follows it. False if none does. */
bool fft_redo(const Fft *fft, Fft *forward);

#endif
