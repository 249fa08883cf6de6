/* The reduction kernel, once for each size of scalar and number of SUMS that a thread keeps.
   reduce.cuh explains the terms. */
#include "arithmetic/reduction.h"
#include "reduce.cuh"

namespace {

using Handful = uint64_t[IN_FLIGHT];

/* Hides where the pointer comes from, or the compiler works that out anew for every word. */
__device__ void step(const char *&from, int64_t stride) {
    from += stride;
    asm("" : "+l"(from));
    __builtin_assume(__isGlobal(from));
}

/* The lowest `bytes` of a word, for any number of them. The shift saturates in assembly. */
__device__ uint64_t mask_of(int bytes) {
    uint64_t rest;
    asm("shl.b64 %0, -1, %1;" : "=l"(rest) : "r"(8 * max(bytes, 0)));
    return ~rest;
}

/* load_shifted() and load_aligned() make what does not exist neutral, so that folding needs no
   conditions. A warp takes one way through them together, or it would wait for memory once for
   each. */

/* Loads the aligned part at `from` if it is wanted. In assembly, so that the compiler spends
   nothing on the value of a part that is not. */
__device__ uint32_t load_part_if(bool wanted, const char *from) {
    uint32_t part;
    asm("{.reg .pred p; setp.ne.b32 p, %2, 0; @p ld.global.b32 %0, [%1];}"
        : "=r"(part)
        : "l"(from), "r"((int)wanted));
    return part;
}

/* A word whose first `bytes` are those from `lead` bytes after `from`, a multiple of 4. Reads only
   the aligned parts that hold them. */
template <int BYTES> __device__ uint64_t load_word(const char *from, int lead, int bytes) {
    if (BYTES == WORD_BYTES)
        return bytes > 0 ? *(const uint64_t *)from : 0;
    uint32_t low = load_part_if(bytes > 0, from), middle = load_part_if(lead + bytes > 4, from + 4);
    uint32_t high = BYTES < 4 ? load_part_if(lead + bytes > 8, from + 8) : 0;
    return __funnelshift_r(low, middle, 8 * lead) |
           (uint64_t)__funnelshift_r(middle, high, 8 * lead) << 32;
}

template <int BYTES> __device__ int lead_of(const char *from) {
    return BYTES < 4 ? (uint32_t)(uintptr_t)from % 4 : 0;
}

/* Where a word has a term of each of several totals, it must be shifted into place. That is
   cheapest if all of a handful's words shift alike. Surplus sums are never used. */
template <int BYTES>
__device__ void load_shifted(const ReduceTask &task, const char *from, const Odometer &at,
                             Handful &words) {
    const Terms &terms = task.terms;
    int64_t stride = terms.piece_stride;
    int count = terms.words_at(at);
    unsigned warp = __activemask();
    bool are_whole = __all_sync(warp, count == IN_FLIGHT && terms.word_bytes == WORD_BYTES);
    if (are_whole &&
        (BYTES == WORD_BYTES || __all_sync(warp, ((uintptr_t)from | stride) % WORD_BYTES == 0))) {
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++, step(from, stride))
            words[i] = *(const uint64_t *)from;
    } else if (are_whole && stride % 4 == 0) {
        int lead = lead_of<BYTES>(from);
        from -= lead;
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++, step(from, stride))
            words[i] = load_word<BYTES>(from, lead, WORD_BYTES);
    } else {
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++, step(from, stride)) {
            int lead = i < count ? lead_of<BYTES>(from) : 0;
            uint64_t word = load_word<BYTES>(from - lead, lead, i < count ? terms.word_bytes : 0);
            words[i] = i < count ? word : task.neutral;
        }
    }
}

__device__ uint64_t load_aligned_word(const char *within) {
    return __ldg((const unsigned long long *)((uintptr_t)within & ~(uintptr_t)(WORD_BYTES - 1)));
}

/* The same, with only the bytes from `first` up to `end`. */
__device__ uint64_t load_bytes(const ReduceTask &task, const char *within, int first, int end) {
    uint64_t present = mask_of(end) & ~mask_of(first);
    uint64_t word = end > 0 ? load_aligned_word(within) : 0;
    return (word & present) | (task.neutral & ~present);
}

/* Where all terms in a word are one total's, their places do not matter. So a row is loaded as the
   aligned words that cover it, less the bytes beyond its ends. A lone term is a row too. */
