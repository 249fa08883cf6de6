/* libhdf5 takes several KiB for each chunk that one read touches, and about a MiB for each file of
   a virtual dataset until that is closed. So a box is read in pieces of a few chunks or parts. */
#include "boxes.h"

#include "base/failure.h"
#include "elements/dtype.h"
#include "netcdf_file.h"

#include <inttypes.h>
#include <string.h>

enum {
    LEAST_MEMORY_BYTES = 32 << 20, /* however low the limit: about what the libraries take */
    CHUNKS_AT_ONCE = 256,
    CACHED_CHUNK_OVERHEAD = 1024,
    LINKED_FILE_BYTES = 1 << 20,
    MOST_PARTS_AT_ONCE = 64
};

typedef struct {
    Dataset *dataset;
    const Hdf5Box *box;
    int dimensions; /* of HDF5's dataspace */
    hid_t type, in_file, in_memory;
    int64_t most_blocks, most_points; /* in a piece */
    int files_before;                 /* that were open when the dataset was */
    void *bytes;
} BoxRead;

/* Counted in points of the box. */
typedef struct {
    hsize_t first[H5S_MAX_RANK], count[H5S_MAX_RANK];
} BoxPiece;

/* A block is a chunk, or as much as a virtual dataset's smallest part. */
static int64_t block_at(const BoxRead *read, int dim, hsize_t point) {
    int64_t block = read->dataset->storage.block[dim];
    return block == 0 ? 0
                      : (read->box->start[dim] + (int64_t)point * read->box->stride[dim]) / block;
}

static int64_t blocks_along(const BoxRead *read, const BoxPiece *piece, int dim) {
    hsize_t first = piece->first[dim], last = first + piece->count[dim] - 1;
    return min64(block_at(read, dim, last) - block_at(read, dim, first) + 1,
                 (int64_t)piece->count[dim]);
}

static int64_t blocks_in(const BoxRead *read, const BoxPiece *piece) {
    int64_t blocks = 1;
    for (int dim = 0; dim < read->dimensions; dim++)
        blocks *= blocks_along(read, piece, dim);
    return blocks;
}

/* That frees its cached chunks, and closes its parts' files. */
static pencil_status reopen(Dataset *dataset, hid_t access) {
    if (!dataset->link[0])
        return PENCIL_OK;
    release_id(&dataset->object.id);
    dataset->object.id = H5Dopen2(dataset->source->id, dataset->link, access);
    return dataset->object.id < 0 ? fail_hdf5(dataset->facts.dataset) : PENCIL_OK;
}

static pencil_status read_piece(BoxRead *read, const BoxPiece *piece) {
    Dataset *dataset = read->dataset;
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK];
    for (int dim = 0; dim < read->dimensions; dim++) {
        stride[dim] = (hsize_t)read->box->stride[dim];
        start[dim] = (hsize_t)read->box->start[dim] + piece->first[dim] * stride[dim];
    }
    bool is_selected =
        read->dimensions == 0 || (H5Sselect_hyperslab(read->in_file, H5S_SELECT_SET, start, stride,
                                                      piece->count, NULL) >= 0 &&
                                  H5Sselect_hyperslab(read->in_memory, H5S_SELECT_SET, piece->first,
                                                      NULL, piece->count, NULL) >= 0);
    trouble.missed.status = PENCIL_OK;
    bool is_read = is_selected && H5Dread(dataset->object.id, read->type, read->in_memory,
                                          read->in_file, H5P_DEFAULT, read->bytes) >= 0;
    /* For a part that it cannot open, libhdf5 gives fill values and no error. */
    if (trouble.missed.status != PENCIL_OK)
        trouble.refusal = trouble.missed;
    if (!is_read || trouble.missed.status != PENCIL_OK)
        return fail_hdf5(dataset->facts.dataset);
    if (linked_files.open - read->files_before < read->most_blocks)
        return PENCIL_OK;
    return reopen(dataset, H5P_DEFAULT);
}

/* The slowest dimension along which the piece has to be cut, or -1. */
static int dimension_to_cut(const BoxRead *read, const BoxPiece *piece, hsize_t *before) {
    int64_t points = 1;
    for (int dim = 0; dim < read->dimensions; dim++)
        points *= (int64_t)piece->count[dim];
    bool has_many_blocks = blocks_in(read, piece) > read->most_blocks;
    for (int dim = 0; dim < read->dimensions; dim++) {
        if (has_many_blocks && blocks_along(read, piece, dim) > 1) {
            hsize_t first = piece->first[dim], last = first + piece->count[dim] - 1;
            int64_t middle = (block_at(read, dim, first) + block_at(read, dim, last) + 1) / 2;
            int64_t border = middle * read->dataset->storage.block[dim] - read->box->start[dim];
            *before = (hsize_t)ceil_div(border, read->box->stride[dim]) - first;
            return dim;
        }
        if (!has_many_blocks && points > read->most_points && piece->count[dim] > 1) {
            *before = piece->count[dim] / 2;
            return dim;
        }
    }
    return -1;
}

