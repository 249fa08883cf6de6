/* Device memory that the ranks take and give up together. A buffer is one allocation on each rank,
   under an id that all share. Released buffers are kept for reuse, because a first touch and a
   peer's mapping each cost more than a transpose; they give way as soon as room is short.
   Every function is collective unless it says otherwise. */
#ifndef PENCIL_POOL_H
#define PENCIL_POOL_H

#include "exports.h"
#include "fourier.h"

typedef enum {
    BUFFER_DEVICE,
    BUFFER_PINNED,
    BUFFER_MIRROR,    /* device memory that stands in for a source that peers cannot read */
    BUFFER_SYMMETRIC, /* NVSHMEM's heap: the same size on every rank */
    BUFFER_KINDS
} BufferKind;

typedef struct Buffer {
    Allocation allocation;
    BufferKind kind;
    int64_t id;
    int64_t charged; /* against the limit */
    int references;
    bool is_workspace;
    Mapping *peers;      /* by node rank, once mapped */
    struct Buffer *next; /* among those lent to the caller */
} Buffer;

enum {
    SPARE_BUFFERS = 4,
    WORKSPACES_OF_A_KIND = 3, /* that nested steps can hold at once */
    WORKSPACES = BUFFER_KINDS * WORKSPACES_OF_A_KIND
};

typedef struct {
    Team *team;
    Queue *queue;
    Device *device, *host;
    int ranks_on_device;
    int64_t limit, charged, last_id;
    int64_t overdraft;             /* what may be taken beyond the limit for now */
    Buffer *spares[SPARE_BUFFERS]; /* the latest first */
    int spare_count;
    Buffer *workspaces[WORKSPACES]; /* those of a kind side by side */
    Buffer *lent;
    Exports exports;
    const FftPlan *held_plan;
    struct {
        void *(*allocate)(size_t bytes);
        void (*release)(void *data);
    } symmetric;
} Pool;

/* With one reference, and whatever it held before. `bytes` may differ between ranks, or be 0. */
pencil_status pool_acquire(Pool *pool, BufferKind kind, int64_t bytes, const char *what,
                           Buffer **buffer);

/* At least `bytes`, for the length of one operation: the first workspace of this kind that nobody
   holds. Each only grows. */
pencil_status pool_acquire_workspace(Pool *pool, BufferKind kind, int64_t bytes, Buffer **buffer);

/* Outside the limit and the pool; it ends with pool_discard(). */
pencil_status pool_acquire_uncharged(Pool *pool, AllocationKind kind, int64_t bytes,
                                     Buffer **buffer);

/* The device's plan for `shape`, which counts against the limit for as long as it is cached; NULL
   for an empty shape. Only one is held at a time, until the local pool_release_plan(). */
pencil_status pool_acquire_plan(Pool *pool, const FftShape *shape, const FftPlan **plan);
void pool_release_plan(Pool *pool);

/* Both accept NULL. Discarding frees the memory at once. */
void pool_release(Pool *pool, Buffer *buffer);
void pool_discard(Pool *pool, Buffer *buffer);

void pool_trim(Pool *pool);

/* Local. All that counts against the limit, and the part of it that trimming would free. */
int64_t pool_held_bytes(const Pool *pool);
int64_t pool_spare_bytes(const Pool *pool);

/* Local. The result of pencil_malloc() that holds all these bytes, or NULL. */
Buffer *pool_lent_buffer(const Pool *pool, const char *data, int64_t bytes);

/* Makes buffer->peers valid. */
pencil_status buffer_map(Pool *pool, Buffer *buffer);

/* Local. */
void buffer_unmap(Pool *pool, Buffer *buffer);

#endif
