/* A running pencil-hdf5, and the way to it. See hdf5_messages.h. */
#ifndef PENCIL_HDF5_LINK_H
#define PENCIL_HDF5_LINK_H

#include "data_file.h"
#include "hdf5_messages.h"

#include <limits.h>
#include <sys/types.h>

/* All zeros are a closed one. */
typedef struct {
    const DataFile *file;
    pid_t process;
    int socket;
} Hdf5Link;

/* It lies beside this program or library, or in the bin/ that they were installed with. A failure
   is PENCIL_UNAVAILABLE. */
pencil_status hdf5_find_program(char path[PATH_MAX]);

/* For reading the file, or for writing it if it is a temporary one. */
pencil_status hdf5_open(const DataFile *file, Hdf5Link *link);
void hdf5_close(Hdf5Link *link);

/* Gives the first reply, and fails if that tells of a failure, unless it is part of a list. */
pencil_status hdf5_ask(Hdf5Link *link, const Hdf5Request *request, Hdf5Reply *reply);

/* The same for a list's next reply. */
pencil_status hdf5_next(Hdf5Link *link, Hdf5Reply *reply);

/* What follows a reply, which must be that many bytes. */
pencil_status hdf5_take_data(Hdf5Link *link, const Hdf5Reply *reply, void *bytes, int64_t count);

#endif
