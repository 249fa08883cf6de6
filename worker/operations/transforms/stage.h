/* One stage of a transform: the library's call on each rank's pencil, and the movement that goes
   with it. Between nodes, it works on some planes while others travel. */
#ifndef PENCIL_OPERATIONS_TRANSFORMS_STAGE_H
#define PENCIL_OPERATIONS_TRANSFORMS_STAGE_H

#include "operations/transforms.h"
#include "script/script.h"

/* At most one of `moved_from` and `moved_to` is set. The latter is apart from `from`, unless that
   is also `to`. */
typedef struct {
    const pencil_field *moved_from; /* where the data lies, if not yet in `from` */
    const pencil_field *from, *to;
    const pencil_field *moved_to; /* where the result goes on to */
} StageFields;

int stage_rank(const FftStage *stage); /* how many axes it has */
bool stage_is_real(const Fft *fft, const FftStage *stage);

/* Whether its axes are whole in the field, and lie in an order that the library takes. */
bool stage_fits(const Fft *fft, const FftStage *stage, const pencil_field *field);

/* Whether it could work on some planes of the field while others cross the network. */
bool stage_can_overlap(const FftStage *stage, const pencil_field *field);

/* Local. */
pencil_status script_stage(Script *script, const Fft *fft, const FftStage *stage, double scale,
                           StageFields fields);

#endif
