/* A dataset that a save puts in an HDF5 file. Part of the messages in hdf5_messages.h. */
#ifndef PENCIL_HDF5_ITEM_H
#define PENCIL_HDF5_ITEM_H

#include "operations/files.h"

/* A scale is the dataset that names a dimension for NetCDF. A field has at most one for each. */
enum {
    MAX_SCALE_NAME_BYTES = 16,
    MAX_HDF5_ITEMS = PENCIL_MAX_SAVED_FIELDS * (1 + MAX_ARRAY_DIMENSIONS) + PENCIL_MAX_EXTRAS + 1
};

#define LANES_DIMENSION "lanes"
#define TIME_NAME "time"

typedef enum {
    ITEM_FIELD,
    ITEM_EXTRA,
    ITEM_COORDINATES,    /* a scale */
    ITEM_BARE_DIMENSION, /* a scale without values */
    ITEM_TIME            /* that the fields share */
} ItemRole;

typedef struct {
    ArrayHeader header;
    ItemRole role;
    char name[MAX_DATASET_BYTES]; /* with single slashes between its parts, and none around them */
    Indexing indexing;            /* of a field or a scale */

    /* Of a field; the first two arrays have an entry for each dimension. */
    bool has_time, has_time_item;
    char scales[MAX_ARRAY_DIMENSIONS][MAX_SCALE_NAME_BYTES]; /* all named, or all empty */
    uint64_t coordinates[MAX_ARRAY_DIMENSIONS];              /* their fingerprint, or 0 */
    pencil_basis basis[3];
    double time;
} Hdf5Item;

#endif
