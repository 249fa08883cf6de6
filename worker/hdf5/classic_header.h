/* Where a variable lies in a classic NetCDF file, which libnetcdf does not tell. With that the
   ranks read it directly, and a file that is cut short is noticed. */
#ifndef PENCIL_HDF5_CLASSIC_HEADER_H
#define PENCIL_HDF5_CLASSIC_HEADER_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t start, bytes; /* of its values, or of those in the first record */
    int64_t record_bytes; /* from one record to the next */
} ClassicPlace;

/* Of HDF5_DESCRIPTOR. False if the header is damaged. */
bool classic_place(int variable, ClassicPlace *place);

#endif
