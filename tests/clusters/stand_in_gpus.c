/* Linked with --wrap in place of the CUDA device: the host's, dressed as STAND_IN_GPUS GPUs. It
   aborts when used from a thread in which it is not current. STAND_IN_PEERS makes the peers' memory
   `isolated`, as Slurm can; `stale`, with every third address already mapped; `corrupt` to read, as
   an IOMMU can; or `slow`. With `stuck`, mapping it never returns; with `deaf`, flags that are
   written there never arrive. STAND_IN_NVRTC=absent leaves it unable to run expressions. Each has
   STAND_IN_GPU_BYTES of memory, unless a variable of that name says otherwise. */
#include "stand_in_gpus.h"

#include "base/failure.h"
#include "device.h"
#include "expression.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MOST_RANGES = 4096, SLOW_BYTES_PER_US = 20 };

typedef struct {
    const char *data;
    int64_t bytes;
} Range;

_Thread_local void *current_stand_in;
static const DeviceOps *host;
static DeviceOps dressed;
static Range own[MOST_RANGES], peers[MOST_RANGES];

static bool peers_are(const char *how) {
    const char *setting = getenv("STAND_IN_PEERS");
    return setting && strcmp(setting, how) == 0;
}

/* With NULL, an unused one. */
static Range *find(Range *ranges, const void *data) {
    for (Range *range = ranges; range < ranges + MOST_RANGES; range++)
        if (data ? (uintptr_t)data - (uintptr_t)range->data < (uintptr_t)range->bytes
                 : !range->data)
            return range;
    return NULL;
}

static void forget(Range *ranges, const void *data) {
    Range *range = data ? find(ranges, data) : NULL;
    if (range)
        *range = (Range){0};
}

bool is_stand_in_gpu_memory(const void *data) {
    return data && find(own, data);
}

static void *enter(Device *device) {
    void *previous = current_stand_in;
    current_stand_in = device;
    return previous;
}

static void leave(void *previous) {
    current_stand_in = previous;
}

static Device *current(Device *device) {
    if (device != current_stand_in) {
        fputs("stand-in: a GPU was used by a thread in which it is not current\n", stderr);
        abort();
    }
    return device;
}

static pencil_status free_bytes(Device *device, int64_t *bytes) {
    current(device);
    const char *setting = getenv("STAND_IN_GPU_BYTES");
    *bytes = setting ? strtoll(setting, NULL, 10) : STAND_IN_GPU_BYTES;
    return PENCIL_OK;
}

static pencil_status allocate(Device *device, AllocationKind kind, int64_t bytes, Allocation *out) {
    TRY(host->allocate(current(device), ALLOCATE_SPARSE, bytes, out));
    if (kind != ALLOCATE_PINNED)
        *find(own, NULL) = (Range){out->data, bytes};
    return PENCIL_OK;
}

static void release(Device *device, Allocation *allocation) {
    forget(own, allocation->data);
    host->release(current(device), allocation);
}

static pencil_status map(Device *device, const ShareHandle *handle, int64_t bytes, char **data) {
    while (peers_are("stuck"))
        pause();
    if (peers_are("isolated"))
        return FAIL(PENCIL_CUDA_ERROR, "the peer's GPU is not visible");
    static int mappings;
    static ShareHandle stale;
    if (peers_are("stale") && mappings++ % 3 == 0)
        stale = *handle;
    if (peers_are("stale") && memcmp(&stale, handle, sizeof stale) == 0)
        return FAIL(PENCIL_UNAVAILABLE, "CUDA has a peer's address already mapped");
    TRY(host->map(current(device), handle, bytes, data));
    *find(peers, NULL) = (Range){*data, bytes};
    return PENCIL_OK;
}

static void unmap(Device *device, char *data, int64_t bytes) {
    forget(peers, data);
    host->unmap(current(device), data, bytes);
}

static pencil_status create_stream(Device *device, Stream *stream) {
    current(device);
    *stream = calloc(1, sizeof(StandInStream));
    return PENCIL_OK;
}

static void destroy_stream(Device *device, Stream stream) {
    current(device);
    free(stream);
}

static bool is_held(const StandInStream *stream) {
    return stream && stream->is_held;
}

static pencil_status is_idle(Device *device, Stream stream, bool *idle) {
    current(device);
    *idle = !stream || (!is_held(stream) && !is_held(((StandInStream *)stream)->awaited));
    return PENCIL_OK;
}

/* Events are all NULL, so this stands for the one that was recorded last. */
static StandInStream *recorded_while_held;

static pencil_status record_event(Device *device, Stream stream, Event event) {
    recorded_while_held = is_held(stream) ? stream : NULL;
    return host->record_event(device, stream, event);
}

static pencil_status await_event(Device *device, Stream stream, Event event) {
    if (stream && recorded_while_held)
        ((StandInStream *)stream)->awaited = recorded_while_held;
    return host->await_event(device, stream, event);
}

static pencil_status synchronize(Device *device, Stream stream) {
    for (bool idle; is_idle(device, stream, &idle) == PENCIL_OK && !idle;)
        usleep(1000);
    return PENCIL_OK;
}

