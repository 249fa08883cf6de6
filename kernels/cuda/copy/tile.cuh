/* What the tile kernels share. A block first tabulates where each of its rows and columns lies on
   both sides; after that, any address is the sum of two entries. tiles_plan.cu explains the terms.
 */
#ifndef PENCIL_CUDA_COPY_TILE_CUH
#define PENCIL_CUDA_COPY_TILE_CUH

#include "tiles_plan.cuh"

/* One block's part of a matrix, in shared memory. */
struct Tile {
    Reader reader;
    uint32_t first[2];
    uint32_t plane; /* where each plane is a matrix of its own; else 0 */
    int size[2];
    int64_t *from[2], *to[2]; /* the offsets of its columns and rows */
    void *words;
};

/* Tiles are numbered across a band of columns, then down it, so that those in flight together
   cover long stretches of both sides. */
__device__ inline Tile find_tile(const TileJob &job, uint32_t block, Reader reader,
                                 int64_t *shared) {
    Tile tile = {reader};
    uint32_t in_band = job.band_tiles.take(block);
    tile.first[ROW] = job.row_tiles.take(block) * job.row_step;
    tile.plane = job.continued == THIRD ? job.continued_length.take(block) : 0;
    tile.first[COLUMN] = (block * job.band_tiles.value + in_band) * job.tile[COLUMN];
#pragma unroll
    for (int direction = COLUMN; direction <= ROW; direction++) {
        int side = job.tile[direction];
        tile.size[direction] = min((int)(job.cells[direction] - tile.first[direction]), side);
        tile.from[direction] = shared;
        tile.to[direction] = shared + side;
        shared += 2 * side;
    }
    tile.words = shared;
    return tile;
}

template <int DIRECTION> __device__ void tabulate(const TileJob &job, const Tile &tile, int i) {
    uint32_t cell = tile.first[DIRECTION] + i, third = DIRECTION == ROW ? tile.plane : 0;
    if (job.continued == DIRECTION) {
        third = cell;
        cell = job.continued_length.take(third);
    }
    tile.to[DIRECTION][i] =
        cell * job.square * job.to_stride[DIRECTION] + third * job.to_stride[THIRD];
    const TileJob *source = &job;
    for (; DIRECTION == ROW && cell >= source->own_rows; source++)
        cell -= source->own_rows;
    tile.from[DIRECTION][i] = (intptr_t)source->from - (intptr_t)job.from +
                              cell * job.square * job.from_stride[DIRECTION] +
                              third * source->from_stride[THIRD];
}

/* From opposite ends of the block, so that different warps fill the two at once. */
__device__ inline void fill_tables(const TileJob &job, const Tile &tile) {
#pragma unroll 1
    for (int i = threadIdx.x; i < tile.size[ROW]; i += BLOCK_THREADS)
        tabulate<ROW>(job, tile, i);
#pragma unroll 1
    for (int i = BLOCK_THREADS - 1 - threadIdx.x; i < tile.size[COLUMN]; i += BLOCK_THREADS)
        tabulate<COLUMN>(job, tile, i);
    __syncthreads();
}

/* Where a row is unbroken in the source. */
__device__ inline const char *row_in_source(const TileJob &job, const Tile &tile, int row) {
    return job.from + tile.from[COLUMN][0] + tile.from[ROW][row];
}

/* use(i, read(i)) from `first` by `step` up to `end`, with GROUP reads ahead of their uses. */
template <int GROUP, typename Read, typename Use>
__device__ void in_groups(int first, int step, int end, Read read, Use use) {
    int i = first;
#pragma unroll 1
    for (; i + (GROUP - 1) * step < end; i += GROUP * step) {
        decltype(read(i)) values[GROUP];
#pragma unroll
        for (int k = 0; k < GROUP; k++)
            values[k] = read(i + k * step);
#pragma unroll
        for (int k = 0; k < GROUP; k++)
            use(i + k * step, values[k]);
    }
#pragma unroll 1
    for (; GROUP > 1 && i < end; i += step)
        use(i, read(i));
}

