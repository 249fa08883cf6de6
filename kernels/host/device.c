/* The host as a device. All work is done before a call returns, so streams and events are NULL. */
#include "host.h"

#include "arithmetic/sampling.h"
#include "base/failure.h"
#include "base/names.h"
#include "copy/copy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* About the share of the last cache that a core can count on for a destination. */
enum { STREAMING_BYTES = 4 << 20 };

static const char *const SIMD_NAMES[] = {"portable", "avx2", "avx512", NULL};

static void close_device(Device *device) {
    if (!device)
        return;
    free(((HostDevice *)device)->transposition);
    free(device);
}

static pencil_status free_bytes(UNUSED Device *device, int64_t *bytes) {
    return memory_available("", bytes);
}

/* What malloc() gives is private to its process. */
static Provenance trace(UNUSED Device *device, UNUSED const void *data) {
    return (Provenance){.origin = ORIGIN_HOST};
}

static pencil_status create_stream(UNUSED Device *device, Stream *stream) {
    *stream = NULL;
    return PENCIL_OK;
}

static void destroy_nothing(UNUSED Device *device, UNUSED void *stream_or_event) {}

static pencil_status synchronize(UNUSED Device *device, UNUSED Stream stream) {
    return PENCIL_OK;
}

static pencil_status is_idle(UNUSED Device *device, UNUSED Stream stream, bool *idle) {
    *idle = true;
    return PENCIL_OK;
}

static pencil_status create_event(UNUSED Device *device, Event *event, ShareHandle *handle) {
    *event = NULL;
    if (handle)
        *handle = (ShareHandle){0};
    return PENCIL_OK;
}

static pencil_status open_event(Device *device, UNUSED const ShareHandle *handle, Event *event) {
    return create_event(device, event, NULL);
}

static pencil_status pass_event(UNUSED Device *device, UNUSED Stream stream, UNUSED Event event) {
    return PENCIL_OK;
}

static pencil_status copy_bytes(UNUSED Device *device, UNUSED Stream stream, void *to,
                                const void *from, int64_t bytes) {
    if (bytes > 0)
        memcpy(to, from, (size_t)bytes);
    return PENCIL_OK;
}

static pencil_status set_bytes(UNUSED Device *device, UNUSED Stream stream, void *to, int value,
                               int64_t bytes) {
    if (bytes > 0)
        memset(to, value, (size_t)bytes);
    return PENCIL_OK;
}

static pencil_status sample(UNUSED Device *device, UNUSED Stream stream, const SampleTask *task) {
    for (int64_t number = 0; number < volume(task->positions.box.count); number++) {
        uint64_t fault = sample_one(task, number);
        *task->fault = fault > *task->fault ? fault : *task->fault;
    }
    return PENCIL_OK;
}

static const DeviceOps HOST_OPS = {
    .close = close_device,
    .free_bytes = free_bytes,
    .allocate = host_allocate,
    .release = host_release,
    .share = host_share,
    .map = host_map,
    .unmap = host_unmap,
    .trace = trace,
    .create_stream = create_stream,
    .destroy_stream = destroy_nothing,
    .synchronize = synchronize,
    .is_idle = is_idle,
    .adopt_stream = synchronize,
    .create_event = create_event,
    .open_event = open_event,
    .destroy_event = destroy_nothing,
    .record_event = pass_event,
    .await_event = pass_event,
    .copy_bytes = copy_bytes,
    .set_bytes = set_bytes,
    .copy_boxes = host_copy_boxes,
    .convert = host_convert,
    .fill = host_fill,
    .verify = host_verify,
    .reduce = host_reduce,
    .sample = sample,
};

static SimdLevel processor_simd(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw"))
        return SIMD_AVX512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return SIMD_AVX2;
#endif
    return SIMD_PORTABLE;
}

pencil_status host_choose_simd(SimdLevel *simd) {
    const char *setting = getenv("PENCIL_SIMD");
    int cap = setting && *setting ? name_index(SIMD_NAMES, setting) : SIMD_AVX512;
    if (cap < 0)
        return FAIL_PARAM("PENCIL_SIMD", "PENCIL_SIMD is \"%.40s\"; give avx512, avx2 or portable",
                          setting);
    *simd = (SimdLevel)min64(cap, processor_simd());
    return PENCIL_OK;
}

static void name_device(HostDevice *host) {
    char model[80] = "CPU", line[256];
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (file) {
        while (fgets(line, sizeof line, file) && sscanf(line, "model name : %79[^\n]", model) != 1)
            continue;
        fclose(file);
    }
    snprintf(host->device.name, sizeof host->device.name, "%s (%s)", model, SIMD_NAMES[host->simd]);
}

pencil_status host_device_open(Device **device) {
    SimdLevel simd;
    TRY(host_choose_simd(&simd));
    HostDevice *host = malloc(sizeof *host);
    Transposition *transposition = aligned_alloc(_Alignof(Transposition), sizeof *transposition);
    if (!host || !transposition) {
        free(host);
        free(transposition);
        return FAIL_NO_MEMORY("the host device", sizeof *host + sizeof *transposition, -1);
    }
    *host = (HostDevice){.device = {.ops = &HOST_OPS,
                                    .fourier = &HOST_FOURIER,
                                    .expressions = &HOST_EXPRESSIONS,
                                    .identity = "host"},
                         .simd = simd,
                         .streaming_bytes = STREAMING_BYTES,
                         .transposition = transposition};
    name_device(host);
    *device = &host->device;
    return PENCIL_OK;
}