__device__ void load_aligned(const ReduceTask &task, const char *from, const Odometer &at,
                             Handful &words) {
    constexpr int FAR = 1 << 20; /* beyond the end of any piece that lies in a stretch */
    const Terms &terms = task.terms;
    bool has_rows = terms.row_bytes > 0, runs_along = has_rows && terms.cut_axis == 0;
    int64_t stride = terms.piece_stride, in_row = has_rows ? at.index[0] * WORD_BYTES : 0;
    int64_t to_end = (has_rows ? terms.row_bytes : terms.word_bytes) - in_row;
    int count = terms.words_at(at);
    bool is_inside = count == IN_FLIGHT &&
                     to_end - (runs_along ? (IN_FLIGHT - 1) * stride : 0) >= WORD_BYTES &&
                     (in_row > 0 || ((uintptr_t)from | stride) % WORD_BYTES == 0);
    if (__all_sync(__activemask(), is_inside)) {
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++, step(from, stride))
            words[i] = load_aligned_word(from);
    } else if (terms.stretch_mask != 0 && runs_along) {
        /* The same as below, in fewer instructions. Short rows come this way every time. */
        int lead = (uintptr_t)from % WORD_BYTES, end = (int)min(to_end, (int64_t)FAR) + lead;
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++, step(from, stride), end -= (int)stride)
            words[i] = load_bytes(task, from, i == 0 && in_row == 0 ? lead : 0, end);
    } else {
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++, step(from, stride), to_end -= runs_along ? stride : 0) {
            int lead = (uintptr_t)from % WORD_BYTES;
            bool begins = in_row == 0 && (i == 0 || !runs_along);
            words[i] = load_bytes(task, from, begins ? lead : 0,
                                  i < count ? (int)min(to_end, (int64_t)FAR) + lead : 0);
        }
    }
}

/* The terms in a handful that go into one sum: those at PLACES places of each word. */
template <pencil_scalar SCALAR, int PLACES> struct Share {
    static constexpr int COUNT = IN_FLIGHT * PLACES;
    const Handful &words;
    int first_place;

    __device__ int first_byte(int term) const {
        return (first_place + term % PLACES) * lane_bytes(SCALAR);
    }

    __device__ uint64_t bits(int term) const {
        return words[term / PLACES] >> 8 * first_byte(term) & lane_mask(SCALAR);
    }

    /* Widens 1 or 2 bytes in one instruction. Each digit of its selector names the byte to take,
       and with 8 added stands for copies of that byte's sign. Byte 4 is a zero. */
    __device__ int small_integer(int term) const {
        uint32_t half = (uint32_t)(words[term / PLACES] >> first_byte(term) / 4 * 32);
        int low = first_byte(term) % 4, high = low + lane_bytes(SCALAR) - 1;
        int fill = lane_is_signed_integer(SCALAR) ? high + 8 : 4, value;
        int selector = low | (high > low ? high : fill) << 4 | fill << 8 | fill << 12;
        asm("prmt.b32 %0, %1, 0, %2;" : "=r"(value) : "r"(half), "r"(selector));
        return value;
    }
};

/* Small integers are many to a word, so a handful of them is first folded in 32 bits, exactly.
   Returns a total. */
template <pencil_reduce_op OP, pencil_scalar SCALAR, int PLACES>
__device__ uint64_t fold_small_integers(Share<SCALAR, PLACES> share) {
    bool has_wide_squares = OP == PENCIL_NORM2 && lane_bytes(SCALAR) == 2;
    int folded = 0;
    int64_t squares = 0;
#pragma unroll
    for (int i = 0; i < share.COUNT; i++) {
        int value = share.small_integer(i);
        if (has_wide_squares)
            squares += (int64_t)value * value;
        else if (OP == PENCIL_MIN || OP == PENCIL_MAX)
            folded = i == 0 ? value : OP == PENCIL_MIN ? min(folded, value) : max(folded, value);
        else if (OP == PENCIL_ABSMAX)
            folded = max(folded, abs(value));
        else
            folded += OP == PENCIL_NORM2 ? value * value : value;
    }
    if (reduction_total(OP, SCALAR) != PENCIL_F64)
        return (int64_t)folded;
    return bits_of_double(has_wide_squares ? (double)squares : folded);
}

/* Likewise the extreme of small reals is found in 32 bits, by instructions that pass a NaN on. */
template <pencil_reduce_op OP, pencil_scalar SCALAR, int PLACES>
__device__ uint64_t fold_small_reals(Share<SCALAR, PLACES> share) {
    float folded = 0;
#pragma unroll
    for (int i = 0; i < share.COUNT; i++) {
        uint32_t bits = (uint32_t)share.bits(i);
        float value =
            SCALAR == PENCIL_F16 ? __half2float(__ushort_as_half(bits)) : __uint_as_float(bits);
        value = OP == PENCIL_ABSMAX ? fabsf(value) : value;
        if (i == 0)
            folded = value;
        else if (OP == PENCIL_MIN)
            asm("min.NaN.f32 %0, %0, %1;" : "+f"(folded) : "f"(value));
        else
            asm("max.NaN.f32 %0, %0, %1;" : "+f"(folded) : "f"(value));
    }
    return bits_of_double(folded);
}

