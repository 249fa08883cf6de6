/* A program's own allocations, and a watch on how the engine maps them. The CPU has no memory like
   cudaMalloc's, which the program allocates and peers can map, so there it gets a stand-in. */
#ifndef PENCIL_TEST_OWN_MEMORY_H
#define PENCIL_TEST_OWN_MEMORY_H

#include <pencil.h>
#include <stddef.h>

/* On the CPU, all but the first are malloc's. */
typedef enum { OWN_SHAREABLE, OWN_MANAGED, OWN_STREAM_ORDERED, OWN_PINNED, OWN_KINDS } OwnKind;

void watch_mappings(pencil_context *context);
char *own_alloc(OwnKind kind, size_t bytes);
void own_free(OwnKind kind, char *data);

/* On the GPU, what the driver has left. The host's is too noisy to compare, and is always 0. */
int64_t free_device_bytes(void);

extern int open_mappings, mappings_made; /* of peers' memory, by this rank */
extern bool mappings_fail;

#endif
