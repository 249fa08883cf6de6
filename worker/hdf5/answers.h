/* Answers the requests about a file that is being read. */
#ifndef PENCIL_HDF5_ANSWERS_H
#define PENCIL_HDF5_ANSWERS_H

#include "driver.h"

/* With the latest failure unless `status` is PENCIL_OK, and then `bytes` unless they are NULL. */
void reply(pencil_status status, Hdf5Reply facts, const void *bytes);

/* `file` is negative if libhdf5 could not open it, as when it is classic NetCDF. */
void answer_reading(hid_t file, const char *path, const Hdf5Request *request);

#endif
