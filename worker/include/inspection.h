/* What a file says of the array that a load asks for. Local, and for any thread. */
#ifndef PENCIL_INSPECTION_H
#define PENCIL_INSPECTION_H

#include "operations/load.h"

/* More would weigh on rank 0, which holds them outside the memory limit. */
enum { MAX_LOADED_COORDINATES = 1 << 22 };

typedef struct Inspection Inspection;

/* Resolves the request, by the file's signature where it names no format. The inspection is to be
   closed whatever happens. */
pencil_status inspection_open(pencil_file *request, StoredArray *stored, Inspection **inspection);

/* Along each axis, the positions of the points that the load takes, or NULL if the file has none.
   They are for the caller to free, also after a failure. May set the load's warning. */
pencil_status inspection_coordinates(Inspection *inspection, const StoredArray *stored, Load *load,
                                     double *coordinates[3]);

/* Accepts NULL, and leaves it. */
void inspection_close(Inspection **inspection);

#endif
