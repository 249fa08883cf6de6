/* The datasets that a save puts in an HDF5 file: the fields, the extras, and what tells NetCDF's
   readers of the fields' dimensions, coordinates and time. */
#ifndef PENCIL_HDF5_PLAN_H
#define PENCIL_HDF5_PLAN_H

#include "format.h"

typedef struct {
    Hdf5Item item;
    const SavedArray *array; /* that it is, or that it gives the coordinates or time of */
    const pencil_extra *extra;
    int64_t start; /* in the file */
} PlannedItem;

/* The fields come first, in their order, and then the extras. */
typedef struct {
    PlannedItem items[MAX_HDF5_ITEMS];
    int count;
} Hdf5Plan;

/* Fills a plan of zeros. */
void hdf5_plan(const Contents *contents, bool is_netcdf, Hdf5Plan *plan);

#endif
