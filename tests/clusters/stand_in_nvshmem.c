/* Stands in for a libnvshmem_host.so.3 whose ranks meet, and which then fails to start on rank 1.
   Like NVSHMEM 3.4 it reports success all the same, and exits at the next allocation. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INIT_WITH_UNIQUEID = 1 << 3, IS_BOOTSTRAPPED = 1, IS_INITIALIZED = 2 };

const int is_stand_in = 1;

static const char ID[] = "where rank 0 listens";
static int own_rank = -1, starts;

void nvshmemx_vendor_get_version_info(int *major, int *minor, int *patch) {
    *major = 3, *minor = 4, *patch = 0;
}

int nvshmemx_get_uniqueid(char *id) {
    memcpy(id, ID, sizeof ID);
    return 0;
}

int nvshmemx_set_attr_uniqueid_args(int rank, int ranks, const char *id, void *attributes) {
    (void)attributes;
    own_rank = rank;
    return rank >= ranks || memcmp(id, ID, sizeof ID) != 0;
}

int nvshmemx_hostlib_init_attr(unsigned flags, void *attributes) {
    (void)attributes;
    return flags != INIT_WITH_UNIQUEID || own_rank < 0 || ++starts > 1;
}

int nvshmemx_init_status(void) {
    return own_rank == 1 ? IS_BOOTSTRAPPED : IS_INITIALIZED;
}

#define EXITS(function)                                                                            \
    void function(void) {                                                                          \
        fputs("stand-in: " #function " was called after a failed start\n", stderr);                \
        exit(EXIT_FAILURE);                                                                        \
    }
EXITS(nvshmem_malloc)
EXITS(nvshmem_free)
EXITS(nvshmem_ptr)
EXITS(nvshmemx_putmem_nbi_on_stream)
EXITS(nvshmemx_quiet_on_stream)
EXITS(nvshmemx_hostlib_finalize)
