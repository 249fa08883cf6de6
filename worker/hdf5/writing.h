/* Makes a file's datasets and attributes. Their values are for the ranks to write. */
#ifndef PENCIL_HDF5_WRITING_H
#define PENCIL_HDF5_WRITING_H

#include "driver.h"

/* The attribute `source` has this on coordinates and a time that were saved as part of a field. */
#define OWN_SOURCE "pencild"

/* Negative after a failure. */
hid_t writing_create(const char *path, hid_t access);

/* Leaves room for the item's values, and says where. */
pencil_status writing_add(hid_t file, const Hdf5Item *item, int64_t *start);

/* Under which a file keeps a complex type for libnetcdf, which knows only records with names. */
const char *complex_type_name(pencil_scalar scalar);

#endif
