/* The rules of sample. */
#ifndef PENCIL_OPERATIONS_SAMPLE_H
#define PENCIL_OPERATIONS_SAMPLE_H

#include "pencil_types.h"

/* `points` is the field of positions, or NULL. The result lies like that, or else on a default
 * grid. */
pencil_status sample_result(const pencil_description *from, const pencil_description *points,
                            const pencil_sample_options *options, int ranks,
                            pencil_description *result);

#endif
