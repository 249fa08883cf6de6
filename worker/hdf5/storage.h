#ifndef PENCIL_HDF5_STORAGE_H
#define PENCIL_HDF5_STORAGE_H

#include "driver.h"

/* Sets `start` and `chunk` for a dataset that was reached from `file`. Refuses one whose values
   cannot all be read: for a missing filter, or a part that is missing or outside the root. */
pencil_status storage_describe(hid_t file, hid_t dataset, Hdf5Reply *facts);

#endif
