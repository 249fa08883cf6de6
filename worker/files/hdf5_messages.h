/* What a rank and the program pencil-hdf5 say to each other.

   libhdf5 can crash or loop on a damaged file, is not safe for threads, and may be in a solver's
   process already, in another version. So it runs in a process of its own, for one file at a time:

       pencil-hdf5 read|write PATH [ROOT]

   That gets a socket as its standard input, and the open file as HDF5_DESCRIPTOR. PATH is the
   file's absolute name, from which links to other files start. It ends when the socket is closed.
 */
#ifndef PENCIL_HDF5_MESSAGES_H
#define PENCIL_HDF5_MESSAGES_H

#include "hdf5_item.h"
#include "include/listing.h"

enum {
    HDF5_DESCRIPTOR = 3,
    HDF5_DESCRIBING_BYTES = 256 << 20 /* for the chunks of coordinates and of listed values */
};

typedef enum {
    HDF5_LIST,      /* a reply for each dataset, and then one without a name */
    HDF5_DESCRIBE,  /* of `dataset` */
    HDF5_READ,      /* the elements of its box, as they are stored */
    HDF5_POSITIONS, /* after describing it: doubles along `dimension`, at the box's first; or none
                     */
    HDF5_ADD,       /* leaves room for `item`, and says where */
    HDF5_FINISH,    /* completes a file that is being written */
    HDF5_MATCH,     /* where `item` could take the place of older values, or -1 */
    HDF5_FIND_OTHER /* names in `dataset` something that the matched items would not replace */
} Hdf5Verb;

typedef struct {
    int64_t start[MAX_DATASET_DIMENSIONS], stride[MAX_DATASET_DIMENSIONS];
    int64_t count[MAX_DATASET_DIMENSIONS];
    char filler[sizeof(double)]; /* as in StoredArray */
    int64_t memory;              /* that reading it may take */
    bool keeps_chunks;           /* the next boxes lie in the same ones */
} Hdf5Box;

typedef struct {
    Hdf5Verb verb;
    char dataset[MAX_DATASET_BYTES];
    Hdf5Item item;
    Hdf5Box box;
    int dimension;
    bool as_stored;    /* describe it without its decoding */
    bool wants_values; /* in a list, those of short datasets follow their replies */
} Hdf5Request;

#define HDF5_ENCODED (-1)

typedef struct {
    pencil_error error; /* in a list: why this dataset cannot be loaded */
    int system_error;   /* errno, if that was the cause */
    char dataset[MAX_DATASET_BYTES];
    Dimensions dimensions;
    int64_t chunk[MAX_DATASET_DIMENSIONS];
    pencil_scalar scalar; /* as it is stored */
    bool big_endian;
    int64_t record_bytes; /* unless 0, from one index of the first dimension to the next */
    int64_t start;        /* where the elements lie in the file, or HDF5_ENCODED */
    int64_t data_bytes;   /* that follow this reply */

    /* As in StoredArray. */
    Decoding decoding;
    bool is_compressed;
    char filler[sizeof(double)];
    uint64_t linked_version;
    bool has_time, has_basis;
    pencil_basis basis[3];
    double time;
    Phrase warning;
} Hdf5Reply;

/* All the bytes, or false. */
bool hdf5_send(int socket, const void *bytes, int64_t count);
bool hdf5_receive(int socket, void *bytes, int64_t count);

#endif
