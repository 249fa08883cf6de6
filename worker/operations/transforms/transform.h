/* The distributed transform itself, on checked arguments. */
#ifndef PENCIL_OPERATIONS_TRANSFORMS_TRANSFORM_H
#define PENCIL_OPERATIONS_TRANSFORMS_TRANSFORM_H

#include "objects/field.h"
#include "operations/transforms.h"

/* Collective. `to` may be on any grid with the result's points, in any pencils, and may overlap
   `from`. It is written only once all memory has been found. Fills in the context's report. */
pencil_status field_fft(const pencil_field *from, const pencil_field *to, const Fft *fft,
                        pencil_stream stream);

/* Local. An outline that takes the transform of `from` without a further movement. */
pencil_field fft_result_outline(const pencil_field *from, const Fft *fft);

/* Local. Whether each rank has the same points of both, in the same order. An axis that both hold
   whole may differ in size. */
bool fields_congruent(const pencil_field *a, const pencil_field *b);

/* Collective. A new field like `from` without margins, of `dtype`, from one lane. The caller
   releases it, also after a failure. */
pencil_status field_extract(const pencil_field *from, int lane, pencil_dtype dtype,
                            pencil_field *to, pencil_stream stream);

#endif
