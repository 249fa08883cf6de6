#ifndef PENCIL_INSPECTED_H
#define PENCIL_INSPECTED_H

#include "operations/files.h"
#include "pencil.h"

/* Collective. pencil_load() for a file that rank 0 has inspected already, unless `stored` is NULL.
   That saves a second look, and refuses a file that is no longer the one that was seen. */
pencil_status load_inspected(pencil_field *field, const pencil_file *file,
                             const StoredArray *stored, const pencil_observer *observer,
                             pencil_file_report *report);

#endif
