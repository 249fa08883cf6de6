/* Describes and reads a dataset. */
#ifndef PENCIL_HDF5_DATASET_H
#define PENCIL_HDF5_DATASET_H

#include "driver.h"

/* NetCDF's packed values are stored * scale + offset, or missing. */
typedef struct {
    bool is_packed;
    double scale, offset, missing[2];
} Packing;

typedef struct {
    hid_t id;
    Hdf5Reply facts;
    bool has_array_type; /* whose length counts as the last dimension */
    Packing packing;
} Dataset;

/* PENCIL_INVALID if there is none of that name. After another failure the facts may still have the
   shape. It is to be closed in any case. */
pencil_status dataset_open(hid_t file, const char *name, Dataset *dataset);
void dataset_close(Dataset *dataset);

/* NetCDF keeps a dataset for each dimension, also where that has no values. */
bool dataset_is_bare_dimension(const Dataset *dataset);

/* Sets facts.data_bytes. The bytes last until the next read. */
pencil_status dataset_read(Dataset *dataset, const Hdf5Request *box, const void **bytes);

#endif
