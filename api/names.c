#include "names.h"

#include <stddef.h>
#include <strings.h>

const char *const AXIS_NAMES[] = {"x", "y", "z", NULL};
const char *const DEVICE_NAMES[] = {"auto", "cuda", "cpu", NULL};
const char *const MEMORY_NAMES[] = {"device", "host", NULL};
const char *const RANK_ORDER_NAMES[] = {"row", "col", NULL};
const char *const REMAINDER_NAMES[] = {"first", "last", "spread", NULL};
const char *const TRANSPOSE_BACKEND_NAMES[] = {"auto",       "mpi_p2p", "mpi_p2p_pl", "mpi_a2a",
                                               "nccl",       "nccl_pl", "nvshmem",    "nvshmem_pl",
                                               "nvshmem_sm", "direct",  NULL};
const char *const HALO_BACKEND_NAMES[] = {
    "auto", "mpi", "mpi_blocking", "nccl", "nvshmem", "nvshmem_blocking", "direct", NULL};
const char *const PATTERN_NAMES[] = {"index", "random", "constant", NULL};
const char *const SIDES_NAMES[] = {"both", "low", "high", NULL};
const char *const REDUCE_OP_NAMES[] = {"sum",    "prod", "min",   "max",
                                       "absmax", "mean", "norm2", NULL};
const char *const BASIS_NAMES[] = {"points", "fourier", "halved", NULL};
const char *const WORKLOAD_NAMES[] = {"transpose", "halo", "fft", NULL};

int name_index(const char *const names[], const char *word) {
    for (int i = 0; names[i]; i++)
        if (strcasecmp(names[i], word) == 0)
            return i;
    return -1;
}
