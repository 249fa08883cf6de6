/* Reads boxes of a dataset within a bound on memory. */
#ifndef PENCIL_HDF5_BOXES_H
#define PENCIL_HDF5_BOXES_H

#include "dataset.h"

/* Fills `bytes` with the elements as they are stored. */
pencil_status read_box(Dataset *dataset, const Hdf5Box *box, void *bytes);

#endif
