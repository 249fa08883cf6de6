/* The rules of save. */
#ifndef PENCIL_OPERATIONS_SAVE_H
#define PENCIL_OPERATIONS_SAVE_H

#include "files.h"

/* The coordinates of the points that are saved along one axis; see saved_coordinate(). */
typedef struct {
    const double *first; /* NULL where there are none */
    int64_t stride;
} SavedCoordinates;

typedef struct {
    Array array;
    ArrayHeader header;
    const char *name; /* of its dataset, or in the XDMF file */
    pencil_basis basis[3];
    SavedCoordinates coordinates[3];
    double time;
    bool has_time;
    Indexing indexing; /* of the header's dimensions */
} SavedArray;

/* Of the n-th point that is saved along the axis. Without coordinates, its index in the field. */
double saved_coordinate(const SavedArray *saved, int dim, int64_t n);

/* An array that has a time, if all that have one agree on it; or NULL. */
const SavedArray *shared_time(const SavedArray *saved, int count);

/* Whether an old array has room for several like `saved`, as a series in time has. One that merely
   has another size is taken for an older version of it. */
bool shape_holds_several(int dimensions, const int64_t shape[], const ArrayHeader *saved);

/* Checks all that depends on neither file nor field, and fills in the format. */
pencil_status resolve_save(pencil_file *file);

/* What the file is to hold of its field number `index`. `name` may be NULL. */
pencil_status save_array(const pencil_file *file, const pencil_description *field, int index,
                         const char *name, SavedArray *saved);

/* The rules for all that goes in one file. */
pencil_status check_saved_arrays(const pencil_file *file, const SavedArray *saved, int count);

#endif
