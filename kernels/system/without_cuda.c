/* Stands in for the CUDA device in a build without it. */
#include "base/failure.h"
#include "device.h"

#include <stddef.h>

static pencil_status not_built(void) {
    return FAIL(PENCIL_UNAVAILABLE, "this build has no CUDA; install the CUDA toolkit and build "
                                    "again with -DPENCIL_CUDA=ON");
}

pencil_status cuda_device_count(int *count) {
    *count = 0;
    return not_built();
}

pencil_status cuda_device_open(int ordinal, Device **device) {
    (void)ordinal;
    *device = NULL;
    return not_built();
}
