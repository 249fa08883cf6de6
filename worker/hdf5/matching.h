/* Whether a save can put new values in the place of an old file's, and leave all else as it is. */
#ifndef PENCIL_HDF5_MATCHING_H
#define PENCIL_HDF5_MATCHING_H

#include "driver.h"

/* Where the item's values would lie, or -1. The file must have a contiguous dataset of that name,
   shape and type, and nothing that it says of the old values may be wrong of the new. */
int64_t matching_start(hid_t file, const Hdf5Item *item);

#endif
