#include "include/inspection.h"

#include "arrays/npy.h"
#include "hdf5_reading.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct Inspection {
    DataFile file;
    Hdf5Link link; /* stays open for the coordinates */
};

/* An offset shows that the caller knows what the file is, and wants its bytes. */
static bool shows_hdf5(const DataFile *file, const pencil_file *request) {
    char head[sizeof NPY_MAGIC - 1];
    return request->offset == 0 && data_file_read(file, head, sizeof head, 0) == PENCIL_OK &&
           memcmp(head, NPY_MAGIC, sizeof head) != 0 && resembles_hdf5_or_netcdf(file);
}

static pencil_status open_file(DataFile *file, pencil_file *request) {
    TRY(check_load(request));
    TRY(data_file_find(file, request->path));
    TRY(data_file_open(file));
    if (request->array.format == PENCIL_FORMAT_AUTO && shows_hdf5(file, request))
        request->array.format = PENCIL_FORMAT_HDF5;
    return PENCIL_OK;
}

pencil_status inspection_open(pencil_file *request, StoredArray *stored, Inspection **inspection) {
    Inspection *own = *inspection = calloc(1, sizeof *own);
    if (!own)
        return FAIL_NO_MEMORY("reading the file's description", sizeof *own, -1);
    own->file = data_file_closed(request->root, NULL);
    pencil_status opened = open_file(&own->file, request);
    TRY(resolve_load(request)); /* a wrong request comes before a missing file */
    TRY(opened);
    pencil_format format = request->array.format;
    *stored = (StoredArray){
        .format = format, .file_bytes = own->file.is.bytes, .version = own->file.version};
    pencil_status status = format == PENCIL_FORMAT_HDF5
                               ? hdf5_describe(&own->link, &own->file, request, stored)
                               : format_row(format)->describe(&own->file, request, stored);
    if (status != PENCIL_OK) /* what seems damaged may only be half written */
        TRY(data_file_check_unchanged(&own->file, own->file.version));
    return status;
}

static pencil_status read_coordinates(Inspection *inspection, const StoredArray *stored, Load *load,
                                      int index, double **values) {
    int dim = load->indexing.letters[index] - 'x';
    const Slice *slice = &load->slice;
    int64_t count = slice->count[dim], bytes = count * (int64_t)sizeof(double);
    bool is_usable = count > 0 && count <= MAX_LOADED_COORDINATES;
    if (is_usable && !(*values = malloc((size_t)bytes)))
        return FAIL_NO_MEMORY("the coordinates", bytes, -1);
    if (is_usable)
        TRY(hdf5_read_positions(&inspection->link, stored, stored->excerpt.kept[index],
                                (int64_t[]){slice->start[dim], slice->stride[dim], count}, *values,
                                &is_usable));
    for (int64_t i = 0; is_usable && i < count; i++)
        is_usable = isfinite((*values)[i]);
    if (is_usable)
        return PENCIL_OK;
    free(*values);
    *values = NULL;
    if (count > 0 && !load->warning.text[0])
        phrase_append(&load->warning,
                      "The file's coordinates along %c were left out: they must be a finite number "
                      "for each point, and at most %d.",
                      'x' + dim, MAX_LOADED_COORDINATES);
    return PENCIL_OK;
}

pencil_status inspection_coordinates(Inspection *inspection, const StoredArray *stored, Load *load,
                                     double *coordinates[3]) {
    for (int i = 0; i < stored->excerpt.dimensions; i++) {
        char letter = load->indexing.letters[i];
        if (letter != 'c' && stored->has_positions[i])
            TRY(read_coordinates(inspection, stored, load, i, &coordinates[letter - 'x']));
    }
    return PENCIL_OK;
}

void inspection_close(Inspection **inspection) {
    if (!*inspection)
        return;
    hdf5_close(&(*inspection)->link);
    data_file_close(&(*inspection)->file);
    free(*inspection);
    *inspection = NULL;
}
