/* One kernel for all work that loads something for each item of a box, and then stores it. `Work`
   has

       BATCH                  the items that a thread takes
       Value load(at)
       void store(at, Value)

   A thread's items lie in one row, so what depends on at[1] and at[2] is computed once, and all are
   loaded before the first is stored, so that enough loads are in flight. */
#ifndef PENCIL_CUDA_TRANSFORMS_ITEMS_CUH
#define PENCIL_CUDA_TRANSFORMS_ITEMS_CUH

#include "cuda/launch.cuh"

template <typename Work> struct Items {
    Work work;
    int64_t row_items, row_threads;
    int64_t start[3]; /* of this launch's threads */
    Divisor across[2];
    uint32_t threads;
};

template <typename Work>
__global__ void __launch_bounds__(BLOCK_THREADS)
    items_kernel(const __grid_constant__ Items<Work> items) {
    uint32_t thread = blockIdx.x * BLOCK_THREADS + threadIdx.x;
    if (thread >= items.threads)
        return;
    const int64_t i = items.start[0] + items.across[0].take(thread);
    const int64_t j = items.start[1] + items.across[1].take(thread), k = items.start[2] + thread;
    typename Work::Value values[Work::BATCH];
#pragma unroll
    for (int item = 0; item < Work::BATCH; item++) {
        /* Past the row's end it loads its first item again, which spares a branch. */
        const int64_t next = i + item * items.row_threads;
        const int64_t at[3] = {next < items.row_items ? next : i, j, k};
        values[item] = items.work.load(at);
    }
#pragma unroll
    for (int item = 0; item < Work::BATCH; item++) {
        const int64_t at[3] = {i + item * items.row_threads, j, k};
        if (at[0] < items.row_items)
            items.work.store(at, values[item]);
    }
}

template <typename Work>
pencil_status launch_items(const char *name, Stream stream, const int64_t count[3],
                           const Work &work) {
    constexpr int64_t MOST_THREADS = 1 << 30; /* which a Divisor can take */
    const int order[3] = {0, 1, 2};
    const Box all = {{0, 0, 0}, {ceil_div(count[0], Work::BATCH), count[1], count[2]}};
    for (int64_t done = 0; done < volume(all.count);) {
        Box part = box_next_run(all, order, done, MOST_THREADS);
        Items<Work> items = {work,
                             count[0],
                             all.count[0],
                             {part.start[0], part.start[1], part.start[2]},
                             {Divisor::of(part.count[0]), Divisor::of(part.count[1])},
                             (uint32_t)volume(part.count)};
        TRY(launch(items_kernel<Work>, name, stream, {ceil_div(items.threads, BLOCK_THREADS)},
                   items));
        done += items.threads;
    }
    return PENCIL_OK;
}

#endif
