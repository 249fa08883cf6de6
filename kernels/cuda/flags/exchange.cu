/* An exchange is three kernels, and launching one costs the host 3 to 5 us, which is longer than a
   small one runs. A graph of all three costs it 1.5. So a small exchange that keeps coming is made
   a graph. That holds only the kernels' arguments, and is right whenever the same ones come again.
 */
#include "base/fingerprint.h"
#include "cuda/cuda_device.cuh"

#include <stddef.h>
#include <stdlib.h>

constexpr int KEPT_EXCHANGES = 256;
/* Beyond this the GPU sets the pace, and a graph costs it 2 us more than the launches do. */
constexpr int64_t MOST_GRAPH_BYTES = 1 << 20;
constexpr int USES_BEFORE_GRAPH = 4; /* making one takes as long as some ten launches */

struct ExchangeCache {
    uint64_t keys[KEPT_EXCHANGES];
    int64_t uses[KEPT_EXCHANGES];
    cudaGraphExec_t graphs[KEPT_EXCHANGES];
    int next_evicted;
    cudaStream_t recorder;
};

namespace {

uint64_t key_of(const Exchange &exchange) {
    uint64_t key = exchange.element_bytes;
    for (const Meeting &meeting : exchange.meetings) {
        const uint64_t words[] = {(uintptr_t)meeting.flags, meeting.peers, meeting.signature,
                                  (uint64_t)meeting.patience_ns, (uintptr_t)meeting.trouble};
        key = FINGERPRINT(key, words);
    }
    for (int i = 0; i < exchange.count; i++)
        key = fingerprint(key, &exchange.boxes[i], offsetof(BoxCopy, is_one_of_many));
    return key;
}

pencil_status launch_each(Device *device, Stream stream, const Exchange &exchange) {
    TRY(cuda_meet(device, stream, &exchange.meetings[0]));
    pencil_status copied =
        cuda_copy_boxes(device, stream, exchange.boxes, exchange.count, exchange.element_bytes);
    TRY(cuda_meet(device, stream, &exchange.meetings[1]));
    return copied;
}

/* NULL if that fails, which only costs time. */
cudaGraphExec_t make_graph(Device *device, cudaStream_t recorder, const Exchange &exchange) {
    DespiteCapture allowed;
    cudaGraph_t graph = NULL;
    cudaGraphExec_t runnable = NULL;
    if (CUDA_STATUS(cudaStreamBeginCapture, recorder, cudaStreamCaptureModeRelaxed) != PENCIL_OK)
        return NULL;
    pencil_status recorded = launch_each(device, recorder, exchange);
    cuda_discard(cudaStreamEndCapture(recorder, &graph));
    if (graph && recorded == PENCIL_OK)
        cuda_discard(cudaGraphInstantiateWithFlags(&runnable, graph, 0));
    if (graph)
        cuda_discard(cudaGraphDestroy(graph));
    return runnable;
}

/* CUDA lets a graph that is still queued run to its end. */
void evict(ExchangeCache &cache, int place) {
    if (cache.graphs[place])
        cuda_discard(cudaGraphExecDestroy(cache.graphs[place]));
    cache.graphs[place] = NULL;
    cache.uses[place] = 0;
}

int place_of(ExchangeCache &cache, uint64_t key) {
    for (int place = 0; place < KEPT_EXCHANGES; place++)
        if (cache.keys[place] == key)
            return place;
    int place = cache.next_evicted;
    cache.next_evicted = (place + 1) % KEPT_EXCHANGES;
    evict(cache, place);
    cache.keys[place] = key;
    return place;
}

} // namespace

pencil_status cuda_exchange(Device *device, Stream stream, const Exchange *exchange) {
    int64_t elements = 0;
    for (int i = 0; i < exchange->count; i++)
        elements += volume(exchange->boxes[i].count);
    if (elements * exchange->element_bytes > MOST_GRAPH_BYTES)
        return launch_each(device, stream, *exchange);
    ExchangeCache &cache = *static_cast<CudaDevice *>(device)->exchanges;
    int place = place_of(cache, key_of(*exchange));
    if (++cache.uses[place] == USES_BEFORE_GRAPH)
        cache.graphs[place] = make_graph(device, cache.recorder, *exchange);
    return cache.graphs[place]
               ? CUDA_STATUS(cudaGraphLaunch, cache.graphs[place], (cudaStream_t)stream)
               : launch_each(device, stream, *exchange);
}

pencil_status exchanges_open(CudaDevice *gpu) {
    gpu->exchanges = (ExchangeCache *)calloc(1, sizeof(ExchangeCache));
    if (!gpu->exchanges)
        return FAIL_NO_MEMORY("the CUDA device", sizeof(ExchangeCache), -1);
    return CUDA_STATUS(cudaStreamCreateWithFlags, &gpu->exchanges->recorder, cudaStreamNonBlocking);
}

void exchanges_close(CudaDevice *gpu) {
    for (int place = 0; gpu->exchanges && place < KEPT_EXCHANGES; place++)
        evict(*gpu->exchanges, place);
    if (gpu->exchanges && gpu->exchanges->recorder)
        cuda_discard(cudaStreamDestroy(gpu->exchanges->recorder));
    free(gpu->exchanges);
}
