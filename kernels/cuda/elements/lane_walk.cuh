/* How the kernels that compute each lane go over a box. Threads lie along the fastest axis of
   memory, one to a lane. Each finds its first cell once and then strides, along the row where rows
   are long and else from row to row, so that thin boxes cost no more than cubes. */
#ifndef PENCIL_CUDA_ELEMENTS_LANE_WALK_CUH
#define PENCIL_CUDA_ELEMENTS_LANE_WALK_CUH

#include "arithmetic/box_copy.h"
#include "arithmetic/lane.h"
#include "cuda/launch.cuh"

constexpr int THREAD_CELLS = 32;

/* Triples are in the order of `axes`. */
struct LaneWalk {
    int axes[3];
    int64_t count[3];
    Divisor blocks[3];
    int block_cells[3];
    Seating seating; /* a part is a lane */
    int along, step; /* the axis on which a thread strides, and by how many cells */
};

/* One thread's lanes. */
struct Path {
    int64_t first[3];
    int lane, cells;

    __device__ int64_t offset(const int64_t stride[3]) const {
        return first[0] * stride[0] + first[1] * stride[1] + first[2] * stride[2];
    }
};

/* Cells, with strides in a walk's order. */
struct Memory {
    char *data;
    int64_t stride[3];
    pencil_dtype dtype;

    __device__ char *first_lane(const Path &path) const {
        return data + path.offset(stride) + path.lane * lane_bytes(dtype.scalar);
    }
};

__device__ inline Path find_path(const LaneWalk &walk) {
    Seat seat = walk.seating.seat();
    Path path = {{seat.cell, seat.line, 0}, seat.part, 0};
    uint32_t block = blockIdx.x;
    bool inside = seat.taken;
#pragma unroll
    for (int i = 0; i < 3; i++) {
        path.first[i] += (int64_t)walk.blocks[i].take(block) * walk.block_cells[i];
        inside &= path.first[i] < walk.count[i];
    }
    int64_t left = walk.count[walk.along] - (walk.along == 0 ? path.first[0] : path.first[1]);
    if (inside)
        path.cells = ((int)min(left, (int64_t)THREAD_CELLS * walk.step) - 1) / walk.step + 1;
    return path;
}

/* `cells` is not empty. Returns the number of blocks. */
inline int64_t plan_walk(const Cells &cells, LaneWalk &walk) {
    const int64_t *count = cells.box.count;
    int *axes = walk.axes;
    axes_by_stride(count, cells.stride, axes);
    /* Lines no longer than a warp, or a quarter of the row, leave few threads idle at its end. */
    walk.seating =
        Seating::of(min64(count[axes[0]], max64(32, count[axes[0]] / 4)), cells.dtype.lanes);
    int across = walk.seating.across, lines = walk.seating.lines;
    if (count[axes[1]] < min64(count[axes[2]], lines * THREAD_CELLS / 2)) {
        int longer = axes[2];
        axes[2] = axes[1];
        axes[1] = longer;
    }
    int64_t row_steps = count[axes[0]] / across;
    walk.along = row_steps >= min64(count[axes[1]] / lines, THREAD_CELLS) ? 0 : 1;
    const int seats[3] = {across, lines, 1};
    walk.step = seats[walk.along];
    int64_t blocks = 1;
    for (int i = 0; i < 3; i++) {
        walk.count[i] = count[axes[i]];
        walk.block_cells[i] = seats[i] * (i == walk.along ? THREAD_CELLS : 1);
        walk.blocks[i] = Divisor::of(ceil_div(walk.count[i], walk.block_cells[i]));
        blocks *= walk.blocks[i].value;
    }
    return blocks;
}

inline Memory memory_of(const Cells &cells, const LaneWalk &walk) {
    const int64_t *stride = cells.stride;
    return {cells.data,
            {stride[walk.axes[0]], stride[walk.axes[1]], stride[walk.axes[2]]},
            cells.dtype};
}

#endif
