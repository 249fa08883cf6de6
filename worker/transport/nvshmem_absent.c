/* Stands where nvshmem_library.cu would, in a build without NVSHMEM. */
#include "base/failure.h"
#include "nvshmem_library.h"

pencil_status nvshmem_load(const Nvshmem **library, char version[32]) {
    *library = NULL;
    version[0] = '\0';
    return FAIL(PENCIL_UNAVAILABLE,
                "this build did not find NVSHMEM; set NVSHMEM_ROOT and rebuild");
}
