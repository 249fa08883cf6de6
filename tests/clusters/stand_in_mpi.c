/* Linked with --wrap around the real MPI, to give it the ways of others. STAND_IN_MPI names whose
   answers it gives about CUDA; with STAND_IN_MPI_IS_SLOW, messages crawl. */
#include "stand_in_gpus.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SLOW_BYTES_PER_US = 10 };

static bool is(const char *name) {
    const char *setting = getenv("STAND_IN_MPI");
    return setting && strcmp(setting, name) == 0;
}

static int ask_mpich(int gpu_type, int *is_supported) {
    if (is("not to be asked"))
        abort();
    *is_supported = gpu_type == 0 && is("MPICH with CUDA");
    return MPI_SUCCESS;
}

static int ask_open_mpi(void) {
    if (!is("Open MPI with CUDA") && !is("Open MPI with CUDA switched off"))
        abort(); /* as MPICH 3.4 may */
    return 1;
}

void *__real_dlsym(void *library, const char *name);

void *__wrap_dlsym(void *library, const char *name) {
    static bool switched_on;
    switched_on = is("Open MPI with CUDA");
    bool is_open_mpi = switched_on || is("Open MPI with CUDA switched off");
    if (strcmp(name, "MPIX_GPU_query_support") == 0)
        return is_open_mpi ? NULL : (void *)ask_mpich;
    if (strcmp(name, "MPIX_Query_cuda_support") == 0)
        return (void *)ask_open_mpi;
    if (strcmp(name, "opal_cuda_support") == 0)
        return is_open_mpi ? &switched_on : NULL;
    /* The real NVSHMEM, which the build may have found, cannot run on stand-in GPUs. */
    if (getenv("STAND_IN_GPUS") && strncmp(name, "nvshmem", strlen("nvshmem")) == 0 &&
        !__real_dlsym(library, "is_stand_in"))
        return NULL;
    return __real_dlsym(library, name);
}

__typeof__(MPI_Isend) __real_MPI_Isend; /* which a test may stand in front of */

int __wrap_MPI_Isend(const void *data, int count, MPI_Datatype type, int rank, int tag,
                     MPI_Comm comm, MPI_Request *request) {
    static bool has_said;
    if (!has_said && is_stand_in_gpu_memory(data)) {
        has_said = true;
        fputs("stand-in: MPI was given GPU memory\n", stderr);
    }
    if (getenv("STAND_IN_MPI_IS_SLOW"))
        usleep(count / SLOW_BYTES_PER_US);
    return __real_MPI_Isend(data, count, type, rank, tag, comm, request);
}

/* MPICH aborts too. */
int __wrap_MPI_Comm_free(MPI_Comm *comm) {
    for (int look = 0, pending; look < 8; look++)
        if (MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, *comm, &pending, MPI_STATUS_IGNORE) ||
            pending) {
            fputs("stand-in: a communicator was freed with a message in it\n", stderr);
            abort();
        }
    return PMPI_Comm_free(comm);
}
