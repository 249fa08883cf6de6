/* Loads and prefetches that steer L2, for the copy kernels. */
#ifndef PENCIL_CUDA_CACHE_HINTS_CUH
#define PENCIL_CUDA_CACHE_HINTS_CUH

#include <stdint.h>
#include <string.h>

constexpr int SECTOR_BYTES = 32, LINE_BYTES = 128;

/* Copies well past the size of L2 measure a few percent faster if it evicts the lines that they
   read last, and so those that they write first. Smaller copies measure slower that way. */
constexpr int64_t STREAMING_BYTES = 96 << 20;

struct Reader {
    uint64_t policy;

    __device__ explicit Reader(bool streaming) {
        if (streaming)
            asm("createpolicy.fractional.L2::evict_last.b64 %0;" : "=l"(policy));
        else
            asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(policy));
    }

    template <typename Word> __device__ Word load(const char *from) const {
        uint32_t parts[4];
        if constexpr (sizeof(Word) == 16)
            asm volatile("ld.global.L2::cache_hint.v4.b32 {%0, %1, %2, %3}, [%4], %5;"
                         : "=r"(parts[0]), "=r"(parts[1]), "=r"(parts[2]), "=r"(parts[3])
                         : "l"(from), "l"(policy));
        else if constexpr (sizeof(Word) == 8)
            asm volatile("ld.global.L2::cache_hint.v2.b32 {%0, %1}, [%2], %3;"
                         : "=r"(parts[0]), "=r"(parts[1])
                         : "l"(from), "l"(policy));
        else if constexpr (sizeof(Word) == 4)
            asm volatile("ld.global.L2::cache_hint.b32 %0, [%1], %2;"
                         : "=r"(parts[0])
                         : "l"(from), "l"(policy));
        else
            parts[0] = *(const Word *)from;
        Word word;
        memcpy(&word, parts, sizeof word);
        return word;
    }

    /* Starts a copy of 4 or 8 bytes into shared memory, which await_loads() completes. */
    template <typename Word> __device__ void load_async(Word *to, const char *from) const {
        asm volatile("cp.async.ca.shared.global.L2::cache_hint [%0], [%1], %2, %3;" ::"r"(
                         (uint32_t)__cvta_generic_to_shared(to)),
                     "l"(from), "n"(sizeof(Word)), "l"(policy));
    }
};

/* Starts a copy into shared memory of the first `bytes` of an aligned chunk of 16; the rest become
   zeros. It goes through L1, without which two chunks of a sector may each fetch it. It takes no
   policy: with one, CUDA 13.0 can compile this into an illegal instruction. */
__device__ inline void load_chunk_async(void *to, const char *from, int bytes) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(
                     (uint32_t)__cvta_generic_to_shared(to)),
                 "l"(from), "r"(bytes));
}

__device__ inline void await_loads() {
    asm volatile("cp.async.wait_all;" ::: "memory");
}

/* Where a row of the destination begins or ends within a sector, that sector is never written
   whole. Fetching it ahead is cheaper than leaving L2 to merge it with memory afterwards. */
__device__ inline void prefetch_if_partial(const char *row_edge) {
    if ((uintptr_t)row_edge % SECTOR_BYTES != 0)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(row_edge - 1));
}

#endif
