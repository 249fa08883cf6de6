/* The rules of save. */
#ifndef PENCIL_OPERATIONS_SAVE_H
#define PENCIL_OPERATIONS_SAVE_H

#include "files.h"

typedef struct {
    Array array;
    ArrayHeader header;
    const char *name; /* of its dataset, or in the XDMF file */
} SavedArray;

/* Checks all that depends on neither file nor field, and fills in the format. */
pencil_status resolve_save(pencil_file *file);

/* What the file is to hold of one field. `name` may be NULL. */
pencil_status save_array(const pencil_file *file, const pencil_description *field, const char *name,
                         SavedArray *saved);

/* The rules for all that goes in one file. */
pencil_status check_saved_arrays(const pencil_file *file, const SavedArray *saved, int count);

#endif
