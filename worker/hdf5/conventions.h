/* What a variable's attributes say of its values, read as netCDF4-python reads them. */
#ifndef PENCIL_HDF5_CONVENTIONS_H
#define PENCIL_HDF5_CONVENTIONS_H

#include "attributes.h"

/* Sets `decoding` and perhaps `warning`, and makes `scalar` unsigned where the file says that it
   is. Only in NetCDF is a value missing for being its type's default fill value. */
pencil_status read_decoding(Object object, bool is_netcdf, Hdf5Reply *facts);

/* Sets `filler` to what NetCDF has where nothing was written. */
void read_filler(Object object, Hdf5Reply *facts);

/* Of a coordinate variable, as in Dimension. */
char read_mark(Object object);

#endif
