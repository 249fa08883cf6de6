/* HDF5, and so NetCDF-4. libhdf5 says where a contiguous dataset lies, or leaves room for one, and
   the ranks then read or write it like a raw file. Each decodes its own boxes of the others. */
#include "elements/dtype.h"
#include "format.h"
#include "hdf5_reading.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static bool is_saved(const Contents *contents, const char *name) {
    bool found = false;
    for (int i = 0; i < contents->count; i++)
        found = found || dataset_names_equal(contents->arrays[i].name, name);
    for (int i = 0; i < contents->request->extra_count; i++)
        found = found || dataset_names_equal(contents->request->extras[i].name, name);
    return found;
}

static pencil_status check_nothing_lost(const DataFile *old, const Contents *contents) {
    if (old->descriptor < 0 || contents->request->overwrite || !resembles_hdf5(old))
        return PENCIL_OK;
    Hdf5Link link;
    Hdf5Reply reply;
    TRY(hdf5_open(old, &link));
    pencil_status status = hdf5_ask(&link, &(Hdf5Request){.verb = HDF5_LIST}, &reply);
    while (status == PENCIL_OK && reply.dataset[0] && is_saved(contents, reply.dataset))
        status = hdf5_next(&link, &reply);
    hdf5_close(&link);
    if (status == PENCIL_UNREADABLE_FILE)
        return FAIL_PARAM("overwrite",
                          "%.200s cannot be read, so what would be lost with it is not "
                          "known; give overwrite, or save to a new file",
                          contents->request->path);
    if (status == PENCIL_OK && reply.dataset[0])
        return FAIL_PARAM("overwrite",
                          "%.150s holds other datasets, such as \"%.100s\", which would "
                          "be lost; give overwrite, or save to a new file",
                          contents->request->path, reply.dataset);
    return status;
}

static pencil_status add_dataset(Hdf5Link *link, const char *name, ArrayHeader header,
                                 int64_t *start) {
    Hdf5Request request = {.verb = HDF5_ADD, .header = header};
    snprintf(request.dataset, sizeof request.dataset, "%s", name);
    Hdf5Reply reply;
    TRY(hdf5_ask(link, &request, &reply));
    *start = reply.start;
    return PENCIL_OK;
}

static int64_t extra_bytes(const pencil_extra *extra) {
    return (extra->is_scalar ? 1 : extra->count) * scalar_bytes(extra->scalar);
}

static pencil_status add_datasets(Hdf5Link *link, const Contents *contents) {
    for (int i = 0; i < contents->count; i++)
        TRY(add_dataset(link, contents->arrays[i].name, contents->arrays[i].header,
                        &contents->stored[i].start));
    for (int i = 0; i < contents->request->extra_count; i++) {
        const pencil_extra *extra = &contents->request->extras[i];
        ArrayHeader header = {
            .scalar = extra->scalar, .dimensions = !extra->is_scalar, .shape = {extra->count}};
        int64_t start;
        TRY(add_dataset(link, extra->name, header, &start));
        TRY(data_file_write(link->file, extra->values, extra_bytes(extra), start));
    }
    return hdf5_ask(link, &(Hdf5Request){.verb = HDF5_FINISH}, &(Hdf5Reply){0});
}

static pencil_status lay_out(DataFile *file, DataFile *old, const Contents *contents) {
    TRY(check_nothing_lost(old, contents));
    int64_t least = 0;
    for (int i = 0; i < contents->count; i++)
        least += array_bytes(&contents->arrays[i].array);
    TRY(data_file_create(file, least));
    Hdf5Link link;
    TRY(hdf5_open(file, &link));
    pencil_status status = add_datasets(&link, contents);
    hdf5_close(&link);
    struct stat facts;
    if (status == PENCIL_OK && fstat(file->descriptor, &facts) == 0)
        file->is.bytes = facts.st_size;
    return status;
}

const Format HDF5_FORMAT = {hdf5_describe, hdf5_list, hdf5_read_box, lay_out, write_plain_box};
