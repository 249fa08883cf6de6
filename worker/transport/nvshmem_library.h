/* NVSHMEM's host interface for C, since its own headers are C++. */
#ifndef PENCIL_NVSHMEM_LIBRARY_H
#define PENCIL_NVSHMEM_LIBRARY_H

#include "device.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Made by one rank, and tells the others where to meet it. */
typedef struct {
    char bytes[128];
} NvshmemId;

typedef struct {
    pencil_status (*make_id)(NvshmemId *id);
    pencil_status (*initialize)(const NvshmemId *id, int rank, int ranks);
    void (*finalize)(void);
    void *(*allocate)(size_t bytes);
    void (*release)(void *data);
    void *(*peer_address)(const void *data, int rank); /* NULL if it is not mapped */
    pencil_status (*put)(void *to, const void *from, size_t bytes, int rank, Stream stream);
    pencil_status (*quiet)(Stream stream);
} Nvshmem;

/* PENCIL_UNAVAILABLE, with the reason, where it was not built or cannot be loaded. */
pencil_status nvshmem_load(const Nvshmem **library, char version[32]);

#ifdef __cplusplus
}
#endif
#endif
