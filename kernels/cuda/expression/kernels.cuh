/* For NVRTC: the kernels around a program. task.h explains how their threads walk. The generated
   source first defines

     Real, Index                  the types of the arithmetic and of an index
     Wrapping                     an unsigned Index
     FASTEST, MIDDLE, SLOWEST     the axes, by their order in memory
     KEPT                         a bit for each axis that is kept
     LINE, BATCH, FETCHED, CREWS, RESIDENT_BLOCKS    as in Walk
     IS_SLICED                    as in Evaluation
     RESULTS                      of the program
     STORES, REDUCES or COUNTS    the sink, with the constants that its part below uses

   and after this file fetch() and work(), which together are the program. */
#ifndef PENCIL_CUDA_EXPRESSION_KERNELS_CUH
#define PENCIL_CUDA_EXPRESSION_KERNELS_CUH

#include "arithmetic/reduction.h"
#include "cuda/expression/steps.cuh"

#define KERNEL(name)                                                                               \
    extern "C" __global__ void __launch_bounds__(CREWS *TILE_THREADS, RESIDENT_BLOCKS)             \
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

/* `number` counts all bricks, or with BY_TARGET only the slices of `target`. */
template <bool BY_TARGET = false>
INLINE Place find_place(const Bricks &zone, unsigned number = blockIdx.x, unsigned target = 0) {
    Place place = {{}, 0, true, 0, 1, 0, 1, 0, 0};
    unsigned thread = threadIdx.x;
    int64_t slices = 1;
    bool has_points = true;
#pragma unroll
    for (int position = 0; position < 3; position++) {
        int dim = axis_at(position);
        unsigned tile = zone.tile[dim], in_tile = thread & (tile - 1);
        unsigned &block = BY_TARGET && is_kept(dim) ? target : number;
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

INLINE Point among_all(const ExpressionTask &task, Point point) {
#pragma unroll
    for (int dim = 0; dim < 3 && IS_SLICED; dim++)
        point.at[dim] =
            Index(task.taken_start[dim]) + point.at[dim] * Index(task.taken_stride[dim]);
    return point;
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
            fetch(task, among_all(task, ahead), fetched[i]);
#pragma unroll
        for (int i = 0; i < POINTS * FETCHED; i++)
            hold(fetched[i % POINTS][i / POINTS]);
#pragma unroll
        for (int i = 0; i < POINTS; i++, point.at[LINE] += step) {
            work(task, among_all(task, point), fetched[i], results);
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
constexpr int HANDED_LANES = RESULTS < 8 ? RESULTS : 8; /* at a time, between threads */

struct Totals {
    uint64_t lanes[RESULTS];

    __device__ __forceinline__ Totals() {
#pragma unroll
        for (int lane = 0; lane < RESULTS; lane++)
            lanes[lane] = reduction_identity(OP, PENCIL_F64);
    }

    __device__ __forceinline__ void join(const Totals &other) {
#pragma unroll
        for (int lane = 0; lane < RESULTS; lane++)
            lanes[lane] = reduction_combine(OP, PENCIL_F64, lanes[lane], other.lanes[lane]);
    }

    /* Halves the team until one member is left, which has all and returns true. */
    __device__ __forceinline__ bool join_team(unsigned member_bits) {
        __shared__ uint64_t handed[HANDED_LANES][TILE_THREADS];
#pragma unroll
        for (int first = 0; first < RESULTS; first += HANDED_LANES) {
            uint64_t *own = lanes + first;
            bool is_left = true;
            if (first > 0)
                __syncthreads();
#pragma unroll(RESULTS <= HANDED_LANES ? 8 : 1)
            for (unsigned bit = TILE_THREADS / 2; bit > 0; bit /= 2) {
                if (!(member_bits & bit))
                    continue;
#pragma unroll
                for (int i = 0; i < HANDED_LANES && first + i < RESULTS; i++)
                    if (is_left && (threadIdx.x & bit))
                        handed[i][threadIdx.x] = own[i];
                is_left &= !(threadIdx.x & bit);
                __syncthreads();
#pragma unroll
                for (int i = 0; i < HANDED_LANES && first + i < RESULTS; i++)
                    if (is_left)
                        own[i] =
                            reduction_combine(OP, PENCIL_F64, own[i], handed[i][threadIdx.x | bit]);
            }
        }
        return !(threadIdx.x & member_bits);
    }

    __device__ __forceinline__ void hand_over(const ExpressionTask &task, Point point) const {
        uint64_t *first = (uint64_t *)address(task.to, point, sizeof(double));
#pragma unroll
        for (int i = 0; i < RESULTS; i++) {
            uint64_t &total = first[i / TOTAL_LANES * task.list_stride + i % TOTAL_LANES];
            total = reduction_combine(OP, PENCIL_F64, total, lanes[i]);
        }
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
        totals.hand_over(task, place.first);
}

KERNEL(join_slices) {
    const Bricks &zone = task.zone;
    unsigned across = zone.totals_across;
    int64_t total = int64_t(blockIdx.x) * across + threadIdx.x % across;
    int64_t slices = total < zone.totals ? zone.slices : 0;
    Totals totals;
#pragma unroll(RESULTS <= HANDED_LANES ? 8 : 1)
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
    totals.hand_over(task, point);
}

#endif
#ifdef COUNTS

constexpr int HISTOGRAMS = RESULTS > DIMENSIONS ? RESULTS - DIMENSIONS : 1;
constexpr int THREADS = CREWS * TILE_THREADS;

INLINE int thread_in_block() {
    return CREWS > 1 ? threadIdx.y * TILE_THREADS + threadIdx.x : threadIdx.x;
}

/* Uneven bins are searched, which is quicker in shared memory. Moves `room` past what it takes. */
INLINE Bins hold_edges(Bins bins, double *&room) {
    if constexpr (HOLDS_EDGES) {
        for (int edge = thread_in_block(); edge <= bins.count; edge += THREADS)
            room[edge] = bins.edges[edge];
        bins.edges = room;
        room += bins.count + 1;
    }
    return bins;
}

/* `shared` is the team's first copy of the first count, and counts lie `apart`. */
template <typename Count>
INLINE void hand_over(const ExpressionTask &task, const Place &place, const Count *shared,
                      int apart) {
    int bins = task.bins[0].count * task.bins[1].count, copies = task.zone.copies;
    double *counts = (double *)address(task.to, place.first, sizeof(double));
    for (int i = 0; i < HISTOGRAMS; i++, counts += task.list_stride)
        for (int bin = threadIdx.y * place.members + place.member; bin < bins;
             bin += CREWS * place.members) {
            Count sum = 0;
            for (int copy = 0; copy < copies; copy++) /* each from another bank on */
                sum += shared[(i * bins + bin) * apart + ((bin + copy) & (copies - 1))];
            if (sum != 0)
                atomicAdd(&counts[bin], double(sum));
        }
}

/* Each team counts in shared memory if there is room, and adds its counts to the result once. */
template <typename Count> INLINE void count_points(const ExpressionTask &task) {
    extern __shared__ double memory[];
    __shared__ unsigned strays[2];
    const Bricks &zone = task.zone;
    double *room = memory;
    const Bins rows = hold_edges(task.bins[0], room);
    const Bins columns = DIMENSIONS == 2 ? hold_edges(task.bins[1], room) : rows;
    unsigned targets = zone.targets, target = blockIdx.x % targets;
    const Place home = find_place<true>(zone, 0, target);
    int bins = rows.count * task.bins[1].count, apart = home.teams * zone.copies;
    for (int i = thread_in_block(); i < HISTOGRAMS * apart * bins; i += THREADS)
        ((Count *)room)[i] = 0;
    if (thread_in_block() < 2)
        strays[threadIdx.x] = 0;
    __syncthreads();
    Count *teams = (Count *)room + home.team * zone.copies;
    Count *own = teams + (home.member & (zone.copies - 1));
    auto count = [&](Point point, const Real *results) {
        double x = results[0], y = results[DIMENSIONS - 1];
        if (!(x >= rows.low && x <= rows.high && y >= columns.low && y <= columns.high)) {
            atomicAdd(&strays[x != x || y != y], 1U);
            return;
        }
        int bin = bins_find(&rows, x);
        if (DIMENSIONS == 2)
            bin = bin * columns.count + bins_find(&columns, y);
#pragma unroll
        for (int i = 0; i < HISTOGRAMS; i++) {
            Count weight = RESULTS > DIMENSIONS ? Count(results[RESULTS - HISTOGRAMS + i]) : 1;
            if (zone.copies > 0)
                atomicAdd(&own[(i * bins + bin) * apart], weight);
            else
                atomicAdd((double *)address(task.to, point, sizeof(double)) + i * task.list_stride +
                              bin,
                          double(weight));
        }
    };
    for (unsigned slice = blockIdx.x / targets * CREWS + threadIdx.y; slice < zone.slices;
         slice += gridDim.x / targets * CREWS)
        walk_line(task, find_place<true>(zone, slice, target), count);
    __syncthreads();
    if (zone.copies > 0)
        hand_over(task, find_place<true>(zone, 0, target), teams, apart);
    if (thread_in_block() < 2 && strays[threadIdx.x] > 0)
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
