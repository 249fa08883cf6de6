/* The tile kernel for elements of 1 or 2 bytes that are too misaligned for squares. Moved one by
   one they would take too many instructions, so every access here is a wide and aligned one:
   1. Rows are loaded as the aligned chunks of 16 bytes that cover them.
   2. A warp takes 16 columns, and each of its threads 8 bytes of each, so 8 or 4 rows. The thread
      reads its part of those rows, shifts it into place, and transposes it in registers.
   3. It stores the aligned word in which its 8 bytes begin, whose start it gets from its neighbour.
   4. What is left of a column's two ends is stored element by element.

   tiles_plan.cu explains the terms. */
#include "tile.cuh"

namespace {

constexpr int WARP_COLUMNS = GATHERED_COLUMNS / (BLOCK_THREADS / WARP_THREADS);

/* Where a warp stores a column. */
struct alignas(16) Column {
    char *first_word;
    uint32_t lead_bits; /* of that word, before the column */
    uint32_t threads;   /* a bit for each whose word is whole, and this tile's to write */
};

__shared__ Column columns[GATHERED_COLUMNS];
__shared__ alignas(16) uint16_t row_starts[BLOCK_THREADS]; /* bytes into the tile's words */

template <typename Scalar> constexpr int THREAD_ROWS = GATHERED_BYTES / sizeof(Scalar);
template <typename Scalar>
constexpr int ROW_CHUNKS = GATHERED_COLUMNS * sizeof(Scalar) / VECTOR_BYTES;

/* In bytes. A row has one chunk more for its misalignment. A spare one after each thread's rows
   puts the next thread's in other banks. */
template <typename Scalar> __device__ int first_chunk(unsigned row) {
    return (row * (ROW_CHUNKS<Scalar> + 1) + row / THREAD_ROWS<Scalar>)*VECTOR_BYTES;
}

template <typename Scalar> __device__ void load_rows(const TileJob &job, const Tile &tile) {
    constexpr int CHUNKS = ROW_CHUNKS<Scalar>, ROWS_AT_ONCE = BLOCK_THREADS / CHUNKS;
    const char *origin = job.from + tile.from[COLUMN][0];
    int row_bytes = tile.size[COLUMN] * sizeof(Scalar);
    auto load = [&](int row, int chunk, int in_shared) {
        const char *from = origin + tile.from[ROW][row];
        int lead = (uint32_t)(uintptr_t)from % VECTOR_BYTES, at = chunk * VECTOR_BYTES - lead;
        if (at < row_bytes)
            load_chunk_async((char *)tile.words + in_shared + chunk * VECTOR_BYTES, from + at,
                             min(row_bytes - at, VECTOR_BYTES));
        return in_shared + lead;
    };
    int first = threadIdx.x / CHUNKS;
#pragma unroll
    for (int row = 0; row < WARP_THREADS * THREAD_ROWS<Scalar>; row += ROWS_AT_ONCE)
        if (first + row < tile.size[ROW])
            load(first + row, threadIdx.x % CHUNKS,
                 first_chunk<Scalar>(first) + first_chunk<Scalar>(row));
    int row = threadIdx.x;
    row_starts[row] = row < tile.size[ROW] ? load(row, CHUNKS, first_chunk<Scalar>(row)) : 0;
}

/* The bytes of a column, from `first` up to `end`, that are this tile's to write. */
struct Span {
    int first, end;

