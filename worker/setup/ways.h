#ifndef PENCIL_WAYS_H
#define PENCIL_WAYS_H

#include "pencil.h"

/* Collective, once the context has its device and pool. Finds out which ways between the ranks
   work, and which of them `auto` takes. */
pencil_status survey_ways(pencil_context *context);

#endif
