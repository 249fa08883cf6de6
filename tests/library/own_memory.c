#include "own_memory.h"

#include "context.h"
#include "support.h"

#include <stdlib.h>

#ifdef PENCIL_HAS_CUDA
#include <cuda_runtime.h>
#endif

enum { MOST_ALLOCATIONS = 400, MOST_MAPPINGS = 1000 };

int open_mappings, mappings_made;
bool mappings_fail;

static const DeviceOps *real;
static DeviceOps watched;
static Provenance live[MOST_ALLOCATIONS]; /* on the CPU */

static const char *watched_mappings[MOST_MAPPINGS];

/* False if there is no `old`, as for what was mapped before the watch began. */
static bool replace_mapping(const char *old, const char *replacement) {
    for (int i = 0; i < MOST_MAPPINGS; i++)
        if (watched_mappings[i] == old) {
            watched_mappings[i] = replacement;
            return true;
        }
    return false;
}

static pencil_status map(Device *device, const ShareHandle *handle, int64_t bytes, char **data) {
    if (mappings_fail)
        return FAIL(PENCIL_CUDA_ERROR, "this mapping was made to fail");
    TRY(real->map(device, handle, bytes, data));
    EXPECT(replace_mapping(NULL, *data));
    open_mappings++;
    mappings_made++;
    return PENCIL_OK;
}

static void unmap(Device *device, char *data, int64_t bytes) {
    open_mappings -= replace_mapping(data, NULL);
    real->unmap(device, data, bytes);
}

static Provenance *find_live(const char *data) {
    for (Provenance *entry = live; entry < live + MOST_ALLOCATIONS; entry++)
        if (data ? (uintptr_t)data - (uintptr_t)entry->allocation.data <
                       (uintptr_t)entry->allocation.bytes
                 : !entry->allocation.data)
            return entry;
    return NULL;
}

static pencil_status allocate(Device *device, AllocationKind kind, int64_t bytes, Allocation *out) {
    static uint64_t serial;
    TRY(real->allocate(device, kind, bytes, out));
    *find_live(NULL) = (Provenance){ORIGIN_SHAREABLE, *out, ++serial};
    return PENCIL_OK;
}

static void release(Device *device, Allocation *allocation) {
    *find_live(allocation->data) = (Provenance){0};
    real->release(device, allocation);
}

static Provenance trace(Device *device, const void *data) {
    const Provenance *found = find_live(data);
    return found ? *found : real->trace(device, data);
}

void watch_mappings(pencil_context *context) {
    real = context->device->ops;
    watched = *real;
    watched.map = map;
    watched.unmap = unmap;
    if (!on_gpu) {
        watched.allocate = allocate;
        watched.release = release;
        watched.trace = trace;
    }
    context->device->ops = &watched;
}

char *own_alloc(OwnKind kind, size_t bytes) {
#ifdef PENCIL_HAS_CUDA
    if (on_gpu && kind >= OWN_STREAM_ORDERED) {
        void *data;
        EXPECT((kind == OWN_PINNED ? cudaMallocHost(&data, bytes)
                                   : cudaMallocAsync(&data, bytes, own_stream())) == cudaSuccess);
        finish_all_streams();
        return data;
    }
#endif
    if (on_gpu || kind != OWN_SHAREABLE)
        return device_alloc(bytes, kind == OWN_MANAGED);
    Allocation allocation;
    EXPECT(allocate(NULL, ALLOCATE_DEVICE, (int64_t)bytes, &allocation) == PENCIL_OK);
    return allocation.data;
}

void own_free(OwnKind kind, char *data) {
    finish_all_streams();
#ifdef PENCIL_HAS_CUDA
    if (on_gpu && kind == OWN_PINNED) {
        EXPECT(cudaFreeHost(data) == cudaSuccess);
        return;
    }
#endif
    if (on_gpu || kind != OWN_SHAREABLE) {
        device_free(data);
        return;
    }
    Allocation allocation = find_live(data)->allocation;
    release(NULL, &allocation);
}

int64_t free_device_bytes(void) {
    int64_t bytes = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(!on_gpu || real->free_bytes(NULL, &bytes) == PENCIL_OK);
    MPI_Barrier(MPI_COMM_WORLD);
    return bytes;
}
