/* For NVRTC: the kernels around a program. task.h explains how their threads walk. The generated
   source first defines

     Real, Index                  the types of the arithmetic and of an index
     Wrapping                     an unsigned Index
     FASTEST, MIDDLE, SLOWEST     the axes, by their order in memory
     KEPT                         a bit for each axis that is kept
     LINE, BATCH, FETCHED         as in Walk
     RESULTS                      of the program
     STORES, REDUCES or COUNTS    the sink, with the constants that its part below uses

   and after this file fetch() and work(), which together are the program. */
#ifndef PENCIL_CUDA_EXPRESSION_KERNELS_CUH
#define PENCIL_CUDA_EXPRESSION_KERNELS_CUH

#include "arithmetic/reduction.h"
#include "cuda/expression/steps.cuh"

/* Aiming for more, the compiler saves registers by keeping fewer loads in flight. */
constexpr int RESIDENT_BLOCKS = 4;

#define KERNEL(name)                                                                               \
    extern "C" __global__ void __launch_bounds__(TILE_THREADS, RESIDENT_BLOCKS)                    \
        name(const __grid_constant__ ExpressionTask task)

INLINE void fetch(const ExpressionTask &task, Point point, Real *fetched);
INLINE void work(const ExpressionTask &task, Point point, const Real *fetched, Real *results);

INLINE int axis_at(int position) {
    return position == 0 ? FASTEST : position == 1 ? MIDDLE : SLOWEST;
}

INLINE bool is_kept(int dim) {
    return KEPT >> dim & 1;
}

/* Where a thread works. Its team is the block's threads that have the same kept indices. */
struct Place {
    Point first;
    Index end;       /* of its line, which may be empty */
    bool has_target; /* its kept indices are in the zone */
    unsigned team, teams, member, members;
    unsigned member_bits; /* those of threadIdx.x in which the members differ */
    int64_t slice;
};

INLINE Place find_place(const Bricks &zone) {
    Place place = {{}, 0, true, 0, 1, 0, 1, 0, 0};
    unsigned thread = threadIdx.x, block = blockIdx.x;
    int64_t slices = 1;
    bool has_points = true;
#pragma unroll
    for (int position = 0; position < 3; position++) {
        int dim = axis_at(position);
        unsigned tile = zone.tile[dim], in_tile = thread & (tile - 1);
        unsigned brick = position < 2 ? block % zone.bricks[dim] : block;
        thread >>= __popc(tile - 1);
        block /= zone.bricks[dim];
        Index length = dim == LINE ? tile * zone.line_points : tile;
        Index start = Index(zone.start[dim]) + Index(brick) * length;
        Index end = min(start + length, Index(zone.start[dim] + zone.count[dim]));
        place.first.at[dim] = start + Index(in_tile);
        has_points &= place.first.at[dim] < end;
        if (dim == LINE)
            place.end = end;
        if (is_kept(dim)) {
            place.has_target &= place.first.at[dim] < end;
            place.team += in_tile * place.teams;
            place.teams *= tile;
        } else {
            place.member_bits |= (tile - 1) * place.teams * place.members;
            place.member += in_tile * place.members;
            place.members *= tile;
            place.slice += brick * slices;
            slices *= zone.bricks[dim];
        }
    }
    place.end = has_points ? place.end : 0;
    return place;
}

/* Keeps the compiler from putting a load off until its value is used. */
INLINE void hold(Real &value) {
    if constexpr (sizeof(Real) == 4)
        asm volatile("" : "+f"((float &)value));
    else
        asm volatile("" : "+d"((double &)value));
}

/* Takes the line's points from `point` on, POINTS at a time, for as long as that many are left. */
template <int POINTS, typename Take>
INLINE void walk_on(const ExpressionTask &task, Point &point, Index end, Take take) {
    Index step = task.zone.tile[LINE];
#pragma unroll 1
    while (point.at[LINE] + (POINTS - 1) * step < end) {
        Real fetched[POINTS][FETCHED + 1], results[RESULTS];
        Point ahead = point;
#pragma unroll
        for (int i = 0; i < POINTS; i++, ahead.at[LINE] += step)
            fetch(task, ahead, fetched[i]);
#pragma unroll
        for (int i = 0; i < POINTS * FETCHED; i++)
            hold(fetched[i % POINTS][i / POINTS]);
#pragma unroll
        for (int i = 0; i < POINTS; i++, point.at[LINE] += step) {
            work(task, point, fetched[i], results);
            take(point, results);
        }
    }
}

template <typename Take>
INLINE void walk_line(const ExpressionTask &task, const Place &place, Take take) {
    Point point = place.first;
    walk_on<BATCH>(task, point, place.end, take);
    if constexpr (BATCH > 1)
        walk_on<1>(task, point, place.end, take);
}

#ifdef STORES

KERNEL(evaluate) {
    constexpr pencil_scalar TO = pencil_scalar(STORED_SCALAR);
    walk_line(task, find_place(task.zone), [&](Point point, const Real *results) {
        char *to = address(task.to, point, lane_bytes(TO));
#pragma unroll
        for (int lane = 0; lane < STORED_LANES; lane++) {
            Real value = lane < RESULTS ? results[lane] : 0;
            uint64_t bits = REAL == PENCIL_F32 ? bits_of_float(value) : bits_of_double(value);
            lane_store(TO, to + lane * lane_bytes(TO), lane_convert(REAL, TO, bits));
        }
    });
}