/* A row of the matrix is at an edge if the destination has a gap before or after it. */
__device__ inline void prefetch_edges(const TileJob &job, const Tile &tile) {
    const Seating &seating = job.seating[ROW];
    Seat seat = seating.seat();
    if (!seat.taken || seat.part > 0)
        return;
    const int64_t *offsets = tile.to[ROW];
    int64_t bytes = seating.parts * job.word_bytes;
    for (int row = seat.cell; row < tile.size[ROW]; row += seating.across) {
        bool begins = row > 0 ? offsets[row - 1] + bytes != offsets[row] : tile.first[ROW] == 0;
        bool ends = row + 1 < tile.size[ROW] ? offsets[row] + bytes != offsets[row + 1]
                                             : tile.first[ROW] + row + 1 == job.cells[ROW];
        if (begins || ends)
#pragma unroll 1
            for (int column = seat.line; column < tile.size[COLUMN]; column += seating.lines)
                prefetch_if_partial(job.to + tile.to[COLUMN][column] + offsets[row] +
                                    (ends ? bytes : 0));
    }
}

/* Where tiles overlap, a word is written by the tile in whose step its sector begins. */
struct Ownership {
    uint32_t position, limit, sector_mask;

    __device__ Ownership(const TileJob &job, const Tile &tile, int byte_in_column) {
        uint32_t lead = tile.first[ROW] == 0 ? job.sector_mask : 0;
        position = lead + byte_in_column;
        limit = lead + job.row_step * job.seating[ROW].parts * job.word_bytes;
        sector_mask = job.sector_mask;
    }

    __device__ bool covers(const char *word) const {
        return position - ((uint32_t)(uintptr_t)word & sector_mask) < limit;
    }
};

/* A cell on its way out of shared memory. */
template <typename Scalar, int SQUARE> struct Cell {
    Vector<Scalar, SQUARE> rows[SQUARE];
    char *to;

    __device__ void store(int64_t column_stride, const Ownership &ownership) const {
#pragma unroll
        for (int column = 0; column < SQUARE; column++) {
            Vector<Scalar, SQUARE> turned;
#pragma unroll
            for (int row = 0; row < SQUARE; row++)
                turned.at[row] = rows[row].at[column];
            if (ownership.covers(to + column * column_stride))
                *(Vector<Scalar, SQUARE> *)(to + column * column_stride) = turned;
        }
    }
};

/* row_start(row) is where a row's words begin in shared memory. */
template <typename Scalar, int SQUARE, typename RowStart>
__device__ void store_tile(const TileJob &job, const Tile &tile, RowStart row_start) {
    using Word = Vector<Scalar, SQUARE>;
    const Seating &seating = job.seating[ROW];
    Seat seat = seating.seat();
    if (!seat.taken)
        return;
    for (int row = seat.cell; row < tile.size[ROW]; row += seating.across) {
        const Word *words = (const Word *)row_start(row) + seat.part;
        char *to = job.to + tile.to[ROW][row] + seat.part * sizeof(Word);
        Ownership ownership(job, tile, (row * seating.parts + seat.part) * sizeof(Word));
        auto read = [&](int column) {
            Cell<Scalar, SQUARE> cell;
            cell.to = to + tile.to[COLUMN][column];
#pragma unroll
            for (int i = 0; i < SQUARE; i++)
                cell.rows[i] = words[column * seating.parts + i * job.tile[COLUMN]];
            return cell;
        };
        in_groups<4 / SQUARE>(seat.line, seating.lines, tile.size[COLUMN], read,
                              [&](int, const Cell<Scalar, SQUARE> &cell) {
                                  cell.store(job.to_stride[COLUMN], ownership);
                              });
    }
}

/* Completes the loads that the block's threads have started. */
__device__ inline void await_tile(const TileJob &job, const Tile &tile) {
    if (job.ragged)
        prefetch_edges(job, tile);
    await_loads();
    __syncthreads();
}

/* A kernel's body: move(job, tile) for this block's tile, if it has one. */
template <int JOBS, typename Move>
__device__ void with_tile(const Batch<TileJob, JOBS> &batch, Move move) {
    extern __shared__ uint4 shared[];
    int index;
    uint32_t block;
    if (!batch.locate(index, block))
        return;
    const TileJob &job = batch.jobs[index];
    Tile tile = find_tile(job, block, Reader(batch.streaming), (int64_t *)shared);
    if (tile.size[COLUMN] <= 0)
        return;
    fill_tables(job, tile);
    move(job, tile);
}

#endif
