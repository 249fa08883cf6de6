#include "format.h"

#include "arrays/npy.h"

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
    if (resembles_hdf5(file))
        return PENCIL_FORMAT_HDF5;
    return resembles_fortran(file, longest_record) ? PENCIL_FORMAT_FORTRAN : PENCIL_FORMAT_AUTO;
}

pencil_status describe_stored(DataFile *file, const pencil_file *request, StoredArray *stored) {
    TRY(data_file_find(file, request->path));
    TRY(data_file_open(file));
    *stored = (StoredArray){.file_bytes = file->is.bytes};
    return format_row(request->array.format)->describe(file, request, stored);
}
