#ifndef PENCIL_SURVEY_H
#define PENCIL_SURVEY_H

#include "pencil.h"

/* Collective. Opens a new context's device, and finds out how much memory it has. */
pencil_status survey_machine(pencil_context *context, const pencil_context_options *options);

#endif
