/* The tile kernel for sources behind a link, which takes about as long for part of a line as for a
   whole one. Tiles are wide and do not overlap, and warps load whole aligned lines of their rows.
   So a row lies as far into its first chunk in shared memory as it did in the source:

       source     |    ...ab|cdefghij|klm...  |        shared memory   |    ...ab|cdefghij|klm
                  |        .|.ABCDEFG|HIJKLM..|                        |.ABCDEFG|HIJKLM

   That leaves the misalignment to the local stores, which have time to spare. tiles_plan.cu
   explains the terms. */
#include "tile.cuh"

namespace {

__device__ char *row_in_shared(const TileJob &job, const Tile &tile, int row) {
    return (char *)tile.words + row * job.pitch * VECTOR_BYTES +
           (uintptr_t)row_in_source(job, tile, row) % VECTOR_BYTES;
}

/* A row's first thread sits at the start of its first line, so no line is split between requests.
 */
__device__ void load_lines(const TileJob &job, const Tile &tile) {
    const Seating &seating = job.seating[COLUMN];
    Seat seat = seating.seat();
    int row_bytes = tile.size[COLUMN] * (int)job.from_stride[COLUMN];
    for (int row = seat.line; seat.taken && row < tile.size[ROW]; row += seating.lines) {
        const char *from = row_in_source(job, tile, row);
        char *to = row_in_shared(job, tile, row);
        int at = seat.part * VECTOR_BYTES - (int)((uintptr_t)from % LINE_BYTES);
#pragma unroll 1
        for (; at < row_bytes; at += seating.parts * VECTOR_BYTES)
            if (at > -VECTOR_BYTES)
                load_chunk_async(to + at, from + at, min(row_bytes - at, VECTOR_BYTES));
    }
}

template <typename Word> __device__ void store_words(const TileJob &job, const Tile &tile) {
    store_tile<Word, 1>(job, tile, [&](int row) { return row_in_shared(job, tile, row); });
}

__device__ void move_tile(const TileJob &job, const Tile &tile) {
    load_lines(job, tile);
    await_tile(job, tile);
    switch (job.word_bytes) {
    case 1:
        return store_words<uint8_t>(job, tile);
    case 2:
        return store_words<uint16_t>(job, tile);
    case 4:
        return store_words<uint32_t>(job, tile);
    default:
        return store_words<uint64_t>(job, tile);
    }
}

template <int JOBS>
__global__ void __launch_bounds__(BLOCK_THREADS)
    linked_tile_kernel(const __grid_constant__ Batch<TileJob, JOBS> batch) {
    with_tile(batch, move_tile);
}

} // namespace

/* Two of the largest tiles fit. */
const TileKernel LINKED_TILE_KERNEL = {linked_tile_kernel<FEW_JOBS>, linked_tile_kernel<BATCH_JOBS>,
                                       70};