template <pencil_reduce_op OP, pencil_scalar SCALAR, int PLACES>
__device__ void fold_share(uint64_t &sum, double scale, Share<SCALAR, PLACES> share) {
    constexpr bool IS_EXTREME = OP == PENCIL_MIN || OP == PENCIL_MAX || OP == PENCIL_ABSMAX;
    pencil_scalar total = reduction_total(OP, SCALAR);
    if (!lane_is_real(SCALAR) && lane_bytes(SCALAR) <= 2 && OP != PENCIL_PROD) {
        sum = reduction_combine(OP, total, sum, fold_small_integers<OP>(share));
    } else if (lane_is_real(SCALAR) && lane_bytes(SCALAR) <= 4 && IS_EXTREME) {
        sum = reduction_combine(OP, total, sum, fold_small_reals<OP>(share));
    } else {
#pragma unroll
        for (int i = 0; i < share.COUNT; i++)
            sum = reduction_combine(
                OP, total, sum,
                reduction_term(OP, SCALAR, total,
                               reduction_scaled(OP, SCALAR, scale, share.bits(i))));
    }
}

/* The code for the scalar and the operation is picked anew for each handful, which costs little,
   and lets all of them share the loop around it. */
template <int BYTES, pencil_scalar SCALAR, int SUMS>
__device__ void fold(const ReduceTask &task, uint64_t (&sums)[SUMS], const Handful &words) {
    using Part = Share<SCALAR, WORD_BYTES / BYTES / SUMS>;
    switch (task.op) {
#define FOLD(OP)                                                                                   \
    case OP:                                                                                       \
        _Pragma("unroll") for (int i = 0; i < SUMS; i++)                                           \
            fold_share<OP>(sums[i], task.scale, Part{words, i});                                   \
        break;
        FOLD(PENCIL_SUM)
        FOLD(PENCIL_MEAN)
        FOLD(PENCIL_PROD)
        FOLD(PENCIL_MIN)
        FOLD(PENCIL_MAX)
        FOLD(PENCIL_ABSMAX)
        FOLD(PENCIL_NORM2)
#undef FOLD
    }
}

/* Folds `count` handfuls, from number `first` on. */
template <int BYTES, int SUMS>
__device__ void fold_strand(const ReduceTask &task, const char *from, int64_t first, int64_t count,
                            uint64_t (&sums)[SUMS]) {
    const Terms &terms = task.terms;
    Odometer at;
    at.set(terms.count, first);
#pragma unroll 1
    for (; count > 0; count--, at.advance(terms.count, task.step)) {
        Odometer place = terms.locate(at);
        const char *word = from + place.index[0] * terms.stride[0] +
                           place.index[1] * terms.stride[1] + place.index[2] * terms.stride[2];
        Handful words;
        if (SUMS == 1 && BYTES < WORD_BYTES)
            load_aligned(task, word, place, words);
        else
            load_shifted<BYTES>(task, word, place, words);
#define FOLD_IF(SCALAR)                                                                            \
    if (lane_bytes(SCALAR) == BYTES && task.scalar == SCALAR)                                      \
        fold<BYTES, SCALAR>(task, sums, words);
        FOR_EACH_LANE_SCALAR(FOLD_IF)
#undef FOLD_IF
    }
}

/* Joins the sums of each total's threads. The first of them gets the result. */
__device__ uint64_t join_strands(const ReduceTask &task, const Seat &seat, uint64_t sum) {
    __shared__ uint64_t sums[BLOCK_THREADS];
    for (int half = task.seating.across / 2; half > 0; half /= 2) {
        if (seat.cell >= half && seat.cell < 2 * half)
            sums[threadIdx.x] = sum;
        __syncthreads();
        if (seat.taken && seat.cell < half)
            sum = reduction_combine(task.op, task.total, sum,
                                    sums[threadIdx.x + half * task.seating.parts]);
    }
    return sum;
}

/* The totals that a word has terms of. */
struct Totals {
    const char *from;
    char *cell; /* of the first in the result */
    int lane;
};

