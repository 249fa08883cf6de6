#include "storage.h"

#include "base/failure.h"
#include "base/integers.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { DEEPEST_VIRTUAL = 4 };

static pencil_status check_filters(hid_t creation, const char *name) {
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        char called[64] = "";
        H5Z_filter_t filter = H5Pget_filter2(creation, (unsigned)i, &(unsigned){0}, &(size_t){0},
                                             NULL, sizeof called, called, NULL);
        if (filter < 0)
            return fail_hdf5(name);
        if (H5Zfilter_avail(filter) <= 0)
            return FAIL_AS(
                PENCIL_UNREADABLE_FILE, "dataset",
                "\"%.60s\" needs the filter %d (%s), which is missing; put its plug-in in "
                "HDF5_PLUGIN_PATH, or write the file with gzip",
                name, (int)filter, called);
    }
    return PENCIL_OK;
}

/* The file of a virtual dataset's part, where libhdf5 looks first. */
static hid_t open_source_file(hid_t dataset, const char *source) {
    OWNED own = H5Iget_file_id(dataset);
    if (strcmp(source, ".") == 0)
        return H5Freopen(own);
    char path[2 * PATH_MAX] = "";
    if (source[0] != '/')
        H5Fget_name(own, path, PATH_MAX);
    char *slash = strrchr(path, '/');
    snprintf(slash ? slash + 1 : path, PATH_MAX, "%s", source);
    OWNED access = H5Fget_access_plist(own);
    return H5Fopen(path, H5F_ACC_RDONLY, access);
}

/* Takes a dataset's or a part's chunks into account. */
static void note_chunks(hid_t dataset, hid_t creation, Storage *storage) {
    hsize_t chunk[H5S_MAX_RANK];
    if (H5Pget_layout(creation) != H5D_CHUNKED)
        return;
    int64_t points = 1;
    for (int i = H5Pget_chunk(creation, H5S_MAX_RANK, chunk) - 1; i >= 0; i--)
        points *= (int64_t)chunk[i];
    if (storage->least_chunk_points == 0 || points < storage->least_chunk_points)
        storage->least_chunk_points = points;
    OWNED type = H5Dget_type(dataset);
    if (H5Pget_nfilters(creation) > 0)
        storage->chunk_bytes = max64(storage->chunk_bytes, points * (int64_t)H5Tget_size(type));
}

/* A part that grows with its file has no bounds. */
static void note_part(hid_t creation, size_t part, Storage *storage) {
    OWNED space = H5Pget_virtual_vspace(creation, part);
    hsize_t first[H5S_MAX_RANK], last[H5S_MAX_RANK];
    int dimensions =
        H5Sget_select_bounds(space, first, last) < 0 ? 0 : H5Sget_simple_extent_ndims(space);
    for (int i = 0; i < dimensions; i++) {
        int64_t extent = (int64_t)(last[i] - first[i] + 1);
        if (extent > 0 && (storage->block[i] == 0 || extent < storage->block[i]))
            storage->block[i] = extent;
    }
}

/* libhdf5 would give fill values, without a word, for a part that it cannot open. It also opens
   external storage by itself, past the driver. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as DEEPEST_VIRTUAL */
static pencil_status check_readable(hid_t dataset, const char *name, int depth, Storage *storage) {
    OWNED creation = H5Dget_create_plist(dataset);
    if (creation < 0)
        return fail_hdf5(name);
    if (H5Pget_external_count(creation) > 0)
        return FAIL_AS(
            PENCIL_UNREADABLE_FILE, "dataset",
            "\"%.100s\" has external storage, which is not followed; load that file as raw", name);
    size_t parts = 0;
    if (H5Pget_layout(creation) == H5D_VIRTUAL)
        H5Pget_virtual_count(creation, &parts);
    for (size_t i = 0; i < parts; i++) {
        char file_name[PATH_MAX] = "", part_name[PATH_MAX] = "";
        H5Pget_virtual_filename(creation, i, file_name, sizeof file_name - 1);
        H5Pget_virtual_dsetname(creation, i, part_name, sizeof part_name - 1);
        if (depth == DEEPEST_VIRTUAL || strchr(file_name, '%') || strchr(part_name, '%'))
            return FAIL_AS(PENCIL_UNREADABLE_FILE, "dataset",
                           "\"%.100s\" is a virtual dataset whose parts are named by a pattern, or "
                           "nest too deep; load the parts themselves",
                           name);
        if (depth == 0)
            note_part(creation, i, storage);
        allow_seconds(SECONDS_TO_DESCRIBE);
        OWNED file = open_source_file(dataset, file_name);
        OWNED part = file < 0 ? file : H5Dopen2(file, part_name, H5P_DEFAULT);
        if (part < 0)
            return fail_hdf5(name);
        TRY(check_readable(part, name, depth + 1, storage));
    }
    note_chunks(dataset, creation, storage);
    return check_filters(creation, name);
}

static bool lies_in(hid_t file, hid_t dataset) {
    char own[PATH_MAX] = "", first[PATH_MAX] = "";
    H5Fget_name(dataset, own, sizeof own);
    H5Fget_name(file, first, sizeof first);
    return strcmp(own, first) == 0;
}

pencil_status storage_describe(hid_t file, hid_t dataset, Hdf5Reply *facts, Storage *storage) {
    /* Parts that grow with their files have all been opened by now, to find the shape. */
    pencil_error missed = trouble.missed;
    storage->files_held = linked_files.open;
    TRY(check_readable(dataset, facts->dataset, 0, storage));
    OWNED creation = H5Dget_create_plist(dataset);
    H5D_layout_t layout = H5Pget_layout(creation);
    hsize_t chunk[H5S_MAX_RANK];
    int dimensions = layout == H5D_CHUNKED ? H5Pget_chunk(creation, H5S_MAX_RANK, chunk) : 0;
    for (int i = 0; i < dimensions; i++)
        storage->block[i] = facts->chunk[i] = (int64_t)chunk[i];
    storage->is_virtual = layout == H5D_VIRTUAL;
    if (storage->is_virtual && missed.status == PENCIL_NO_MEMORY) {
        trouble.refusal = missed;
        return fail_hdf5(facts->dataset);
    }
    facts->is_compressed = dimensions > 0 && storage->chunk_bytes > 0;
    storage->has_one_filter = H5Pget_nfilters(creation) == 1;
    bool is_plain =
        layout == H5D_CONTIGUOUS && H5Dget_storage_size(dataset) > 0 && lies_in(file, dataset);
    facts->start = is_plain ? (int64_t)H5Dget_offset(dataset) : HDF5_ENCODED;
    return PENCIL_OK;
}
