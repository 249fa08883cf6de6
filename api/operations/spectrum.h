/* The rules of spectrum. */
#ifndef PENCIL_OPERATIONS_SPECTRUM_H
#define PENCIL_OPERATIONS_SPECTRUM_H

#include "pencil_types.h"

typedef struct {
    int64_t spectra;
    double shells; /* in each; it may be beyond any count */
} SpectrumSize;

/* Afterwards the kept axes are skipped too. */
pencil_status spectrum_result(const pencil_description *field, const char *param,
                              pencil_spectrum_options *options, SpectrumSize *size);

/* An axis's share of a wave vector's squared length, in shell widths. */
double spectrum_square(const pencil_spectrum_options *options, int dim, double waves);

#endif
