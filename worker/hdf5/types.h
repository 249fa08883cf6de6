/* Element types as HDF5 describes them, in the ways that h5py does. */
#ifndef PENCIL_HDF5_TYPES_H
#define PENCIL_HDF5_TYPES_H

#include "driver.h"

/* For the caller to release. */
hid_t type_of_scalar(pencil_scalar scalar, bool big_endian);

/* False if it is none of ours. An enumeration, such as a boolean, counts as its numbers. */
bool scalar_of_type(hid_t type, pencil_scalar *scalar, bool *big_endian);

#endif