    __device__ Span(const TileJob &job, const Tile &tile, const char *column) {
        int to_sector = -(uint32_t)(uintptr_t)column & job.sector_mask;
        int step = job.row_step * job.word_bytes;
        first = tile.first[ROW] == 0 ? 0 : to_sector;
        end = min(step + (int)(-(uint32_t)(uintptr_t)(column + step) & job.sector_mask),
                  tile.size[ROW] * job.word_bytes);
    }
};

__device__ char *column_in_destination(const TileJob &job, const Tile &tile, int column) {
    return job.to + tile.to[ROW][0] + tile.to[COLUMN][column];
}

__device__ Column describe_column(const TileJob &job, const Tile &tile, int column) {
    if (column >= tile.size[COLUMN])
        return {};
    char *to = column_in_destination(job, tile, column);
    Span span(job, tile, to);
    if (job.ragged && tile.first[ROW] == 0)
        prefetch_if_partial(to);
    if (job.ragged && tile.first[ROW] + tile.size[ROW] == job.cells[ROW])
        prefetch_if_partial(to + tile.size[ROW] * job.word_bytes);
    uint32_t lead = (uintptr_t)to % GATHERED_BYTES;
    uint32_t first = (lead + span.first + GATHERED_BYTES - 1) / GATHERED_BYTES,
             end = (lead + span.end) / GATHERED_BYTES;
    return {to - lead, 8 * lead, end > first ? (uint32_t)((1ull << end) - (1ull << first)) : 0};
}

/* WORDS words of shared memory from any byte on. Narrower reads would crowd the banks. */
template <int WORDS> __device__ void read_row(const Tile &tile, int at, uint32_t (&row)[WORDS]) {
    uint32_t words[WORDS + 4];
#pragma unroll
    for (int i = 0; i <= WORDS / 4; i++) {
        uint4 chunk = ((const uint4 *)((char *)tile.words + (at & -VECTOR_BYTES)))[i];
        memcpy(words + 4 * i, &chunk, sizeof chunk);
    }
#pragma unroll
    for (int i = 0; i <= WORDS + 1; i++)
        words[i] = at & 8 ? words[i + 2] : words[i];
#pragma unroll
    for (int i = 0; i <= WORDS; i++)
        words[i] = at & 4 ? words[i + 1] : words[i];
#pragma unroll
    for (int i = 0; i < WORDS; i++)
        row[i] = __funnelshift_r(words[i], words[i + 1], 8 * at);
}

/* One column of the first 4 / sizeof(Scalar) rows, as a word. */
template <typename Scalar, int WORDS>
__device__ uint32_t gather(const uint32_t (*rows)[WORDS], int column) {
    int word = column * sizeof(Scalar) / 4, halves = column % 2 ? 0x7632 : 0x5410;
    if constexpr (sizeof(Scalar) == 2) {
        return __byte_perm(rows[0][word], rows[1][word], halves);
    } else {
        int pairs = column % 4 < 2 ? 0x5140 : 0x7362;
        return __byte_perm(__byte_perm(rows[0][word], rows[1][word], pairs),
                           __byte_perm(rows[2][word], rows[3][word], pairs), halves);
    }
}

__device__ void store_word(Column column, uint2 own) {
    uint2 before = {__shfl_up_sync(~0u, own.x, 1), __shfl_up_sync(~0u, own.y, 1)};
    uint3 parts =
        column.lead_bits & 32 ? uint3{before.x, before.y, own.x} : uint3{before.y, own.x, own.y};
    uint2 word = {__funnelshift_l(parts.x, parts.y, column.lead_bits),
                  __funnelshift_l(parts.y, parts.z, column.lead_bits)};
    int thread = threadIdx.x % WARP_THREADS;
    if (column.threads & 1u << thread)
        __stwb((uint2 *)column.first_word + thread, word);
}

template <typename Scalar> __device__ void store_words(const Tile &tile) {
    constexpr int ROWS = THREAD_ROWS<Scalar>;
    int first = threadIdx.x / WARP_THREADS * WARP_COLUMNS;
    if (!__any_sync(~0u, first < tile.size[COLUMN]))
        return;
    auto starts = ((const Vector<uint16_t, ROWS> *)row_starts)[threadIdx.x % WARP_THREADS];
    uint32_t rows[ROWS][WARP_COLUMNS * sizeof(Scalar) / 4];
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        read_row(tile, starts.at[i] + first * sizeof(Scalar), rows[i]);
#pragma unroll
    for (int i = 0; i < WARP_COLUMNS; i++)
        store_word(columns[first + i],
                   {gather<Scalar>(rows, i), gather<Scalar>(rows + ROWS / 2, i)});
}

/* Of each column's eight bytes from `first` on, stores those that lie in no whole word. */
template <typename Scalar>
__device__ void store_ends(const TileJob &job, const Tile &tile, int first) {
    constexpr int ROWS = THREAD_ROWS<Scalar>;
    int at = first + threadIdx.x % ROWS * sizeof(Scalar);
    if (at < 0 || at >= tile.size[ROW] * (int)sizeof(Scalar))
        return;
    const Scalar *row = (const Scalar *)((char *)tile.words + row_starts[at / sizeof(Scalar)]);
    for (int i = threadIdx.x / ROWS; i < tile.size[COLUMN]; i += BLOCK_THREADS / ROWS) {
        Column column = columns[i];
        uint32_t lead = column.lead_bits / 8;
        Span span(job, tile, column.first_word + lead);
        if (at >= span.first && at < span.end &&
            !(column.threads >> (lead + at) / GATHERED_BYTES & 1))
            __stwb((Scalar *)(column.first_word + lead + at), row[i]);
    }
}

template <typename Scalar> __device__ void move_tile(const TileJob &job, const Tile &tile) {
    load_rows<Scalar>(job, tile);
    if (threadIdx.x < GATHERED_COLUMNS)
        columns[threadIdx.x] = describe_column(job, tile, threadIdx.x);
    await_loads();
    __syncthreads();
    store_words<Scalar>(tile);
    if (tile.first[ROW] == 0)
        store_ends<Scalar>(job, tile, 0);
    if (tile.first[ROW] + tile.size[ROW] == job.cells[ROW])
        store_ends<Scalar>(job, tile, tile.size[ROW] * sizeof(Scalar) - GATHERED_BYTES);
}

template <int JOBS>
__global__ void __launch_bounds__(BLOCK_THREADS, 4)
    gathered_tile_kernel(const __grid_constant__ Batch<TileJob, JOBS> batch) {
    with_tile(batch, [](const TileJob &job, const Tile &tile) {
        job.word_bytes == 1 ? move_tile<uint8_t>(job, tile) : move_tile<uint16_t>(job, tile);
    });
}

} // namespace

/* Four tiles fit. */
const TileKernel GATHERED_TILE_KERNEL = {gathered_tile_kernel<FEW_JOBS>,
                                         gathered_tile_kernel<BATCH_JOBS>, 85};
