/* What an old .xmf would lose. */
#ifndef PENCIL_XDMF_LOSSES_H
#define PENCIL_XDMF_LOSSES_H

#include "replacing.h"

/* Refuses unless each line of the old file is one of the new `text`, but for the sizes, types,
   coordinates and time of the arrays. So it is where the same request wrote the old one. */
pencil_status xdmf_check_nothing_lost(const Replacement *xdmf, const char *text);

#endif
