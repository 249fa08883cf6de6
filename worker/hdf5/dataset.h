/* A dataset or a NetCDF variable, as it is stored. */
#ifndef PENCIL_HDF5_DATASET_H
#define PENCIL_HDF5_DATASET_H

#include "attributes.h"
#include "storage.h"

/* The file that is being read. */
typedef struct {
    hid_t id; /* negative if it is classic NetCDF */
    bool is_netcdf;
} Source;

typedef struct {
    const Source *source;
    Object object;
    Hdf5Reply facts;
    char link[MAX_DATASET_BYTES + 16]; /* HDF5's name for it; empty if none is known */
    int64_t
        extent[MAX_DATASET_DIMENSIONS]; /* of what is stored, which may be less than its shape */
    bool has_array_type;                /* whose length counts as the last dimension */
    Storage storage;
    int64_t cached[MAX_DATASET_DIMENSIONS]; /* the first chunk that libhdf5 keeps, counted from 1 */
} Dataset;

/* PENCIL_INVALID if there is none of that name. After another failure the facts may still have the
   shape. It is to be closed in any case. */
pencil_status dataset_open(const Source *source, const char *name, Dataset *dataset);

/* The same for an HDF5 dataset that is open already. It takes over the id. */
pencil_status dataset_adopt(const Source *source, hid_t id, Dataset *dataset);

/* Accepts one that is all zero. */
void dataset_close(Dataset *dataset);

/* The name by which users know the dataset that HDF5 calls `link`. */
void name_of_link(const char *link, char name[MAX_DATASET_BYTES]);

#endif
