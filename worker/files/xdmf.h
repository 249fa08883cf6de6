/* The small XML file by which ParaView and VisIt open a saved file as a rectilinear grid. */
#ifndef PENCIL_XDMF_H
#define PENCIL_XDMF_H

#include "format.h"

/* Local. Writes and syncs NAME.xmf beside `data` under a temporary name, for the caller to finish,
   rename and close. It may add a sentence and a space to `warning`. */
pencil_status xdmf_write(const DataFile *data, const Contents *contents, Replacement *xdmf,
                         Phrase *warning);

#endif
