#ifndef PENCIL_DATATYPE_H
#define PENCIL_DATATYPE_H

#include "pencil.h"

/* MPI's predefined type for a scalar. */
MPI_Datatype scalar_datatype(pencil_scalar scalar);

#endif
