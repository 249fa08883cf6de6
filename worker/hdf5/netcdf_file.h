/* What libnetcdf says of the file. It reads classic files, and tells the dimensions of NetCDF-4's,
   whose values libhdf5 reads. Variables are known by their number. */
#ifndef PENCIL_HDF5_NETCDF_FILE_H
#define PENCIL_HDF5_NETCDF_FILE_H

#include "files/hdf5_messages.h"

#include <stddef.h>

/* Opens HDF5_DESCRIPTOR, unless that has been tried. */
pencil_status netcdf_open(void);

/* Sets the count, lengths and names, and is_record. False if libnetcdf knows no such variable. */
bool netcdf_dimensions(const char *name, Dimensions *dimensions);

/* The rest is for classic files, once they are open. */

/* False after the last. */
bool classic_name(int variable, char name[MAX_DATASET_BYTES]);

/* -1 if there is none. */
int classic_find(const char *name);

/* Sets the dimensions, the type, `start` and `record_bytes`. Refuses one that is cut short. */
pencil_status classic_describe(int variable, Hdf5Reply *facts);

/* Big-endian, as they are stored. */
pencil_status classic_read(int variable, const Hdf5Reply *facts, const Hdf5Box *box, void *bytes);

/* As in attributes.h. A variable of -1 stands for the file. */
int classic_numbers(int variable, const char *name, long double *values, int room, int *bytes);
bool classic_text(int variable, const char *name, char *text, size_t room);

#endif
