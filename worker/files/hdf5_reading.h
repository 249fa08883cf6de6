/* The reading half of HDF5_FORMAT, which takes in NetCDF, classic too. */
#ifndef PENCIL_HDF5_READING_H
#define PENCIL_HDF5_READING_H

#include "format.h"

pencil_status hdf5_list(DataFile *file, const Lister *lister);
pencil_status hdf5_read_box(OpenArray *array, const FileBox *box);

/* As Format.describe. It leaves the link open, also after a failure. */
pencil_status hdf5_describe(Hdf5Link *link, DataFile *file, const pencil_file *request,
                            StoredArray *stored);

/* After that: the positions along the dataset's dimension, at the points of `taken`, which is a
   start, a stride and a count. */
pencil_status hdf5_read_positions(Hdf5Link *link, const StoredArray *stored, int dimension,
                                  const int64_t taken[3], double *positions, bool *is_found);

/* Refuses a dataset that lies in other files, if one has changed since it was described. */
pencil_status hdf5_check_linked_unchanged(DataFile *file, const StoredArray *stored);

#endif
