/* The tile kernel that loads cell by cell, which suits local memory. tiles_plan.cu explains the
   terms. */
#include "tile.cuh"

namespace {

/* Asynchronous copies hold no registers, so the whole tile is in flight at once. They start at
   four bytes; narrower words go through registers. */
template <typename Word, int SQUARE>
__device__ void load_column(const TileJob &job, const Tile &tile, int first_row, const char *from,
                            Word *column) {
    int lines = job.seating[COLUMN].lines, rows = tile.size[ROW], pitch = job.pitch;
    auto address = [&](int row) { return from + tile.from[ROW][row]; };
    if constexpr (sizeof(Word) >= 4) {
        in_groups<8 / SQUARE>(first_row, lines, rows, address, [&](int row, const char *cell) {
#pragma unroll
            for (int i = 0; i < SQUARE; i++, cell += job.from_stride[ROW])
                tile.reader.load_async(&column[row * pitch + i * job.tile[COLUMN]], cell);
        });
    } else {
        in_groups<8>(
            first_row, lines, rows, [&](int row) { return *(const Word *)address(row); },
            [&](int row, Word word) { column[row * pitch] = word; });
    }
}

template <typename Word, int SQUARE>
__device__ void load_tile(const TileJob &job, const Tile &tile) {
    const Seating &seating = job.seating[COLUMN];
    Seat seat = seating.seat();
    if (!seat.taken)
        return;
    for (int column = seat.cell; column < tile.size[COLUMN]; column += seating.across)
        load_column<Word, SQUARE>(job, tile, seat.line,
                                  job.from + tile.from[COLUMN][column] + seat.part * sizeof(Word),
                                  (Word *)tile.words + column * seating.parts + seat.part);
}

template <typename Scalar, int SQUARE>
__device__ void move_tile(const TileJob &job, const Tile &tile) {
    load_tile<Vector<Scalar, SQUARE>, SQUARE>(job, tile);
    await_tile(job, tile);
    store_tile<Scalar, SQUARE>(job, tile, [&](int row) {
        return (const Vector<Scalar, SQUARE> *)tile.words + row * job.pitch;
    });
}

__device__ void move_tile_of_any_type(const TileJob &job, const Tile &tile) {
    if (job.square == 2)
        return move_tile<uint32_t, 2>(job, tile);
    if (job.square == 4)
        return job.word_bytes == 4 ? move_tile<uint8_t, 4>(job, tile)
                                   : move_tile<uint16_t, 4>(job, tile);
    switch (job.word_bytes) {
    case 1:
        return move_tile<uint8_t, 1>(job, tile);
    case 2:
        return move_tile<uint16_t, 1>(job, tile);
    case 4:
        return move_tile<uint32_t, 1>(job, tile);
    default:
        return move_tile<uint64_t, 1>(job, tile);
    }
}

template <int JOBS>
__global__ void __launch_bounds__(BLOCK_THREADS, 5)
    tile_kernel(const __grid_constant__ Batch<TileJob, JOBS> batch) {
    with_tile(batch, move_tile_of_any_type);
}

} // namespace

const TileKernel LOCAL_TILE_KERNEL = {tile_kernel<FEW_JOBS>, tile_kernel<BATCH_JOBS>, 57};
