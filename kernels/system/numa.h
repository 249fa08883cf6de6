#ifndef PENCIL_NUMA_H
#define PENCIL_NUMA_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The bytes of cached files in a NUMA node's memory, or 0 if that is not known. It reads /sys under
   `root`: "" but in tests. */
int64_t numa_cached_bytes(const char *root, int node);

#ifdef __cplusplus
}
#endif
#endif
