/* What the host tells the tile kernels about a matrix. tiles_plan.cu explains the terms. */
#ifndef PENCIL_CUDA_COPY_TILES_PLAN_CUH
#define PENCIL_CUDA_COPY_TILES_PLAN_CUH

#include "copy.cuh"

constexpr int MAX_TILE_SHARED_BYTES = 96 << 10;

enum { COLUMN, ROW, THIRD };

/* How a launch moves its tiles: see local_tiles.cu, linked_tiles.cu and gathered_tiles.cu. */
enum Method { LOCAL, LINKED, GATHERED };

constexpr int GATHERED_BYTES = 8;     /* that a thread stores at once */
constexpr int GATHERED_COLUMNS = 128; /* in a tile, at most */

/* Counts are in cells, and strides are between elements. The first job of a matrix takes all its
   blocks. The jobs after it are further sources, which need only the first three members. */
struct TileJob {
    const char *from;
    int64_t from_stride[3];
    uint32_t own_rows; /* this source's part of the destination's fastest axis */
    uint32_t cells[2];
    Divisor continued_length, row_tiles, band_tiles;
    char *to;
    int64_t to_stride[3];
    Seating seating[2]; /* for reading along columns, and for writing along rows */
    uint16_t tile[2];
    uint16_t row_step; /* less than tile[ROW] where tiles overlap */
    uint16_t pitch;    /* from row to row in shared memory: words, or over a link chunks */
    uint8_t word_bytes, square;
    uint8_t continued;   /* the direction that the third axis continues; THIRD for neither */
    uint8_t sector_mask; /* 0 unless tiles overlap */
    bool ragged;         /* rows of the destination end in sectors that nothing completes */
};

struct TileKernel {
    void (*for_few)(Batch<TileJob, FEW_JOBS>), (*for_many)(Batch<TileJob, BATCH_JOBS>);
    int shared_percent; /* of L1. Loads in flight wait in the rest. */
};

extern const TileKernel LOCAL_TILE_KERNEL, LINKED_TILE_KERNEL, GATHERED_TILE_KERNEL;

Method choose_method(const RunCopy *boxes, int count);

/* Fills in the jobs and their numbers of blocks. Returns the shared memory that a block needs. */
int64_t plan_tiles(const RunCopy *boxes, int count, Method method, TileJob *jobs, uint32_t *blocks);

#endif