/* NOLINTNEXTLINE(misc-no-recursion): each level halves the piece */
static pencil_status read_in_pieces(BoxRead *read, BoxPiece piece) {
    hsize_t before = 0;
    for (int dim; (dim = dimension_to_cut(read, &piece, &before)) >= 0;) {
        BoxPiece first = piece;
        first.count[dim] = before;
        TRY(read_in_pieces(read, first));
        piece.first[dim] += before;
        piece.count[dim] -= before;
    }
    return read_piece(read, &piece);
}

/* A filter holds a chunk twice: as it gets it, and as it passes it on. */
static pencil_status check_chunk_fits(const Dataset *dataset, int64_t memory) {
    const Storage *storage = &dataset->storage;
    int64_t needed = 2 * storage->chunk_bytes;
    if (needed > memory && storage->has_one_filter)
        needed =
            min64(needed, storage->chunk_bytes + (int64_t)H5Dget_storage_size(dataset->object.id));
    if (needed <= memory)
        return PENCIL_OK;
    return FAIL_AS(PENCIL_UNREADABLE_FILE, "dataset",
                   "one chunk of \"%.100s\" takes %" PRId64
                   " bytes to decode, and the memory limit "
                   "is %" PRId64 "; raise that, or write smaller chunks",
                   dataset->facts.dataset, needed, memory);
}

/* Gives libhdf5 a cache for the box's chunks, unless it has them already. The old ones go first. */
static pencil_status keep_chunks(BoxRead *read, const BoxPiece *all, int64_t memory) {
    Dataset *dataset = read->dataset;
    bool is_kept = true;
    for (int dim = 0; dim < read->dimensions; dim++) {
        is_kept = is_kept && dataset->cached[dim] == 1 + block_at(read, dim, 0);
        dataset->cached[dim] = 1 + block_at(read, dim, 0);
    }
    if (is_kept)
        return PENCIL_OK;
    int64_t chunks = blocks_in(read, all), each = dataset->storage.chunk_bytes;
    chunks = min64(chunks, max64(1, (memory - each) / (each + CACHED_CHUNK_OVERHEAD)));
    OWNED access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, (size_t)(16 * chunks + 5), (size_t)(chunks * each), 0);
    return reopen(dataset, access);
}

/* A NetCDF variable may end before its unlimited dimension does. False if it ends before the box.
 */
static bool fill_beyond_end(const BoxRead *read, BoxPiece *stored) {
    const Hdf5Box *box = read->box;
    int64_t points = 1, stored_points = 1;
    for (int dim = 0; dim < read->dimensions; dim++) {
        int64_t left = max64(0, read->dataset->extent[dim] - box->start[dim]);
        stored->count[dim] = (hsize_t)min64(box->count[dim], ceil_div(left, box->stride[dim]));
        points *= box->count[dim];
        stored_points *= (int64_t)stored->count[dim];
    }
    size_t each = (size_t)scalar_bytes(read->dataset->facts.scalar);
    for (int64_t i = 0; i < points && stored_points < points; i++)
        memcpy((char *)read->bytes + (size_t)i * each, box->filler, each);
    return stored_points > 0;
}

static pencil_status read_hdf5_box(Dataset *dataset, const Hdf5Box *box, void *bytes) {
    const Storage *storage = &dataset->storage;
    int dimensions = dataset->facts.dimensions.count - dataset->has_array_type;
    if (dataset->has_array_type && box->count[dimensions] != dataset->extent[dimensions])
        return FAIL_AS(PENCIL_UNREADABLE_FILE, "dataset",
                       "the elements of \"%.100s\" are arrays, which can only be read whole; end "
                       "index_order with c",
                       dataset->facts.dataset);
    int64_t memory = max64(box->memory, LEAST_MEMORY_BYTES);
    TRY(check_chunk_fits(dataset, memory));
    linked_files.most = (int)min64(linked_files.most, memory / LINKED_FILE_BYTES);
    BoxPiece all = {{0}, {0}};
    for (int dim = 0; dim < dimensions; dim++)
        all.count[dim] = (hsize_t)box->count[dim];
    OWNED type = H5Dget_type(dataset->object.id);
    OWNED in_file = H5Dget_space(dataset->object.id);
    OWNED in_memory = H5Screate_simple(dimensions, all.count, NULL);
    BoxRead read = {dataset,        box,       dimensions, type, in_file, in_memory,
                    CHUNKS_AT_ONCE, INT64_MAX, 0,          bytes};
    if (storage->is_virtual) {
        read.most_blocks = max64(1, min64(MOST_PARTS_AT_ONCE, linked_files.most / 4));
        read.files_before = storage->files_held;
        if (storage->least_chunk_points > 0)
            read.most_points = CHUNKS_AT_ONCE * storage->least_chunk_points;
    }
    if (!fill_beyond_end(&read, &all))
        return PENCIL_OK;
    if (box->keeps_chunks && dataset->facts.is_compressed)
        TRY(keep_chunks(&read, &all, memory));
    return read_in_pieces(&read, all);
}

pencil_status read_box(Dataset *dataset, const Hdf5Box *box, void *bytes) {
    return dataset->object.id < 0
               ? classic_read(dataset->object.variable, &dataset->facts, box, bytes)
               : read_hdf5_box(dataset, box, bytes);
}
