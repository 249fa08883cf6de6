/* What a dataset stands for: its decoded values, its dimensions' names and positions, its time. */
#ifndef PENCIL_HDF5_MEANING_H
#define PENCIL_HDF5_MEANING_H

#include "dataset.h"

/* Adds the dimensions' names and marks to the facts of an open dataset, and its decoding unless
   `as_stored`. */
pencil_status dataset_interpret(Dataset *dataset, bool as_stored);

/* Adds the time that the file gives to a dataset with no dimension of time, if it gives one. */
void dataset_find_time(Dataset *dataset);

/* The positions along one dimension, at the points of the box's first. PENCIL_INVALID if the file
   has none. */
pencil_status dataset_positions(const Dataset *dataset, int dim, const Hdf5Box *box,
                                double *positions);

#endif
