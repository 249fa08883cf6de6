/* NVRTC has no system headers, and a node need not have CUDA's. This stands for all of them, with
   the little that the kernels' headers use. */
#ifndef PENCIL_CUDA_EXPRESSION_SYSTEM_CUH
#define PENCIL_CUDA_EXPRESSION_SYSTEM_CUH

typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;

#define UINT64_MAX (~0ULL)
#define HUGE_VAL __longlong_as_double(0x7ffLL << 52)

/* An f16 stays its bits. */
#define __ushort_as_half(bits) (bits)
#define __half_as_ushort(half) (half)

static __device__ inline float __half2float(uint16_t half) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
    return value;
}

static __device__ inline uint16_t __double2half(double value) {
    uint16_t half;
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(half) : "d"(value));
    return half;
}

#endif
