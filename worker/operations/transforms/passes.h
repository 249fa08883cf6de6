/* Transforms, and the operations built on them, as lists of line passes. All of it is local. */
#ifndef PENCIL_OPERATIONS_TRANSFORMS_PASSES_H
#define PENCIL_OPERATIONS_TRANSFORMS_PASSES_H

#include "operations/transforms.h"
#include "planned_pass.h"

typedef struct {
    Pass passes[MOST_PASSES];
    int count;
    bool mixes[3];     /* as in a LinePass */
    bool spoils_input; /* it may: the input is scratch */
} Passes;

/* `field` has the grid, the type and the pencils of the input, and then gets those of the result.
 */
void passes_add_fft(Passes *passes, const Fft *fft, pencil_description *field);

/* Unscaled, and the last first. */
void passes_add_inverses(Passes *passes, const Pass *forward, int count);

/* If there is none, adds one along `axis` that does nothing yet. */
Pass *passes_last(Passes *passes, int axis);

/* An outline that takes what they make of one lane without a further movement. */
pencil_field passes_result(const Passes *passes, const pencil_field *from);

/* `to` may be on any grid with the result's points, in any pencils, and may overlap `from`. It is
   NULL if the last pass makes shells. */
pencil_status script_passes(Script *script, const Passes *passes, const pencil_field *from,
                            int lane, const pencil_field *to);

#endif
