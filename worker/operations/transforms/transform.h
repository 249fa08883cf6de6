/* The distributed transform itself, on checked arguments. */
#ifndef PENCIL_OPERATIONS_TRANSFORMS_TRANSFORM_H
#define PENCIL_OPERATIONS_TRANSFORMS_TRANSFORM_H

#include "operations/transforms.h"
#include "script/script.h"

/* Local. `to` may be on any grid with the result's points, in any pencils, and may overlap `from`.
 */
pencil_status script_fft(Script *script, const pencil_field *from, const pencil_field *to,
                         const Fft *fft);

/* Local. An outline that takes the transform of `from` without a further movement. */
pencil_field fft_result_outline(const pencil_field *from, const Fft *fft);

#endif
