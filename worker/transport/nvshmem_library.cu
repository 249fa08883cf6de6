#include "nvshmem_library.h"

#include "base/failure.h"
#include "dynamic_library.h"

#include <cuda_runtime.h>
#include <nvshmem_host.h>
#include <stdio.h>
#include <string.h>

/* clang-format off */
#define NVSHMEM_FUNCTIONS(X)                                                                       \
    X(nvshmemx_vendor_get_version_info) X(nvshmemx_hostlib_init_attr) X(nvshmemx_hostlib_finalize) \
    X(nvshmem_malloc) X(nvshmem_free) X(nvshmem_ptr) X(nvshmemx_putmem_nbi_on_stream)              \
    X(nvshmemx_quiet_on_stream) X(nvshmemx_get_uniqueid) X(nvshmemx_set_attr_uniqueid_args)        \
    X(nvshmemx_init_status)
/* clang-format on */
#define AS_POINTER(function) decltype(&::function) function;
#define AS_SYMBOL(function) {#function, &loaded.function},

namespace {

struct {
    NVSHMEM_FUNCTIONS(AS_POINTER)
} loaded;

int gpu; /* on which it started */

pencil_status code_result(int code, const char *call) {
    if (code == 0)
        return PENCIL_OK;
    return FAIL(PENCIL_NVSHMEM_ERROR, "%s failed with code %d; NVSHMEM_DEBUG=INFO shows why", call,
                code);
}
#define NVSHMEM_TRY(function, ...) TRY(code_result(loaded.function(__VA_ARGS__), #function))

static_assert(sizeof(nvshmemx_uniqueid_t) == sizeof(NvshmemId));

pencil_status make_id(NvshmemId *id) {
    nvshmemx_uniqueid_t made = NVSHMEMX_UNIQUEID_INITIALIZER;
    NVSHMEM_TRY(nvshmemx_get_uniqueid, &made);
    memcpy(id, &made, sizeof made);
    return PENCIL_OK;
}

/* By id, because the plug-in that would take a communicator works with Open MPI alone. */
pencil_status initialize(const NvshmemId *id, int rank, int ranks) {
    static nvshmemx_uniqueid_t shared; /* NVSHMEM keeps its address */
    memcpy(&shared, id, sizeof shared);
    nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
    NVSHMEM_TRY(nvshmemx_set_attr_uniqueid_args, rank, ranks, &shared, &attributes);
    NVSHMEM_TRY(nvshmemx_hostlib_init_attr, NVSHMEMX_INIT_WITH_UNIQUEID, &attributes);
    /* That reports success once the ranks have met. If more failed, nvshmem_malloc would exit. */
    if (loaded.nvshmemx_init_status() < NVSHMEM_STATUS_IS_INITIALIZED)
        return FAIL(PENCIL_NVSHMEM_ERROR,
                    "NVSHMEM could not set up its heap or its transports; NVSHMEM_DEBUG=INFO shows "
                    "why");
    (void)cudaGetDevice(&gpu);
    return PENCIL_OK;
}

/* This runs in MPI_Finalize, when no context is left to make the GPU current. */
void finalize() {
    int callers = gpu;
    (void)cudaGetDevice(&callers);
    (void)cudaSetDevice(gpu);
    loaded.nvshmemx_hostlib_finalize();
    (void)cudaSetDevice(callers);
}

/* The on-stream calls return nothing; what goes wrong in them shows on the stream. */
pencil_status stream_result(Stream stream, const char *call) {
    cudaError_t result = cudaStreamQuery(static_cast<cudaStream_t>(stream));
    if (result == cudaSuccess || result == cudaErrorNotReady)
        return PENCIL_OK;
    return FAIL(PENCIL_NVSHMEM_ERROR, "%s failed: %s", call, cudaGetErrorString(result));
}

pencil_status put(void *to, const void *from, size_t bytes, int rank, Stream stream) {
    loaded.nvshmemx_putmem_nbi_on_stream(to, from, bytes, rank, static_cast<cudaStream_t>(stream));
    return stream_result(stream, "nvshmemx_putmem_nbi_on_stream");
}

pencil_status quiet(Stream stream) {
    loaded.nvshmemx_quiet_on_stream(static_cast<cudaStream_t>(stream));
    return stream_result(stream, "nvshmemx_quiet_on_stream");
}

} // namespace

pencil_status nvshmem_load(const Nvshmem **library, char version[32]) {
    const Symbol symbols[] = {NVSHMEM_FUNCTIONS(AS_SYMBOL){nullptr, nullptr}};
    TRY(load_library("libnvshmem_host.so.3", PENCIL_NVSHMEM_FOLDER, symbols));
    int major, minor, patch;
    loaded.nvshmemx_vendor_get_version_info(&major, &minor, &patch);
    snprintf(version, 32, "%d.%d.%d", major, minor, patch);
    static const Nvshmem table = {make_id,
                                  initialize,
                                  finalize,
                                  loaded.nvshmem_malloc,
                                  loaded.nvshmem_free,
                                  loaded.nvshmem_ptr,
                                  put,
                                  quiet};
    *library = &table;
    return PENCIL_OK;
}