/* A run's last word steps back to be whole. The totals that two words then share come out alike. */
template <int BYTES, int SUMS> __device__ Totals find_totals(const ReduceTask &task, int64_t word) {
    int64_t first = word;
    if (SUMS > 1) {
        int64_t run = word / task.run_words, in_run = (word - run * task.run_words) * SUMS;
        first = run * task.run_totals + min(in_run, task.run_totals - task.word_totals);
    }
    int64_t cell = task.lanes == 1 ? first : first / task.lanes;
    int lane = (int)(first - cell * task.lanes);
    Totals totals = {task.kept.from + lane * BYTES, task.kept.to + blockIdx.y * task.slice_stride,
                     lane};
    Odometer at;
    at.set(task.kept.count, cell);
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        totals.from += at.index[axis] * task.kept.from_stride[axis];
        totals.cell += at.index[axis] * task.kept.to_stride[axis];
    }
    return totals;
}

template <int SUMS>
__device__ void write_totals(const ReduceTask &task, const Seat &seat, bool working, Totals totals,
                             uint64_t (&sums)[SUMS]) {
#pragma unroll 1
    for (int place = 0; place < SUMS && place < task.word_totals; place++) {
        if (place > 0)
            __syncthreads();
        uint64_t sum = join_strands(task, seat, sums[0]);
        /* Registers cannot be indexed, so the sums move up instead. */
#pragma unroll
        for (int next = 1; next < SUMS; next++)
            sums[next - 1] = sums[next];
        if (working && seat.cell == 0)
            ((uint64_t *)totals.cell)[totals.lane] = sum;
        if (++totals.lane == task.lanes) {
            totals.lane = 0;
            totals.cell += task.kept.to_stride[0];
        }
    }
}

/* With many sums, a third block would leave too few registers for a handful's loads. */
template <int BYTES, int SUMS>
__global__ void __launch_bounds__(BLOCK_THREADS, SUMS > 2 ? 2 : 4)
    reduce_kernel(const __grid_constant__ ReduceTask task) {
    const Seating &seating = task.seating;
    Seat seat = seating.seat();
    int64_t word = ((int64_t)blockIdx.x * seating.lines + seat.line) * seating.parts + seat.part;
    int64_t first = blockIdx.y * task.slice_handfuls + seat.cell;
    int64_t end = min(task.handfuls, (blockIdx.y + 1) * task.slice_handfuls);
    bool working = seat.taken && word < task.words;
    Totals totals = find_totals<BYTES, SUMS>(task, word);
    uint64_t sums[SUMS];
#pragma unroll
    for (int i = 0; i < SUMS; i++)
        sums[i] = task.identity;
    if (working && first < end)
        fold_strand<BYTES>(task, totals.from, first,
                           ((end - first - 1) >> __popc(seating.across - 1)) + 1, sums);
    write_totals(task, seat, working, totals, sums);
}

struct FinishTask {
    double *totals;
    int64_t count;
    pencil_reduce_op op;
    double terms;
    bool *is_extreme;
};

__global__ void __launch_bounds__(BLOCK_THREADS) finish_kernel(const FinishTask task) {
    int64_t i = (int64_t)blockIdx.x * BLOCK_THREADS + threadIdx.x;
    bool is_extreme = false;
    if (i < task.count && task.op == PENCIL_NORM2) {
        double norm = task.totals[i] = sqrt(task.totals[i]);
        is_extreme = isinf(norm) || norm < SMALLEST_SOUND_NORM;
    } else if (i < task.count) {
        task.totals[i] /= task.terms;
    }
    if (__syncthreads_or(is_extreme) && threadIdx.x == 0)
        *task.is_extreme = true;
}

/* By the logarithm of the scalar's size, and by whether a word has terms of several totals. */
void (*const KERNELS[][2])(ReduceTask) = {{reduce_kernel<1, 1>, reduce_kernel<1, 8>},
                                          {reduce_kernel<2, 1>, reduce_kernel<2, 4>},
                                          {reduce_kernel<4, 1>, reduce_kernel<4, 2>},
                                          {reduce_kernel<8, 1>, reduce_kernel<8, 1>}};

} // namespace

pencil_status launch_reduction(Stream stream, const ReduceTask &task, int64_t slices) {
    return launch(KERNELS[__builtin_ctz(lane_bytes(task.scalar))][task.word_totals > 1],
                  "the reduce kernel", stream, {task.groups, slices}, task);
}

pencil_status cuda_finish_totals(Device *, Stream stream, double *totals, int64_t count,
                                 pencil_reduce_op op, int64_t terms, bool *is_extreme) {
    *is_extreme = false;
    if (count == 0)
        return PENCIL_OK;
    return launch(finish_kernel, "the kernel that finishes totals", stream,
                  {ceil_div(count, BLOCK_THREADS)},
                  FinishTask{totals, count, op, (double)terms, is_extreme});
}

pencil_status preload_reduce_kernel() {
    for (const auto &pair : KERNELS) {
        TRY(preload(pair[0]));
        TRY(preload(pair[1]));
    }
    return preload(finish_kernel);
}