static pencil_status copy_boxes(Device *device, Stream stream, const BoxCopy *boxes, int count,
                                int element_bytes) {
    TRY(host->copy_boxes(current(device), stream, boxes, count, element_bytes));
    for (const BoxCopy *box = boxes; box < boxes + count && getenv("STAND_IN_PEERS"); box++) {
        int64_t bytes = volume(box->count) * element_bytes;
        if (bytes == 0 || !find(peers, box->from))
            continue;
        if (peers_are("corrupt"))
            box->to[0] ^= 1;
        if (peers_are("slow"))
            usleep((useconds_t)(bytes / SLOW_BYTES_PER_US));
    }
    return PENCIL_OK;
}

static Trouble await_flag(const Meeting *meeting, const Flag *flag, uint64_t word) {
    for (time_t start = time(NULL);; sched_yield()) {
        uint64_t heard = __atomic_load_n(&flag->heard, __ATOMIC_ACQUIRE);
        if (!flag_is_behind(heard, word))
            return flag_trouble(heard, word);
        if (time(NULL) - start > meeting->patience_ns / 1000000000)
            return TROUBLE_TIMED_OUT;
    }
}

/* As the GPU's kernel, but the host waits in it. */
static pencil_status meet(Device *device, Stream stream, const Meeting *meeting) {
    (void)stream;
    current(device);
    Flags *flags = meeting->flags;
    for (int waits = 0; waits < 2; waits++)
        for (int peer = 0; peer < MOST_FLAG_RANKS; peer++) {
            Flag *flag = &flags->peers[peer];
            if (!(meeting->peers >> peer & 1))
                continue;
            uint64_t word = flag_word(flag->meetings += !waits, meeting->signature);
            if (!waits && !peers_are("deaf"))
                __atomic_store_n(&flag->theirs->heard, flags->is_troubled ? FLAG_TROUBLED : word,
                                 __ATOMIC_RELEASE);
            if (waits && !flags->is_troubled)
                flags->is_troubled = *meeting->trouble = await_flag(meeting, flag, word);
        }
    return PENCIL_OK;
}

static pencil_status exchange(Device *device, Stream stream, const Exchange *asked) {
    TRY(meet(device, stream, &asked->meetings[0]));
    TRY(copy_boxes(device, stream, asked->boxes, asked->count, asked->element_bytes));
    return meet(device, stream, &asked->meetings[1]);
}

static pencil_status finish_totals(Device *device, Stream stream, double *totals, int64_t count,
                                   pencil_reduce_op op, int64_t terms, bool *is_extreme) {
    (void)stream;
    current(device);
    *is_extreme = false;
    for (double *total = totals; total < totals + count; total++) {
        *total = op == PENCIL_NORM2 ? sqrt(*total) : *total / (double)terms;
        *is_extreme |= op == PENCIL_NORM2 && (isinf(*total) || *total < SMALLEST_SOUND_NORM);
    }
    return PENCIL_OK;
}

static pencil_status lack_nvrtc(char version[32]) {
    version[0] = '\0';
    return FAIL(PENCIL_UNAVAILABLE, "libnvrtc.so is not on this node");
}

pencil_status __real_cuda_device_count(int *count);
pencil_status __real_cuda_device_open(int ordinal, Device **device);

pencil_status __wrap_cuda_device_count(int *count) {
    const char *setting = getenv("STAND_IN_GPUS");
    if (!setting)
        return __real_cuda_device_count(count);
    *count = peers_are("isolated") ? 1 : (int)strtol(setting, NULL, 10);
    return PENCIL_OK;
}

pencil_status __wrap_cuda_device_open(int ordinal, Device **device) {
    if (!getenv("STAND_IN_GPUS"))
        return __real_cuda_device_open(ordinal, device);
    TRY(host_device_open(device));
    Device *gpu = current_stand_in = *device;
    host = gpu->ops;
    dressed = *host;
    dressed.enter = enter;
    dressed.leave = leave;
    dressed.free_bytes = free_bytes;
    dressed.allocate = allocate;
    dressed.release = release;
    dressed.map = map;
    dressed.unmap = unmap;
    dressed.create_stream = create_stream;
    dressed.destroy_stream = destroy_stream;
    dressed.is_idle = is_idle;
    dressed.record_event = record_event;
    dressed.await_event = await_event;
    dressed.synchronize = synchronize;
    dressed.copy_boxes = copy_boxes;
    dressed.meet = meet;
    dressed.exchange = exchange;
    dressed.finish_totals = finish_totals;
    gpu->ops = &dressed;
    gpu->is_cuda = true;
    gpu->block_bytes = 2 << 20;
    static const ExpressionOps WITHOUT_NVRTC = {.library = "nvrtc", .load = lack_nvrtc};
    if (getenv("STAND_IN_NVRTC"))
        gpu->expressions = &WITHOUT_NVRTC;
    snprintf(gpu->name, sizeof gpu->name, "stand-in %d", ordinal);
    snprintf(gpu->identity, sizeof gpu->identity, "%d", peers_are("isolated") ? getpid() : ordinal);
    return PENCIL_OK;
}
