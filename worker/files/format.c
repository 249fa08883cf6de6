#include "format.h"

#include "arrays/npy.h"
#include "base/names.h"

#include <inttypes.h>
#include <string.h>

const Format *format_row(pencil_format format) {
    static const Format *const FORMATS[] = {[PENCIL_FORMAT_NPY] = &NPY_FORMAT,
                                            [PENCIL_FORMAT_RAW] = &RAW_FORMAT,
                                            [PENCIL_FORMAT_HDF5] = &HDF5_FORMAT,
                                            [PENCIL_FORMAT_FORTRAN] = &FORTRAN_FORMAT};
    return FORMATS[format];
}

pencil_format format_resembled(const DataFile *file, int64_t *longest_record) {
    char head[sizeof NPY_MAGIC - 1];
    if (data_file_read(file, head, sizeof head, 0) != PENCIL_OK)
        return PENCIL_FORMAT_AUTO;
    if (memcmp(head, NPY_MAGIC, sizeof head) == 0)
        return PENCIL_FORMAT_NPY;
    if (resembles_hdf5_or_netcdf(file))
        return PENCIL_FORMAT_HDF5;
    return resembles_fortran(file, longest_record) ? PENCIL_FORMAT_FORTRAN : PENCIL_FORMAT_AUTO;
}

pencil_status refuse_other_format(const Replacement *replacement) {
    pencil_format format = format_resembled(&replacement->old, &(int64_t){0});
    if (format == PENCIL_FORMAT_AUTO)
        return refuse_loss(replacement, "%" PRId64 " bytes in another format",
                           replacement->old.is.bytes);
    return refuse_loss(replacement, "data in the format \"%s\"", FORMAT_NAMES[format]);
}
