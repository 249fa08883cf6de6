#ifndef PENCIL_AUTOMATIC_H
#define PENCIL_AUTOMATIC_H

#include "sample.h"

/* Collective. Decides what the `auto` backend uses, says why, and notes the speeds of its links.
   Without a sample it goes by what is usually fastest. */
pencil_status choose_automatic(pencil_context *context, const Sample *sample);

#endif
