/* Handles, their memory, and failures. */
#include "layer.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t handles_lock = PTHREAD_MUTEX_INITIALIZER;
static cudecompHandle_t live_handles;

void complain(const char *format, ...) {
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "cudecomp (libpencil): %s\n", message);
}

cudecompResult_t result_of(pencil_status status) {
    static const cudecompResult_t RESULTS[] = {
        [PENCIL_OK] = CUDECOMP_RESULT_SUCCESS,
        [PENCIL_INVALID] = CUDECOMP_RESULT_INVALID_USAGE,
        [PENCIL_UNAVAILABLE] = CUDECOMP_RESULT_NOT_SUPPORTED,
        [PENCIL_NO_MEMORY] = CUDECOMP_RESULT_CUDA_ERROR,
        [PENCIL_CANCELLED] = CUDECOMP_RESULT_INTERNAL_ERROR,
        [PENCIL_WRONG_RESULT] = CUDECOMP_RESULT_INTERNAL_ERROR,
        [PENCIL_SYSTEM_ERROR] = CUDECOMP_RESULT_INTERNAL_ERROR,
        [PENCIL_CUDA_ERROR] = CUDECOMP_RESULT_CUDA_ERROR,
        [PENCIL_MPI_ERROR] = CUDECOMP_RESULT_MPI_ERROR,
        [PENCIL_NCCL_ERROR] = CUDECOMP_RESULT_NCCL_ERROR,
        [PENCIL_NVSHMEM_ERROR] = CUDECOMP_RESULT_NVSHMEM_ERROR,
    };
    const pencil_error *error = pencil_last_error();
    if (status != PENCIL_OK && error->rank >= 0)
        complain("rank %d: %s", error->rank, error->message);
    else if (status != PENCIL_OK)
        complain("%s", error->message);
    return status <= PENCIL_NVSHMEM_ERROR ? RESULTS[status] : CUDECOMP_RESULT_INTERNAL_ERROR;
}

cudecompResult_t refuse_on_all(cudecompHandle_t handle, cudecompResult_t result) {
    pencil_refuse(handle->context, "this rank refused the call, and has said why");
    return result;
}

static cudecompHandle_t *find_link(cudecompHandle_t handle) {
    cudecompHandle_t *link = &live_handles;
    while (*link && *link != handle)
        link = &(*link)->next;
    return link;
}

cudecompResult_t check_handle(cudecompHandle_t handle) {
    pthread_mutex_lock(&handles_lock);
    bool is_live = *find_link(handle) != NULL;
    pthread_mutex_unlock(&handles_lock);
    return is_live ? CUDECOMP_RESULT_SUCCESS
                   : INVALID("the handle is not from cudecompInit, or was finalized");
}

cudecompResult_t check_descriptor(cudecompHandle_t handle, cudecompGridDesc_t grid_desc) {
    CHECK(check_handle(handle));
    for (cudecompGridDesc_t known = handle->descriptors; known; known = known->next)
        if (known == grid_desc)
            return CUDECOMP_RESULT_SUCCESS;
    return INVALID("the grid descriptor is not one of this handle's, or was destroyed");
}

cudecompResult_t cudecompInit(cudecompHandle_t *handle, MPI_Comm comm) {
    cudecompHandle_t created = handle ? calloc(1, sizeof *created) : NULL;
    /* The program decides how to spend its memory, so only what is really free sets a limit. */
    pencil_context_options options = {.use_current_gpu = true, .memory_limit = INT64_MAX};
    pencil_context *context = NULL;
    /* Without a place for the context, all ranks fail together. */
    pencil_status status = pencil_context_create(comm, &options, created ? &context : NULL);
    if (status != PENCIL_OK || !created) {
        free(created);
        return result_of(status);
    }
    pencil_context_info info;
    pencil_context_describe(context, &info);
    pthread_mutex_lock(&handles_lock);
    *created = (struct cudecompHandle){
        context, info.rank, info.ranks,
        .aliases = {1U << CUDECOMP_TRANSPOSE_COMM_MPI_P2P, 1U << CUDECOMP_HALO_COMM_MPI},
        .next = live_handles};
    *handle = live_handles = created;
    pthread_mutex_unlock(&handles_lock);
    start_reports(created);
    return CUDECOMP_RESULT_SUCCESS;
}

cudecompResult_t cudecompInit_F(cudecompHandle_t *handle, MPI_Fint comm) {
    return cudecompInit(handle, MPI_Comm_f2c(comm));
}

cudecompResult_t cudecompFinalize(cudecompHandle_t handle) {
    CHECK(check_handle(handle));
    /* The last chance to learn that the ranks have parted ways. */
    cudecompResult_t result = result_of(pencil_barrier(handle->context, NULL));
    while (handle->descriptors)
        CHECK(cudecompGridDescDestroy(handle, handle->descriptors));
    pthread_mutex_lock(&handles_lock);
    *find_link(handle) = handle->next;
    pthread_mutex_unlock(&handles_lock);
    pencil_context_destroy(handle->context);
    free(handle);
    return result;
}

/* Solvers often end without destroying anything. MPI may be gone by now, but reports need none. */
__attribute__((destructor)) static void finish_remaining_reports(void) {
    for (cudecompHandle_t handle = live_handles; handle; handle = handle->next)
        for (cudecompGridDesc_t each = handle->descriptors; each; each = each->next)
            finish_report(handle, each);
}

cudecompResult_t cudecompMalloc(cudecompHandle_t handle, cudecompGridDesc_t grid_desc,
                                void **buffer, size_t bytes) {
    CHECK(check_descriptor(handle, grid_desc));
    if (bytes == 0)
        return refuse_on_all(handle, INVALID("cudecompMalloc needs at least 1 byte"));
    return result_of(pencil_malloc(handle->context, (int64_t)bytes, buffer));
}

cudecompResult_t cudecompFree(cudecompHandle_t handle, cudecompGridDesc_t grid_desc, void *buffer) {
    CHECK(check_descriptor(handle, grid_desc));
    return result_of(pencil_free(handle->context, buffer));
}
