/* What the two copy kernels share: the form of a box, and the batch that puts many in one launch.

   A batch deals its blocks in rounds, each of which holds the same fraction of every job. So all
   peers are read at once, and boxes that share a sector of the destination reach it together,
   while it is still in L2; half a sector that goes to memory costs a read-modify-write. */
#ifndef PENCIL_CUDA_COPY_CUH
#define PENCIL_CUDA_COPY_CUH

#include "cache_hints.cuh"
#include "cuda/cuda_device.cuh"

#include <string.h>

/* The row kernel also takes the halos of four fields, where parameters can hold so many. */
constexpr int BATCH_JOBS = 26; /* a whole halo update */
constexpr int MOST_ROW_JOBS = MAX_PARAMETER_BYTES > 4096 ? 4 * BATCH_JOBS : BATCH_JOBS;
constexpr int FEW_JOBS = 8; /* a launch with fewer parameters is quicker */
constexpr int VECTOR_BYTES = 16;
constexpr int64_t MAX_BOX_WORDS = 1 << 30; /* lets kernels count within a box in 32 bits */

/* A box of runs: bytes that are consecutive on both sides. Axes are by rising destination stride,
   and those of a single run come last, with strides of 0. */
struct RunCopy : BoxCopy {
    int64_t run_bytes;
    int from_fastest;

    int64_t bytes() const {
        return volume(count) * run_bytes;
    }

    /* The widest access that divides every address and length. */
    int word_bytes() const {
        uint64_t bits = (uintptr_t)from | (uintptr_t)to | run_bytes;
        for (int axis = 0; axis < 3; axis++)
            bits |= from_stride[axis] | to_stride[axis];
        return common_alignment(bits, VECTOR_BYTES);
    }
};

/* Each takes boxes of at most MAX_BOX_WORDS, sorted by destination, and launches once: 1 to
   MOST_ROW_JOBS of them, and 1 to BATCH_JOBS. */
pencil_status copy_rows(Start start, const RunCopy *boxes, int count);
pencil_status copy_tiles(Start start, const RunCopy *boxes, int count);

template <typename Job, int JOBS> struct Batch {
    Job jobs[JOBS];
    uint32_t blocks[JOBS];
    uint32_t round_ends[JOBS]; /* where each job's places in a round end */
    int rounds_shift;
    bool streaming;

    /* Returns the grid: a place in x, a round in y. Few of its blocks find no work. */
    Grid deal(const RunCopy *boxes, int count) {
        constexpr int PLACES = 16; /* at least, for the average job in each round */
        int64_t bytes = 0, total = 0, working = 0, places = 0;
        for (int job = 0; job < count; job++) {
            bytes += boxes[job].bytes();
            total += blocks[job];
            working += blocks[job] > 0;
        }
        streaming = bytes >= STREAMING_BYTES;
        int64_t rounds = floor_power_of_two(min64(ceil_div(total, PLACES * working), MAX_GRID_Y));
        rounds_shift = __builtin_ctzll(rounds);
        for (int job = 0; job < count; job++) {
            places += ceil_div(blocks[job], rounds);
            round_ends[job] = (uint32_t)places;
        }
        return {places, rounds};
    }

    /* Once it is dealt. Long copies have nothing to gain from an early start. */
    Start start_as(Start wanted) const {
        return {wanted.stream, wanted.is_early && !streaming};
    }

    /* Finds this block's job, and its number among that job's blocks. False if it has none.
       Every copy kernel begins with this. */
    __device__ bool locate(int &job, uint32_t &block) const {
        if (!streaming)
            await_earlier_kernels();
        uint32_t first_place = 0;
        for (job = 0; blockIdx.x >= round_ends[job]; job++)
            first_place = round_ends[job];
        uint64_t done = (uint64_t)blockIdx.y * blocks[job];
        block = (uint32_t)(done >> rounds_shift) + blockIdx.x - first_place;
        return block < (uint32_t)((done + blocks[job]) >> rounds_shift);
    }
};

/* N scalars that move as one access. */
template <typename Scalar, int N> struct alignas(sizeof(Scalar) * N) Vector { Scalar at[N]; };

#endif
