/* In place of netcdf_file.c, for a build without libnetcdf. No classic file is ever open. */
#include "base/failure.h"
#include "netcdf_file.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter) */

pencil_status netcdf_open(void) {
    return FAIL_AS(PENCIL_UNAVAILABLE, "path",
                   "classic NetCDF needs libnetcdf; install libnetcdf-dev and build again, or "
                   "convert the file with nccopy -k nc4");
}

bool netcdf_dimensions(const char *name, Dimensions *dimensions) {
    return false;
}

bool classic_name(int variable, char name[MAX_DATASET_BYTES]) {
    return false;
}

int classic_find(const char *name) {
    return -1;
}

pencil_status classic_describe(int variable, Hdf5Reply *facts) {
    return netcdf_open();
}

pencil_status classic_read(int variable, const Hdf5Reply *facts, const Hdf5Box *box, void *bytes) {
    return netcdf_open();
}

int classic_numbers(int variable, const char *name, long double *values, int room, int *bytes) {
    return 0;
}

bool classic_text(int variable, const char *name, char *text, size_t room) {
    return false;
}
/* NOLINTEND(misc-unused-parameters, readability-non-const-parameter) */
