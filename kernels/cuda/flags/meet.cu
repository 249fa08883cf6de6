/* A meeting is a kernel of its own, with a thread for each peer. Were it part of the copy, every
   block would spin, and could keep the kernel that it waits for off the GPU.

   In CUDA's memory model, all that came earlier on the stream happens before this kernel. Its store
   releases that at system scope, and the peer's load acquires it for all that comes later on the
   peer's stream. So one meeting shows a source to its readers, and a second one shows its owner
   that they have finished. */
#include "cuda/cuda_device.cuh"

namespace {

constexpr int EAGER_LOOKS = 4096; /* a millisecond or so, before the thread starts to nap */
constexpr int NAP_NS = 1000, LOOKS_PER_CHECK = 256;

__device__ void release(uint64_t *flag, uint64_t word) {
    asm volatile("st.release.sys.u64 [%0], %1;" ::"l"(flag), "l"(word) : "memory");
}

__device__ uint64_t acquire(const uint64_t *flag) {
    uint64_t word;
    asm volatile("ld.acquire.sys.u64 %0, [%1];" : "=l"(word) : "l"(flag) : "memory");
    return word;
}

__device__ int64_t clock_ns() {
    int64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

__device__ Trouble await(const Meeting &meeting, const Flag &flag, uint64_t word) {
    int64_t start_ns = 0;
    for (int64_t looks = 0;; looks++) {
        uint64_t heard = acquire(&flag.heard);
        if (!flag_is_behind(heard, word))
            return flag_trouble(heard, word);
        if (looks < EAGER_LOOKS)
            continue;
        __nanosleep(NAP_NS);
        if (looks == EAGER_LOOKS)
            start_ns = clock_ns();
        if (looks % LOOKS_PER_CHECK != 0)
            continue;
        if (*meeting.trouble != TROUBLE_NONE)
            return TROUBLE_CALLED_OFF;
        if (clock_ns() - start_ns > meeting.patience_ns)
            return TROUBLE_TIMED_OUT;
    }
}

__global__ void __launch_bounds__(MOST_FLAG_RANKS) meet_kernel(const Meeting meeting) {
    await_earlier_kernels();
    if (!(meeting.peers >> threadIdx.x & 1))
        return;
    Flag &flag = meeting.flags->peers[threadIdx.x];
    volatile uint32_t &is_troubled = meeting.flags->is_troubled;
    uint64_t word = flag_word(++flag.meetings, meeting.signature);
    if (is_troubled)
        return release(&flag.theirs->heard, FLAG_TROUBLED);
    release(&flag.theirs->heard, word);
    Trouble trouble = await(meeting, flag, word);
    if (trouble == TROUBLE_NONE)
        return;
    is_troubled = true;
    if (*meeting.trouble == TROUBLE_NONE)
        *meeting.trouble = trouble;
}

} // namespace

pencil_status cuda_meet(Device *device, Stream stream, const Meeting *meeting) {
    if (meeting->peers == 0)
        return PENCIL_OK;
    int threads = meeting->peers >> WARP_THREADS ? MOST_FLAG_RANKS : WARP_THREADS;
    return launch(meet_kernel, "the meeting kernel", early_start(device, stream), {1}, *meeting, 0,
                  threads);
}

/* A kernel that was compiled for an older GPU does not wait in await_earlier_kernels(). Graphs
   take early starts since CUDA 12.3. */
pencil_status preload_meet_kernel(CudaDevice *gpu) {
    cudaFuncAttributes attributes;
    int driver;
    CUDA_TRY(cudaFuncGetAttributes, &attributes, (const void *)meet_kernel);
    CUDA_TRY(cudaDriverGetVersion, &driver);
    gpu->starts_early = attributes.ptxVersion >= 90 && min64(driver, CUDART_VERSION) >= 12030;
    return PENCIL_OK;
}
