/* The rules of load. */
#ifndef PENCIL_OPERATIONS_LOAD_H
#define PENCIL_OPERATIONS_LOAD_H

#include "files.h"

typedef struct {
    Array whole; /* as the file has it */
    Slice slice; /* of that */
    Indexing indexing;
    int64_t grain[3]; /* the points that the file reads best together */
    int grain_planes; /* and the planes */
    int64_t trailer;  /* the bytes after it */
    Phrase warning;
} Load;

/* Refuses what is wrong whichever format the file turns out to have. */
pencil_status check_load(const pencil_file *file);

/* Checks all that depends on neither file nor field, and fills in the format by the suffix. */
pencil_status resolve_load(pencil_file *file);

/* What the file has to give. `gdims` are the field's, or NULL if nothing says them yet; `dtype` is
   read only where the file states none. */
pencil_status load_array(const pencil_file *file, const StoredArray *stored, const int64_t *gdims,
                         pencil_dtype dtype, Load *load);

/* The same for a field, which it must fit, with the field as the load leaves it. */
pencil_status load_result(const pencil_file *file, const StoredArray *stored,
                          const pencil_description *field, Load *load, pencil_description *result);

/* How many grains the slice takes points from, and those points in one of them, counted from the
   slice's first. */
int64_t load_grains(const Load *load);
Box load_grain(const Load *load, int64_t number);

#endif
