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

/* Refuses more shells, in all spectra, than the ranks can count. */
pencil_status spectrum_check_size(SpectrumSize size);

/* Where the service wants a field's spectra: the energies apart from the modes, of which there is
   one for each shell. */
typedef struct {
    double *energies, *modes;
    bool adds; /* to the energies that are there */
} SpectrumSums;

#endif