#endif
#ifdef REDUCES

constexpr pencil_reduce_op OP = pencil_reduce_op(REDUCE_OP);

struct Totals {
    uint64_t lanes[RESULTS];

    __device__ Totals() {
#pragma unroll
        for (int lane = 0; lane < RESULTS; lane++)
            lanes[lane] = reduction_identity(OP, PENCIL_F64);
    }

    __device__ void join(const Totals &other) {
#pragma unroll
        for (int lane = 0; lane < RESULTS; lane++)
            lanes[lane] = reduction_combine(OP, PENCIL_F64, lanes[lane], other.lanes[lane]);
    }

    /* Halves the team until one member is left, which has all and returns true. */
    __device__ bool join_team(unsigned member_bits) {
        __shared__ uint64_t handed[TILE_THREADS][RESULTS];
        bool is_left = true;
        for (unsigned bit = TILE_THREADS / 2; bit > 0; bit /= 2) {
            if (!(member_bits & bit))
                continue;
            if (is_left && (threadIdx.x & bit))
                *(Totals *)handed[threadIdx.x] = *this;
            is_left &= !(threadIdx.x & bit);
            __syncthreads();
            if (is_left)
                join(*(Totals *)handed[threadIdx.x | bit]);
        }
        return is_left;
    }
};

KERNEL(evaluate) {
    const Bricks &zone = task.zone;
    Place place = find_place(zone);
    Totals totals;
    walk_line(task, place, [&](Point, const Real *results) {
        Totals terms;
#pragma unroll
        for (int lane = 0; lane < RESULTS; lane++) {
            double value = OP == PENCIL_NORM2 ? task.scale * results[lane] : results[lane];
            terms.lanes[lane] = reduction_term(OP, PENCIL_F64, PENCIL_F64, bits_of_double(value));
        }
        totals.join(terms);
    });
    if (!totals.join_team(place.member_bits) || !place.has_target)
        return;
    int64_t partial = place.slice;
#pragma unroll
    for (int position = 2; position >= 0; position--)
        if (int dim = axis_at(position); is_kept(dim))
            partial = partial * zone.count[dim] + (place.first.at[dim] - zone.start[dim]);
    if (zone.slices > 1)
        ((Totals *)zone.partials)[partial] = totals;
    else
        ((Totals *)address(task.to, place.first, sizeof(double)))->join(totals);
}

KERNEL(join_slices) {
    const Bricks &zone = task.zone;
    unsigned across = zone.totals_across;
    int64_t total = int64_t(blockIdx.x) * across + threadIdx.x % across;
    int64_t slices = total < zone.totals ? zone.slices : 0;
    Totals totals;
#pragma unroll 8
    for (int64_t slice = threadIdx.x / across; slice < slices; slice += TILE_THREADS / across)
        totals.join(((const Totals *)zone.partials)[slice * zone.totals + total]);
    if (!totals.join_team(TILE_THREADS - across) || slices == 0)
        return;
    Point point = {};
#pragma unroll
    for (int position = 0; position < 3; position++)
        if (int dim = axis_at(position); is_kept(dim)) {
            point.at[dim] = zone.start[dim] + total % zone.count[dim];
            total /= zone.count[dim];
        }
    ((Totals *)address(task.to, point, sizeof(double)))->join(totals);
}

#endif
#ifdef COUNTS

/* Each team counts in shared memory if there is room, and adds its counts to the result once. */
template <typename Count> INLINE void count_points(const ExpressionTask &task) {
    extern __shared__ double room[];
    __shared__ unsigned strays[2];
    const Bins &rows = task.bins[0], &columns = task.bins[DIMENSIONS - 1];
    Place place = find_place(task.zone);
    int bins = rows.count * task.bins[1].count;
    int shared_bins = task.zone.shared_bytes > 0 ? bins : 0;
    Count *shared = (Count *)room + place.team * shared_bins;
    double *counts = (double *)address(task.to, place.first, sizeof(double));
    for (int bin = place.member; bin < shared_bins; bin += place.members)
        shared[bin] = 0;
    if (threadIdx.x < 2)
        strays[threadIdx.x] = 0;
    __syncthreads();
    walk_line(task, place, [&](Point, const Real *results) {
        double x = results[0], y = results[DIMENSIONS - 1];
        if (!(x >= rows.low && x <= rows.high && y >= columns.low && y <= columns.high)) {
            atomicAdd(&strays[x != x || y != y], 1U);
            return;
        }
        int bin = bins_find(&rows, x);
        if (DIMENSIONS == 2)
            bin = bin * columns.count + bins_find(&columns, y);
        Count weight = RESULTS > DIMENSIONS ? Count(results[RESULTS - 1]) : 1;
        if (shared_bins > 0)
            atomicAdd(&shared[bin], weight);
        else
            atomicAdd(&counts[bin], double(weight));
    });
    __syncthreads();
    for (int bin = place.member; bin < shared_bins; bin += place.members)
        if (shared[bin] != 0)
            atomicAdd(&counts[bin], double(shared[bin]));
    if (threadIdx.x < 2 && strays[threadIdx.x] > 0)
        atomicAdd(&task.strays[threadIdx.x], double(strays[threadIdx.x]));
}

KERNEL(evaluate) {
    if constexpr (RESULTS > DIMENSIONS)
        count_points<double>(task);
    else
        count_points<unsigned>(task);
}

#endif
#endif
