#ifndef PENCIL_SPECTRA_H
#define PENCIL_SPECTRA_H

#include "operations/spectrum.h"
#include "pencil.h"

/* Collective. As pencil_spectrum(), but into `sums`, which may be NULL. */
pencil_status spectrum_into_sums(const pencil_field *field, const pencil_spectrum_options *options,
                                 const SpectrumSums *sums);

#endif
