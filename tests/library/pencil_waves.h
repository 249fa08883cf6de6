/* Fields whose values are formulas, for the tests of transforms, solves and resampling. */
#ifndef PENCIL_PENCIL_WAVES_H
#define PENCIL_PENCIL_WAVES_H

#include "pencil_tests.h"

#include <complex.h>

enum { ROOM = 1 << 19, POINTS = 37 * 22 * 19 };

static const pencil_dtype F64 = {PENCIL_F64, 1}, C128 = {PENCIL_C128, 1};
static const int64_t WAVE[3] = {3, 2, 6}; /* its length is 7 */

typedef double complex Formula(const int64_t at[3]);

double phase(const int64_t at[3]);
double complex real_wave(const int64_t at[3]);

/* Writes the owned cells and fills the margins with ones, or checks both. */
void visit(const pencil_field *field, Formula *formula, bool writes, bool margins_kept);
pencil_field *wrap(const pencil_description *description, char *data);

typedef enum { APART, OVERLAPPING, ODD_ADDRESS, ODD_PADDING, HALOS, PLACEMENTS } Placement;

double complex complex_wave(const int64_t at[3]);
double complex potential(const int64_t at[3]);
/* A signal, and a field for its transform. */
void wrap_both(pencil_description signal, const pencil_fft_options *options, Placement placement,
               char *memory, pencil_field **from, pencil_field **to);

#endif
