/* The reading half of HDF5_FORMAT. */
#ifndef PENCIL_HDF5_READING_H
#define PENCIL_HDF5_READING_H

#include "format.h"

pencil_status hdf5_describe(DataFile *file, const pencil_file *request, StoredArray *stored);
pencil_status hdf5_list(DataFile *file, const Lister *lister);
pencil_status hdf5_read_box(OpenArray *array, const FileBox *box);

#endif
