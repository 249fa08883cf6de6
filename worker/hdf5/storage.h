#ifndef PENCIL_HDF5_STORAGE_H
#define PENCIL_HDF5_STORAGE_H

#include "driver.h"

/* What decides the memory that reading takes. */
typedef struct {
    int64_t block[H5S_MAX_RANK]; /* a chunk's shape, or the least of the parts'; or zeros */
    int64_t chunk_bytes;         /* of the largest chunk that passes a filter, in any part */
    int64_t least_chunk_points;  /* in any part; 0 if none has chunks */
    bool has_one_filter, is_virtual;
    int files_held; /* the linked files that are open for as long as the dataset is */
} Storage;

/* Sets `start`, `chunk` and `is_compressed` for a dataset that was reached from `file`. Refuses one
   whose values cannot all be read: for a missing filter, or a part that is missing or outside the
   root. */
pencil_status storage_describe(hid_t file, hid_t dataset, Hdf5Reply *facts, Storage *storage);

#endif
