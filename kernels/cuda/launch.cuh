/* Checked CUDA calls, the one launch helper, and the index arithmetic that kernels share. Every
   kernel takes one struct, runs BLOCK_THREADS threads a block unless it says otherwise, and
   addresses memory in 64 bits. */
#ifndef PENCIL_CUDA_LAUNCH_CUH
#define PENCIL_CUDA_LAUNCH_CUH

#include "base/failure.h"
#include "device.h"

#include <cuda_runtime.h>

constexpr int BLOCK_THREADS = 256, WARP_THREADS = 32;
constexpr int MAX_PARAMETER_BYTES = CUDART_VERSION >= 12010 ? 32764 : 4096;

/* Records a failure of `call`, and leaves no last error for the caller's own CUDA code to find. */
pencil_status cuda_status(cudaError_t error, const char *call);

/* For clean-up, which must not overwrite the failure that led to it. */
void cuda_discard(cudaError_t error);

#define CUDA_STATUS(function, ...) cuda_status(function(__VA_ARGS__), #function)
#define CUDA_TRY(function, ...) TRY(CUDA_STATUS(function, __VA_ARGS__))

/* Blocks start in the order of x, then y. */
struct Grid {
    int64_t x, y = 1;
};

constexpr int64_t MAX_GRID_X = INT32_MAX, MAX_GRID_Y = UINT16_MAX;

/* Where a kernel is launched. One that starts early is set going while the kernel before it is
   still ending, which saves some 2 us. It must begin with await_earlier_kernels(). */
struct Start {
    Stream stream;
    bool is_early;

    Start(Stream stream, bool is_early = false) : stream(stream), is_early(is_early) {}
};

__device__ inline void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

template <typename Task>
pencil_status launch(void (*kernel)(Task), const char *name, Start start, Grid grid,
                     const Task &task, size_t shared_bytes = 0, int threads = BLOCK_THREADS) {
    static_assert(sizeof task <= MAX_PARAMETER_BYTES);
    if (grid.x > MAX_GRID_X || grid.y > MAX_GRID_Y)
        return FAIL(PENCIL_INVALID, "%s would need %lld x %lld blocks, more than CUDA allows", name,
                    (long long)grid.x, (long long)grid.y);
    void *arguments[] = {const_cast<Task *>(&task)};
    cudaLaunchAttribute early = {};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {dim3((unsigned)grid.x, (unsigned)grid.y),
                                 dim3(threads),
                                 shared_bytes,
                                 (cudaStream_t)start.stream,
                                 &early,
                                 start.is_early};
    return cuda_status(cudaLaunchKernelExC(&config, (const void *)kernel, arguments), name);
}

/* CUDA loads a kernel at its first use. Asking about it is one, so no timed launch pays for it. */
template <typename Task> pencil_status preload(void (*kernel)(Task)) {
    cudaFuncAttributes attributes;
    return CUDA_STATUS(cudaFuncGetAttributes, &attributes, (const void *)kernel);
}

/* For n >= 1. */
inline int64_t floor_power_of_two(int64_t n) {
    return INT64_C(1) << (63 - __builtin_clzll(n));
}

inline int64_t ceil_power_of_two(int64_t n) {
    return floor_power_of_two(2 * n - 1);
}

inline int longest_axis(const int64_t count[3]) {
    int axis = count[1] > count[0];
    return count[2] > count[axis] ? 2 : axis;
}

/* The largest power of two, up to `limit`, that divides every number ORed into `bits`. */
inline int common_alignment(uint64_t bits, int limit) {
    return 1 << __builtin_ctzll(bits | limit);
}

/* Divides numbers below 2^31 by a multiplication and a shift. A real division takes a GPU some
   twenty dependent instructions, during which the thread has no load in flight. */
struct Divisor {
    uint32_t value, reciprocal, shift;

    static Divisor of(int64_t value) {
        uint32_t shift = __builtin_ctzll(ceil_power_of_two(value));
        return {(uint32_t)value, (uint32_t)ceil_div(INT64_C(1) << (31 + shift), value), shift};
    }

    /* Returns the remainder, and leaves the quotient in `n`. */
    __device__ uint32_t take(uint32_t &n) const {
        uint32_t whole = n;
        n = __umulhi(2 * whole, reciprocal) >> shift;
        return whole - n * value;
    }
};

struct Seat {
    int part, cell, line;
    bool taken; /* false for the threads left over after the last whole line */
};

/* Arranges a block's threads in lines of `across` cells, with `parts` threads to a cell. */
struct Seating {
    uint16_t parts, across, lines;
    uint16_t reciprocal; /* 2^15 / parts, rounded up */

    /* A line is a power of two of cells, and covers `cells` if it can. */
    static Seating of(int64_t cells, int parts) {
        int64_t across = min64(ceil_power_of_two(cells), floor_power_of_two(BLOCK_THREADS / parts));
        return {(uint16_t)parts, (uint16_t)across, (uint16_t)(BLOCK_THREADS / parts / across),
                (uint16_t)ceil_div(1 << 15, parts)};
    }

    __device__ Seat seat() const {
        int cells = threadIdx.x * reciprocal >> 15, line = cells >> __popc(across - 1);
        return {(int)threadIdx.x - cells * parts, cells & (across - 1), line, line < lines};
    }
};

constexpr int MAX_SEAT_PARTS = 128; /* for which `reciprocal` is exact */

#endif
