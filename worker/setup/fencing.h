#ifndef PENCIL_FENCING_H
#define PENCIL_FENCING_H

#include "context.h"

/* Collective, once it is known whether peers can be read. Chooses the fences of calls on a stream.
 */
pencil_status choose_fences(pencil_context *context);

#endif
